// Does for the tests what DSH's browser does, through the same controller. It listens on loopback.
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

export const inject = ['sessionController', 'workspaceRegistry', 'agents', 'sessions']

export function apply(ctx) {
  const { sessionController: controller, workspaceRegistry: registry } = ctx
  const { signal } = new AbortController()
  const actions = {
    async create(cwd) {
      const workspace = await registry.create(cwd)
      return (await controller.create({ workspaceId: workspace.id, agentPreset: 'standard' })).sessionId
    },
    async say(sessionId, text) {
      await controller.prompt({ sessionId, requestId: crypto.randomUUID(), mode: 'queue', content: [{ type: 'text', text }] }, signal)
      const agent = ctx.agents.get(sessionId)
      await agent.whenIdle()
      await ctx.sessions.flush(agent.session)
    },
    sidebar: async () => Object.fromEntries((await controller.list({}, signal)).items.map(item => [item.sessionId, {
      title: item.projections?.values.title ?? null,
      date: item.updatedAt,
      workspace: registry.list().find(({ sessionIds }) => sessionIds.includes(item.sessionId))?.path ?? null,
    }])),
    state: async sessionId => (await controller.projections({ sessionId }, signal)).values,
    click: async sessionId => void await controller.resolveAgent(sessionId),
    async rename(sessionId, title) {
      await controller.rename({ sessionId, title })
      await ctx.get('sessionProjectionCache').write(ctx.sessions.get(sessionId))
    },
    archive: sessionId => registry.archiveSession(sessionId),
  }
  const server = createServer(async (request, response) => {
    const [action, ...values] = await json(request)
    const answer = await actions[action](...values).then(value => ({ value }), error => ({ error: String(error) }))
    response.end(JSON.stringify(answer))
  }).listen(0, '127.0.0.1', () => writeFileSync(process.env.TEST_PORT_FILE, `${server.address().port}\n`))
  ctx.effect(() => () => server.close())
}
