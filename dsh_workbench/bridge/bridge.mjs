// The dsh-workbench bridge. It relays between DSH and one Python process, which makes every decision.
// `dsh-workbench bridge install` writes this file and `bridge remove` deletes it.
//
// DSH 0.1 does not start if a plugin fails to load, and later releases move their exports and services.
// So nothing of DSH's is imported or injected up front: each is looked up when it is needed.
import { spawn, spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'

export const name = 'dsh-workbench'

// Installing fills this in from layout.py, which explains it.
const layout = {}

const PATIENCE_MS = 120_000
const SCAN_MS = 3_000

function attempt(action) {
  try {
    return action()
  } catch {
    return undefined
  }
}

const ownFile = path => fileURLToPath(new URL(path, import.meta.url))
const readJson = path => attempt(() => JSON.parse(readFileSync(path, 'utf8')))
const namesIn = folder => attempt(() => readdirSync(folder)) ?? []
const readLaunch = () => readJson(ownFile('launch.json'))
const plugin = attempt(() => createHash('sha256').update(readFileSync(ownFile('bridge.mjs'))).digest('hex'))

// The arguments of `spawn`. The file is read each time, so that a moved Python needs no restart of DSH.
function pythonCommand(mode, options) {
  const { command: [program, ...rest], env } = readLaunch() ?? { command: [] }
  if (!program) throw new Error(`${ownFile('launch.json')} cannot be read`)
  return [program, [...rest, mode], { env: { ...env, ...process.env }, windowsHide: true, ...options }]
}

async function importFromDsh() {
  const found = {}
  for (const [name, packages] of Object.entries(readLaunch()?.exports ?? {})) {
    for (const from of packages) found[name] ??= (await import(from).catch(() => ({})))[name]
  }
  // DSH 0.1 has no function that tells its version, but its packages bear it.
  const entry = () => import.meta.resolve('@deepseek-ai/dsh-session')
  const manifest = () => readJson(new URL('package.json', entry())) ?? readJson(new URL('../package.json', entry()))
  return { ...found, version: attempt(() => found.getDshRuntimeVersion()) ?? attempt(() => manifest().version) }
}

const folderName = id =>
  id.replace(/^\.\.?$|[^A-Za-z0-9._-]/g, run =>
    run.replace(/[^]/g, unit => `~${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`))

function filledIn(pattern, { id, header } = { id: '' }) {
  const names = {
    id: folderName(id),
    parent: typeof header?.parentSession === 'string' ? folderName(header.parentSession) : '~', // no session's name
    stem: id.replace(/[^A-Za-z0-9._-]/g, '_').slice(0, 120),
  }
  return pattern.replace(/\{(\w+)\}/g, (_field, name) => names[name])
}

const pathOf = (pattern, session) => join(layout.home, filledIn(pattern, session))

function existing(pattern, session) {
  let paths = [layout.home]
  for (const part of filledIn(pattern, session).split('/')) {
    const names = folder => (part.startsWith('*') ? namesIn(folder).filter(name => name.endsWith(part.slice(1))) : [part])
    paths = paths.flatMap(folder => names(folder).map(name => join(folder, name)))
  }
  return paths.filter(path => existsSync(path))
}

const exists = (pattern, session) => existing(pattern, session).length > 0
const hasHeader = (session, wanted = {}) => Object.entries(wanted).every(([key, value]) => (session.header?.[key] ?? null) === value)

// Such a session is never sent without Python's answer.
const needsPython = session => layout.needsPython.some(rule =>
  hasHeader(session, rule.header) && exists(rule.exists, session) && !(rule.unless && exists(rule.unless, session)))

// Python says whether such a session is role-play. Unless it also needs Python, it works without an answer.
const hasInterludeState = session => exists(layout.interludeState, session)

class Python {
  #waiting = new Map()
  #nextId = 0
  #child
  isAlive = true
  // By session, the messages of its last answer: Python sends each only once.
  messages = new Map()

  constructor() {
    let said = ''
    this.#child = spawn(...pythonCommand('serve'))
    // Only a failed import is quoted: another error could hold a session's text.
    const cause = code => said.match(/No module named .*|ImportError: .*/)?.[0].trim() ?? `exit status ${code}`
    this.#child.on('error', error => this.stop(error.message)).on('close', code => this.stop(cause(code)))
    // After the error handler: a child that could not be started has no streams, and an unhandled error would end DSH.
    this.#child.stderr.on('data', chunk => (said = (said + chunk).slice(-1000)))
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
  if (exists(layout.anyJobs)) attempt(() => spawnSync(...pythonCommand('flush', { stdio: 'ignore', timeout: PATIENCE_MS })))

  const service = name => attempt(() => ctx.get(name))
  const has = (name, method) => typeof attempt(() => service(name)[method]) === 'function'
  const presence = join(pathOf(layout.bridges), String(process.pid))
  const rewritten = new WeakSet()
  const unlistable = new Set()
  let dsh = {}, python, failure, lastReport
  let isHooked = false, isProbed = false, isBooted = false, isUnloaded = false

  function save(path, text) {
    return attempt(() => {
      const scratch = join(dirname(path), `~${process.pid}.tmp`)
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
      writeFileSync(scratch, text, { mode: 0o600 })
      renameSync(scratch, path)
      return true
    })
  }

  function report() {
    const abilities = {
      requests: has('llm', 'stream') && has('sessions', 'get') && (isHooked || !isProbed),
      records: typeof dsh.appendPluginRecord === 'function',
      tools: has('tools', 'register'),
      'wake-ups': has('sessionController', 'resolveAgent') || has('agents', 'resume'),
      workspaces: has('workspaceRegistry', 'list') && unlistable.size === 0,
    }
    const text = JSON.stringify({
      version: 1,
      dsh: dsh.version,
      format: dsh.SESSION_FORMAT_VERSION,
      eventTypes: attempt(() => [...dsh.KNOWN_SESSION_EVENT_TYPES]),
      abilities: Object.keys(abilities).filter(name => abilities[name]),
      home: attempt(() => dirname(service('sessionPersistence').root ?? service('sessionPersistence').rootPath)),
      plugin,
      pythonError: failure?.message,
      pythonFailedAt: failure?.at,
    })
    if (isUnloaded || text === lastReport) return
    if (save(join(presence, layout.report), text)) lastReport = text
    if (dsh.version || dsh.KNOWN_SESSION_EVENT_TYPES) save(join(pathOf(layout.pastReports), `${folderName(String(dsh.version ?? 'unknown'))}.json`), text)
  }

  const leave = () => attempt(() => rmSync(presence, { recursive: true, force: true }))
  leave()
  report()
  const imported = importFromDsh().then(found => (dsh = found)).then(report, () => {})
  Promise.allSettled([imported, attempt(() => service('loader').await())]).then(() => {
    isBooted = true
    report()
  })
  ctx.effect(() => () => {
    isUnloaded = true
    python?.stop('DSH is unloading the bridge')
    leave()
  })

  const refusal = (session, cause, wayOut) => new Error(
    `dsh-workbench: nothing was sent, because this session's strategy or queued changes cannot be run: ${cause}. ` +
    `${wayOut}, or delete ${layout.ownFolders.map(folder => pathOf(folder, session)).join(' and ')} to go on without them.`)
  const unsupported = session => refusal(session, 'this DSH does not let the bridge change its requests', 'Upgrade dsh-workbench')

  function noteFailure(latest) {
    if (failure === latest) return
    failure = latest
    report()
  }

  async function ask(method, session, fields, attempts = 2) {
    let answer, asked
    try {
      asked = python = python?.isAlive ? python : new Python()
      answer = await asked.ask({ method, session: session.id, ...fields })
      noteFailure(undefined)
    } catch (error) {
      if (attempts > 1 && !isUnloaded) return ask(method, session, fields, attempts - 1)
      noteFailure({ message: error.message, at: Date.now() / 1000 })
      throw refusal(session, `its Python failed (${error.message})`, 'Reinstall dsh-workbench and run `dsh-workbench bridge install`')
    }
    if (answer.error) throw new Error(`dsh-workbench: nothing was sent. ${answer.error}`)
    return { ...answer, asked }
  }

  async function askAboutLog(method, session, fields) {
    const seq = session.seq
    await service('sessions').flush?.(session)
    return ask(method, session, { seq, ...fields })
  }

  const askIfAble = (method, session, fields) =>
    askAboutLog(method, session, fields).catch(error => (needsPython(session) ? Promise.reject(error) : {}))

  function announce(session) {
    report()
    save(join(presence, folderName(session.id)), '') // unannounced, the session only looks busy to the workbench
    if (needsPython(session) || hasInterludeState(session)) ask('open', session, {}).catch(() => {})
  }
  const openSessions = () => attempt(() => service('sessions').list()) ?? []
  for (const session of openSessions()) announce(session)
  ctx.on('session/created', announce)
  ctx.on('session/disposed', session => {
    attempt(() => rmSync(join(presence, folderName(session.id))))
    if (python?.messages.delete(session.id)) ask('close', session, {}).catch(() => {})
  })

  // No await between the rows. They cite each other by seq, so they are written only if the log has not moved.
  function append(session, rows) {
    let compaction
    try {
      for (const { type, seq, data, ignorable, surfaceOp, sourceEventSeqs } of rows) {
        if (session.seq !== seq) throw new Error('the log moved on')
        if (ignorable) dsh.appendPluginRecord(session, type, data)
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

  // A request to no provider, which shows whether DSH still passes requests through our hook.
  const probe = { provider: name, model: name, messages: [] }
  async function checkHook() {
    try {
      for await (const _chunk of service('llm').stream(probe)) break
    } catch {
      // Unanswered, it has found no provider.
    }
    isProbed = true
    report()
    return isHooked
  }

  ctx.on('agent/pre-step', async ({ agent: { session } }, next) => {
    await imported
    if (!isHooked && needsPython(session) && !await checkHook()) throw unsupported(session)
    // What is not appended is applied to each request, and any trouble is reported there, with the prompt safely logged.
    const rows = () => askAboutLog('rows', session, {}).then(answer => answer.rows, () => [])
    while (dsh.appendPluginRecord && exists(layout.ownJobs, session) && append(session, await rows()));
    return next()
  }, { prepend: true })

  ctx.on('llm/stream', (options, next) => {
    isHooked = true
    if (options.provider === name) return (async function* () {})()
    if (rewritten.has(options) || options.sessionId === undefined || (options.purpose ?? 'compaction') !== 'compaction') return next()
    const session = attempt(() => service('sessions').get(options.sessionId))
    if (!needsPython(session ?? { id: options.sessionId }) && !(session && hasInterludeState(session))) return next()
    return (async function* () {
      if (!session || !has('llm', 'stream')) throw unsupported({ id: options.sessionId })
      await imported
      const ids = options.messages.map(message => message.id ?? null)
      const question = { ids, purpose: options.purpose, canRecord: Boolean(dsh.appendPluginRecord) }
      const { layout: keys, messages, record, asked } = await askIfAble('request', session, question)
      if (!keys) return yield* next()
      const known = asked.messages.get(session.id)
      const own = new Map(keys.filter(key => typeof key === 'string').map(key => [key, messages[key] ?? known.get(key)]))
      asked.messages.set(session.id, own)
      dsh.appendPluginRecord?.(session, record.type, record.data)
      const copy = { ...options, messages: keys.map(key => own.get(key) ?? options.messages[key]) }
      rewritten.add(copy)
      yield* service('llm').stream(copy)
    })()
  })

  // By agent, how to take back the tools that it has been given.
  const equipped = new WeakMap()
  async function equip(agent) {
    const { tools = [] } = hasInterludeState(agent.session) && has('tools', 'register') ? await askIfAble('tools', agent.session, {}) : {}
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
    context.agent && await equip(context.agent) ? service('systemPrompt').assemble(context) : next(), { prepend: true })

  ctx.on('session/event', (session, event) => {
    if (event.type === 'turn/end' && hasInterludeState(session)) queueMicrotask(() => askAboutLog('settle', session, {}).catch(() => {}))
  })

  // Under `dsh web`, only its controller opens a session with the session's preset. It then stays open, as if clicked.
  async function open(id, route) {
    const agent = service('agents').get(id)
    if (agent) return { agent }
    if (has('sessionController', 'resolveAgent')) {
      const found = await service('sessionController').resolveAgent(id)
      if (found.error) throw found.error
      return { agent: found.agent ?? found }
    }
    if (service('sessionController')) throw new Error('this DSH gives no way to open a session with its preset')
    return service('agents').resume({ resumeSessionId: id, agentOptions: route })
  }

  const waking = new Set()
  async function wake({ session: id, message, route }) {
    let opened
    try {
      opened = await open(id, route)
      opened.agent.followup(message)
      await opened.agent.whenIdle()
      await askAboutLog('settle', opened.agent.session, {})
    } catch (error) {
      await ask('call-off', { id }, { failure: String(error) })
    } finally {
      await opened?.dispose?.()
    }
  }

  async function wakeCharacters() {
    const channel = exists(layout.channelSwitch)
    if (!(channel || exists(layout.wakeUpFlags)) || !has('agents', 'get')) return
    const open = openSessions().map(session => session.id)
    const busy = [...waking, ...open.filter(id => (service('agents').get(id)?.status ?? 'idle') !== 'idle')]
    for (const wakeUp of (await ask('scan', { id: '' }, { open, busy, channel })).wakeUps) {
      waking.add(wakeUp.session)
      wake(wakeUp).catch(() => {}).finally(() => waking.delete(wakeUp.session))
    }
  }

  // A running DSH has read its workspaces and titles already, so it must be told of a session that the workbench made.
  async function listInBrowser({ session: id, beside, cwd }) {
    const registry = service('workspaceRegistry')
    const workspace = registry.list().find(({ sessionIds }) => sessionIds.includes(beside)) ?? await registry.resolveByPath(cwd)
    await workspace?.attachSession(id)
    if (service('sessions').get(id)) return
    const read = await service('sessionQuery').observeSession(id)
    try {
      const projections = service('sessionProjectionCache').coldSnapshot(read.header, 0, read.events)
      const { items } = await service('sessionController').list({}, new AbortController().signal)
      ctx.emit('api-session/added', { projections, ...items.find(item => item.sessionId === id) })
    } finally {
      read[Symbol.dispose]?.()
    }
  }

  async function listNewSessions() {
    const notes = has('workspaceRegistry', 'list') ? existing(layout.unlisted) : []
    for (const note of unlistable) if (!notes.includes(note)) unlistable.delete(note)
    for (const note of notes.filter(note => !unlistable.has(note))) {
      await listInBrowser(readJson(note)).then(() => rmSync(note, { force: true }), () => unlistable.add(note))
    }
  }

  let isScanning = false
  const scanner = setInterval(async () => {
    if (isScanning || !isBooted) return
    isScanning = true
    await Promise.allSettled([listNewSessions(), wakeCharacters()])
    report()
    isScanning = false
  }, SCAN_MS).unref()
  ctx.effect(() => () => clearInterval(scanner))
}
