// The dsh-workbench bridge. It relays between DSH and one Python process, which makes every decision.
// `dsh-workbench bridge install` writes this file and `bridge remove` deletes it.
import { spawn, spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { appendPluginRecord } from '@deepseek-ai/dsh-session'

export const name = 'dsh-workbench'
export const inject = ['llm', 'sessions', 'agents', 'tools']

const { command, shared, env } = JSON.parse(readFileSync(new URL('launch.json', import.meta.url), 'utf8'))
const launchOptions = { env: { ...env, ...process.env }, windowsHide: true }
const PATIENCE_MS = 120_000
const SCAN_MS = 3_000

const folderName = id =>
  id.replace(/^\.\.?$|[^A-Za-z0-9._-]/g, run =>
    run.replace(/[^]/g, unit => `~${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`))
const stateFile = (id, file) => join(shared, 'sessions', folderName(id), file)
const hasJobs = folder => existsSync(folder) && readdirSync(folder, { recursive: true }).some(file => file.endsWith('.json'))
const isQueued = id => hasJobs(join(shared, 'queue', folderName(id)))
const isTouched = session => {
  const parent = session.header.parentSession
  return existsSync(stateFile(session.id, 'strategy.json')) || existsSync(stateFile(session.id, 'interlude.json')) || isQueued(session.id) ||
    (parent !== undefined && session.header.isSeeded && isQueued(parent)) ||
    (parent !== undefined && existsSync(stateFile(parent, 'strategy.json')) && !existsSync(stateFile(session.id, 'strategy.off')))
}

// Python says whether a session with such a file is role-play. Unless it is also touched, it works without an answer.
const hasInterludeState = session =>
  existsSync(join(shared, '..', 'hds-interlude', `${session.id.replace(/[^A-Za-z0-9._-]/g, '_').slice(0, 120)}.json`))
const anyIsAwake = () => existsSync(join(shared, 'awake')) && readdirSync(join(shared, 'awake')).length > 0

class Python {
  #waiting = new Map()
  #nextId = 0
  #child
  isAlive = true
  // By session, the messages of its last answer: Python sends each only once.
  messages = new Map()

  constructor() {
    this.#child = spawn(command[0], [...command.slice(1), 'serve'], { ...launchOptions, stdio: ['pipe', 'pipe', 'ignore'] })
    this.#child.on('error', error => this.stop(error.message)).on('close', code => this.stop(`exit status ${code}`))
    this.#child.stdin.on('error', () => {})
    createInterface({ input: this.#child.stdout }).on('line', line => {
      try {
        const answer = JSON.parse(line)
        this.#waiting.get(answer.id)?.resolve(answer)
      } catch {
        this.stop('an answer that is not JSON')
      }
    })
  }

  async ask(question) {
    const id = this.#nextId++
    const timer = setTimeout(() => this.stop('no answer'), PATIENCE_MS)
    try {
      return await new Promise((resolve, reject) => {
        this.#waiting.set(id, { resolve, reject })
        this.#child.stdin.write(`${JSON.stringify({ id, ...question })}\n`)
      })
    } finally {
      clearTimeout(timer)
      this.#waiting.delete(id)
    }
  }

  stop(reason) {
    this.isAlive = false
    this.#child.kill()
    for (const { reject } of this.#waiting.values()) reject(new Error(reason))
  }
}

export function apply(ctx) {
  // Synchronous, so that DSH cannot try to open a session while its lock is taken for the write.
  if (hasJobs(join(shared, 'queue'))) spawnSync(command[0], [...command.slice(1), 'flush'], { ...launchOptions, stdio: 'ignore', timeout: PATIENCE_MS })

  const presence = join(shared, 'bridges', String(process.pid))
  const rewritten = new WeakSet()
  let python
  rmSync(presence, { recursive: true, force: true })
  mkdirSync(presence, { recursive: true, mode: 0o700 })
  ctx.effect(() => () => {
    python?.stop('DSH is unloading the bridge')
    rmSync(presence, { recursive: true, force: true })
  })

  async function ask(method, session, fields, attempts = 2) {
    if (!python?.isAlive) python = new Python()
    const asked = python
    let answer
    try {
      answer = await asked.ask({ method, session: session.id, ...fields })
    } catch (error) {
      if (attempts > 1) return ask(method, session, fields, attempts - 1)
      throw new Error(
        `dsh-workbench: nothing was sent, because this session's strategy or queued changes cannot be run: ${command[0]} failed (${error.message}). ` +
        `Reinstall dsh-workbench and run \`dsh-workbench bridge install\`, or delete ${join(shared, 'sessions', folderName(session.id))} ` +
        `and ${join(shared, 'queue', folderName(session.id))} to go on without them.`)
    }
    if (answer.error) throw new Error(`dsh-workbench: nothing was sent. ${answer.error}`)
    return { ...answer, asked }
  }

  async function askAboutLog(method, session, fields) {
    const seq = session.seq
    await ctx.sessions.flush(session)
    return ask(method, session, { seq, ...fields })
  }

  const askIfAble = (method, session, fields) =>
    askAboutLog(method, session, fields).catch(error => (isTouched(session) ? Promise.reject(error) : {}))

  function announce(session) {
    try {
      mkdirSync(presence, { recursive: true, mode: 0o700 })
      writeFileSync(join(presence, folderName(session.id)), '', { mode: 0o600 })
    } catch {
      // Unannounced, the session only looks busy to the workbench.
    }
    if (isTouched(session) || hasInterludeState(session)) ask('open', session, {}).catch(() => {})
  }
  for (const session of ctx.sessions.list()) announce(session)
  ctx.on('session/created', announce)
  ctx.on('session/disposed', session => {
    rmSync(join(presence, folderName(session.id)), { force: true })
    if (python?.messages.delete(session.id)) ask('close', session, {}).catch(() => {})
  })

  // No await between the rows. They cite each other by seq, so they are written only if the log has not moved.
  function append(session, rows) {
    let compaction
    try {
      for (const { type, seq, data, ignorable, surfaceOp, sourceEventSeqs } of rows) {
        if (session.seq !== seq) throw new Error('the log moved on')
        if (ignorable) appendPluginRecord(session, type, data)
        else session.append(type, data, ...(surfaceOp ? [{ surfaceOp, sourceEventSeqs }] : []))
        compaction = type === 'compaction/start' ? data : type === 'compaction/end' ? undefined : compaction
      }
      return rows.length > 0
    } catch (error) {
      // Left open, a compaction would ruin the log. What is not written stays queued, and in force.
      if (compaction) session.append('compaction/end', { ...compaction, error: String(error) })
      return false
    }
  }

  ctx.on('agent/pre-step', async ({ agent: { session } }, next) => {
    while (isQueued(session.id) && append(session, (await askAboutLog('rows', session, {})).rows));
    return next()
  }, { prepend: true })

  ctx.on('llm/stream', (options, next) => {
    const session = !rewritten.has(options) && options.sessionId !== undefined && ctx.sessions.get(options.sessionId)
    if (!session || (options.purpose ?? 'compaction') !== 'compaction' || !(isTouched(session) || hasInterludeState(session))) return next()
    return (async function* () {
      const ids = options.messages.map(message => message.id ?? null)
      const { layout, messages, record, asked } = await askIfAble('request', session, { ids, purpose: options.purpose })
      if (!layout) return yield* next()
      const known = asked.messages.get(session.id)
      const own = new Map(layout.filter(key => typeof key === 'string').map(key => [key, messages[key] ?? known.get(key)]))
      asked.messages.set(session.id, own)
      appendPluginRecord(session, record.type, record.data)
      const copy = { ...options, messages: layout.map(key => own.get(key) ?? options.messages[key]) }
      rewritten.add(copy)
      yield* ctx.llm.stream(copy)
    })()
  })

  // By agent, how to take back the tools that it has been given.
  const equipped = new WeakMap()
  async function equip(agent) {
    const { tools = [] } = hasInterludeState(agent.session) ? await askIfAble('tools', agent.session, {}) : {}
    if (tools.length > 0 === equipped.has(agent)) return false
    for (const dispose of equipped.get(agent) ?? []) dispose()
    equipped.delete(agent)
    if (tools.length > 0) equipped.set(agent, tools.map(tool => agent.ctx.tools.register({
      ...tool,
      output: { schema: { type: 'string' }, render: (_arguments, text) => [{ type: 'text', text }] },
      async execute(args) {
        const { text, failure } = await askAboutLog('tool', agent.session, { name: tool.name, arguments: args })
        if (failure) throw new Error(failure)
        return text
      },
    })))
    return true
  }
  ctx.on('system-prompt/assemble', async (_assembly, context, next) =>
    // The tools were listed before this hook ran, so a change to them means assembling again.
    context.agent && await equip(context.agent) ? ctx.get('systemPrompt').assemble(context) : next(), { prepend: true })

  ctx.on('session/event', (session, event) => {
    if (event.type === 'turn/end' && hasInterludeState(session)) queueMicrotask(() => askAboutLog('settle', session, {}).catch(() => {}))
  })

  const waking = new Set()
  async function wake({ session: id, message, route }) {
    let dispose
    try {
      let agent = ctx.agents.get(id)
      if (!agent) ({ agent, dispose } = await ctx.agents.resume({ resumeSessionId: id, agentOptions: route }))
      agent.followup(message)
      await agent.whenIdle()
      await askAboutLog('settle', agent.session, {})
    } catch (error) {
      await ask('call-off', { id }, { failure: String(error) })
    } finally {
      await dispose?.()
    }
  }
  let isScanning = false
  const scanner = setInterval(async () => {
    const channel = existsSync(join(shared, 'qq', 'on'))
    if (isScanning || !(channel || anyIsAwake())) return
    isScanning = true
    const open = ctx.sessions.list().map(session => session.id)
    const busy = [...waking, ...open.filter(id => (ctx.agents.get(id)?.status ?? 'idle') !== 'idle')]
    const { wakeUps = [] } = await ask('scan', { id: '' }, { open, busy, channel }).catch(() => ({}))
    for (const wakeUp of wakeUps) {
      waking.add(wakeUp.session)
      wake(wakeUp).catch(() => {}).finally(() => waking.delete(wakeUp.session))
    }
    isScanning = false
  }, SCAN_MS).unref()
  ctx.effect(() => () => clearInterval(scanner))
}
