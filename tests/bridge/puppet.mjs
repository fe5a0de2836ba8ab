// A second plugin, steered by files beside it: it changes the prompt, injects messages and makes appends fail.
import { existsSync, readFileSync, rmSync } from 'node:fs'

export const name = 'puppet'
export const inject = ['llm', 'systemPrompt', 'sessions']

const file = (session, order) => new URL(`${encodeURIComponent(session.id)}.${order}`, import.meta.url)
const read = (session, order) => existsSync(file(session, order)) ? JSON.parse(readFileSync(file(session, order), 'utf8')) : undefined

export function apply(ctx) {
  ctx.systemPrompt.section({ name: 'puppet', order: 9000, text: ({ agent }) => (agent && read(agent.session, 'prompt')) ?? '' })

  ctx.on('agent/pre-step', async ({ agent: { session } }, next) => {
    const decision = await next()
    const messages = read(session, 'inject') ?? []
    rmSync(file(session, 'inject'), { force: true })
    return messages.length ? { ...decision, messages: [...decision.messages, ...messages] } : decision
  })

  // Spares each test the delay with which DSH batches its writes.
  ctx.on('session/event', (session, { type }) => {
    if (type === 'turn/end') setImmediate(() => ctx.sessions.flush(session).catch(() => {}))
  })

  // DSH puts the session's id in an HTTP header, which takes no Chinese. Added late, so that it follows the bridge.
  ctx.on('session/created', ({ id }) => {
    if (id === encodeURI(id)) return
    ctx.on('llm/stream', (options, next) => options.sessionId === id ? ctx.llm.stream({ ...options, sessionId: encodeURI(id) }) : next())
  })

  ctx.on('session/created', session => {
    if (!session.id.startsWith('faulty')) return
    const append = session.append.bind(session)
    session.append = (type, data, ...rest) => {
      const fault = read(session, 'fail')
      if (fault?.type === type && (!fault.replacing || rest[0]?.surfaceOp?.op === 'replace')) {
        if (fault.once) rmSync(file(session, 'fail'))
        throw new Error('the puppet refuses this row')
      }
      return append(type, data, ...rest)
    }
  })
}
