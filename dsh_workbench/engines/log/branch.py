"""Writes a context out afresh as a new session that holds nothing hidden."""

import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import refusing_os_errors
from dsh_workbench.engines.base.files import make_private_folder, replacing, retrying, sync_folder
from dsh_workbench.engines.base.jsontext import Json, loads
from dsh_workbench.engines.dsh import workspaces
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import FORMAT, Home, Log
from dsh_workbench.engines.dsh.names import decode_name
from dsh_workbench.engines.dsh.releases import ROW_TYPES
from dsh_workbench.engines.log import frames, sidebar
from dsh_workbench.engines.log.commit import WRITE_FAILED, checked, staging_path
from dsh_workbench.engines.log.rows import Rows, encode_row
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.events import BRANCH_RECORD, OURS
from dsh_workbench.engines.messages.session_config import SessionConfig
from dsh_workbench.engines.messages.types import ContentBlock, Header, new_message
from dsh_workbench.engines.messages.wire import sent_nodes

_DAY = 86_400
_TITLE_BYTES = 80
"""DSH cuts a title there."""
_LABEL = re.compile(r" \((?:branch|redacted|rescued)(?: \d+)?\)$")
_TODO = "todo/write"


def draft_branch(
    env: Environment,
    parent: Session,
    context: Sequence[ContextMessage],
    label: str = "branch",
    session_id: str | None = None,
    scrub: Callable[[Json], Json] | None = None,
) -> tuple[Session, Rows]:
    """A branch to `publish`. Its header names no parent, as `dsh headless` refuses a session that has one."""
    branch = blank_session(env, parent.log.home, parent.header.get("cwd"), session_id, parent.header.get("agentPreset"))
    config = parent.config
    rows = Rows(0, env.now())
    for kind, data in config.modes.items():
        if kind != _TODO:
            envelope = {"ignorable": True} if kind in config.ignorable_modes else {}
            rows.add(kind, data, **envelope)
    for data in config.goal:
        rows.add("goal/change", {**data, "roundsStarted": 0})
    _Transcript(rows, config, parent.is_todo_list_cleared).write(_with_system_head(env, context, config))
    record = {"parentSession": parent.id, "parentFormat": parent.format, "leftBehind": _left_behind(parent)}
    rows.add_record(BRANCH_RECORD, record | config.recorded_rates)
    title = f"{_LABEL.sub('', parent.title or parent.id)} ({label})"
    if scrub:  # before the title is cut, which could leave a piece of the text too short to recognise
        title = scrub({"title": title})["title"]
    title = _unused_title(branch.log, title, label)
    rows.add("session/title", {"title": title, "messageSeqs": [], "source": {"kind": "user"}})
    if scrub:
        scrub({"id": branch.header.get("cwd")})  # passed as an id, which `scrub` refuses to change
        rows.appended = [encode_row(scrub(loads(line))) for line in rows.appended]
    return branch, rows


def blank_session(
    env: Environment, home: Home, cwd: str | None, session_id: str | None = None, preset: str | None = None
) -> Session:
    """A session with no rows, which exists only once it is published."""
    header: Header = {
        "type": "session",
        "version": FORMAT,
        "id": session_id or f"session-{env.new_id()}",
        "createdAt": env.now(),
        "isSeeded": False,
        "delegationDepth": 0,
    }
    if cwd:
        header["cwd"] = cwd
    if preset is not None:
        header["agentPreset"] = preset
    name = f"session.v{FORMAT}.jsonl{'.zstd' if home.keeps_compressed_logs() else ''}"
    return Session(Log(home.folder_for(header["id"], cwd) / name, home), header)


def publish(env: Environment, blank: Session, rows: Rows | None = None, beside: str | None = None) -> Session:
    """Writes the session into its home. DSH's browser lists it in the workspace of the session `beside`."""
    rows, log = rows or Rows(0, env.now()), blank.log
    session = checked(blank, rows)
    _sweep_staging(log.home, env.now())
    _move_in(log, [encode_row(blank.header), *rows.appended])
    sidebar.add_listing(log, session)
    workspaces.list_session(log.home, workspaces.Note(session.id, beside, session.header.get("cwd")))
    return session


def _left_behind(parent: Session) -> list[str]:
    """The row types and unknown names that a branch lacks. Unknown sources and blocks come along in messages."""
    known = {kind for kind in parent.row_types if ROW_TYPES[kind].left_behind}
    unknown = {found.name for found in parent.unknown if found.part not in ("source", "fixed-source", "block")}
    return sorted(known | unknown)


def _unused_title(log: Log, title: str, label: str) -> str:
    """Numbered, if the sidebar already has one like it in this workspace."""
    folders = log.path.parent.parent.glob("session-*")
    taken = [sidebar.listed_title(log.home, decode_name(folder.name)) for folder in folders]
    name = title.rpartition(" (")[0]
    title = _fitted(name, f" ({label})")
    number = 1
    while title in taken:
        number += 1
        title = _fitted(name, f" ({label} {number})")
    return title


