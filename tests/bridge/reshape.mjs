// Makes the real DSH look, to the bridge alone, like a release that has moved or dropped what the bridge uses.
import { registerHooks } from 'node:module'

const shape = process.env.TEST_SHAPE
const isFromBridge = ({ parentURL }) => parentURL?.endsWith('/bridge.mjs')
if (shape === 'moved' || shape === 'missing') {
  registerHooks({
    resolve(name, context, next) {
      if (!isFromBridge(context) || !name.startsWith('@deepseek-ai/')) return next(name, context)
      if (shape === 'missing') throw new Error(`no package ${name}`)
      if (name.endsWith('/dsh-session')) return { url: 'data:text/javascript,export const other = 1', shortCircuit: true }
      return next(name.replace('dsh-session-store', 'dsh-session'), context)
    },
  })
}

const bridge = await import(process.env.TEST_BRIDGE)
export const name = bridge.name
export const apply = ctx => bridge.apply({
  effect: effect => ctx.effect(effect),
  get: name => (shape === `no ${name}` ? undefined : ctx.get(name)),
  on: (event, ...rest) => (shape === `no ${event}` ? undefined : ctx.on(event, ...rest)),
})
