// Makes the real DSH look, to the bridge alone, like a release that has moved or dropped what the bridge uses.
const shape = process.env.TEST_SHAPE

// The test's copy of the bridge calls this in place of `import`.
globalThis.importReshaped = async name => {
  if (shape === 'missing') throw new Error(`no package ${name}`)
  if (shape !== 'moved') return import(name)
  return name.endsWith('/dsh-session') ? { other: 1 } : import(name.replace('dsh-session-store', 'dsh-session'))
}

const bridge = await import(process.env.TEST_BRIDGE)
export const name = bridge.name
export const apply = ctx => bridge.apply({
  effect: effect => ctx.effect(effect),
  get: name => (shape === `no ${name}` ? undefined : ctx.get(name)),
  on: (event, ...rest) => (shape === `no ${event}` ? undefined : ctx.on(event, ...rest)),
})