def _fitted(name: str, ending: str) -> str:
    room = _TITLE_BYTES - len(ending)
    data = name.encode(errors="replace")
    if len(data) <= room:
        return name + ending
    shortened = data[: room - 3].decode(errors="ignore")  # the ellipsis takes three bytes
    return f"{shortened}…{ending}"


def _with_system_head(
    env: Environment, context: Sequence[ContextMessage], config: SessionConfig
) -> list[ContextMessage]:
    """DSH wants a system message first. A model that replaces its prompt whole reads only the latest."""
    nodes = sent_nodes(context, config)
    candidates = nodes[:1] if config.system_in_history else nodes
    head = next((node for node in candidates if node.role == "system"), None)
    empty = new_message(env.new_id(), "system", {"kind": "system-prompt"}, [])
    if config.prompt.is_sectioned:
        empty["source"]["sections"] = []
    rest = [node for node in nodes if node is not head]
    turn = rest[0].turn if rest else 1
    return [ContextMessage(0, turn, head.message if head else empty), *rest]


def _sweep_staging(home: Home, now: int) -> None:
    """Removes what a killed branch left. No lock covers a branch, so only age shows that nobody is still writing."""
    for folder in home.shared.staging.glob("session-*"):
        with suppress(OSError):
            if folder.stat().st_mtime < now / 1000 - _DAY:
                shutil.rmtree(folder)


def _move_in(log: Log, lines: list[bytes]) -> None:
    """The folder appears under `sessions/` complete, or not at all."""
    folder = log.path.parent
    with refusing_os_errors(Code.WRITE_FAILED, folder, WRITE_FAILED):
        staging = staging_path(log, make_private_folder(folder.parent))
        try:
            with replacing(staging / log.path.name) as file:
                frames.write_log(file, lines, log.compressed)
            retrying(lambda: staging.rename(folder))
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        sync_folder(folder.parent)


class _Transcript:
    """Lays messages out as turns and steps, one reply and its results to a step."""

    def __init__(self, rows: Rows, config: SessionConfig, is_todo_list_cleared: bool) -> None:
        self._rows, self._config = rows, config
        self._is_todo_list_cleared = is_todo_list_cleared
        self._at = {"turn": 0, "step": 0}
        self._open_calls: dict[str | None, int] = {}
        self._replied = False

    def write(self, nodes: Sequence[ContextMessage]) -> None:
        turn = nodes[0].turn
        self._start_turn()
        self._add(nodes[0])
        if header := self._config.request_header:
            kept = {key: value for key, value in header.items() if value}  # format 4 refuses empty members
            self._rows.add("request/header", {"header": kept, "reason": "initial"})
        if self._config.request_context:
            self._rows.add("request/context", self._config.request_context)
        for node in nodes[1:]:
            if not self._open_calls and node.turn != turn:
                turn = node.turn
                if self._is_todo_list_cleared and self._at["turn"] == 1:
                    self._add_todo_list()
                self._end_turn()
                self._start_turn()
            elif not self._open_calls and self._replied:
                self._rows.add("step/end", self._at)
                self._start_step()
            self._add(node)
        if not self._is_todo_list_cleared:
            self._add_todo_list()
        self._end_turn()

    def _add_todo_list(self) -> None:
        """Each turn that starts clears the list, so only one that is written in the last turn is in force."""
        if _TODO in self._config.modes:
            self._rows.add(_TODO, self._config.modes[_TODO])

    def _add(self, node: ContextMessage) -> None:
        message = node.message
        if node.role == "assistant":
            self._rows.add_message(message, {**self._at, "stream": []})
            self._replied = True
            for call in node.calls:
                data = {**self._at, "callId": call["id"], "name": call["name"], "arguments": call["arguments"]}
                self._open_calls[call["id"]] = self._rows.add("tool/call", data)
        elif node.role == "tool":
            self._rows.add_message(message, self._at, sourceEventSeqs=[self._open_calls.pop(node.call_id)])
        elif node.role == "developer":  # the branch's request header already declares every tool
            rest: list[ContentBlock] = [
                block for block in node.content if block["type"] not in ("tool-addition", "tool-removal")
            ]
            if rest:
                self._rows.add_message({**message, "content": rest}, self._at)
        elif node.source == "goal":  # DSH would count it as a round, out of sequence
            self._rows.add_message({**message, "source": {"kind": OURS}}, self._at)
        else:
            self._rows.add_message(message, self._at)

    def _start_turn(self) -> None:
        self._at = {"turn": self._at["turn"] + 1, "step": 0}
        self._rows.add("turn/start", {"turn": self._at["turn"]})
        self._start_step()

    def _start_step(self) -> None:
        self._at = {**self._at, "step": self._at["step"] + 1}
        self._rows.add("step/start", self._at)
        self._replied = False

    def _end_turn(self) -> None:
        self._rows.add("step/end", self._at)
        self._rows.add("turn/end", {"turn": self._at["turn"], "reason": {"kind": "completed"}})
