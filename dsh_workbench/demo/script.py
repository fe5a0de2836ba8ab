"""Plays the scripts in `sessions/` into a DSH home. A script's file name is its session's id."""

import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path

from dsh_workbench.demo.bulk import BULK
from dsh_workbench.demo.recorder import Call, Recorder, header_line
from dsh_workbench.demo.workspace import TOOL_DEFINITIONS, Workspace
from dsh_workbench.engines.base.files import make_private_folder, open_private
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.home import FORMAT, Home
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.dsh_curate import PATCH_RECORD

_MINUTE = 60_000
_TURN_TIME = 4 * _MINUTE
_WINDOW = 1_000_000
_ASSEMBLER = "dsh-prompt-assembler/history-policy"


def write_samples(home: Home, now: int, projects: str = "/projects") -> None:
    """DSH resumes a sample only if its workspace, a folder in `projects`, exists."""
    for path in sorted(Path(__file__).with_name("sessions").glob("*.toml")):
        script = tomllib.loads(path.read_text("utf-8"))
        cwd = f"{projects}/{script['workspace']}"
        updated = now - script["idle_minutes"] * _MINUTE
        created = updated - len(script["turn"]) * _TURN_TIME
        lines = [header_line(path.stem, created, cwd, script.get("parent")), *_play(script, cwd, created)]
        log = make_private_folder(home.folder_for(path.stem, cwd)) / f"session.v{FORMAT}.jsonl.zstd"
        with open(log, "wb", opener=open_private) as file:
            frames.write_log(file, lines, compressed=True)
        os.utime(log, ns=(updated * 1_000_000,) * 2)  # a log that is unread or damaged is listed by this time


def _play(script: Json, cwd: str, created: int) -> list[bytes]:
    recorder = Recorder(created)
    workspace = Workspace(cwd, _with_bulk(script.get("files", {})))
    recorder.title(script["title"])
    for turn in script["turn"]:
        recorder.rows.time += _TURN_TIME
        with recorder.turn():
            for step in turn["step"]:
                with recorder.step():
                    if step is turn["step"][0]:
                        _open_turn(recorder, script, turn, cwd)
                    calls = [_call_tool(workspace, call) for call in step.get("call", ())]
                    recorder.reply(step.get("reasoning", "").strip(), step.get("reply", "").strip(), calls)
        _after_turn(recorder, turn)
    return recorder.rows.appended


def _call_tool(workspace: Workspace, call: Json) -> Call:
    tool: Callable[..., Call] = getattr(workspace, call.pop("tool"))
    return tool(**_with_bulk(call))


def _open_turn(recorder: Recorder, script: Json, turn: Json, cwd: str) -> None:
    is_first, is_agent = not recorder.context, "files" in script
    if is_first:
        recorder.begin(script["system"].strip(), TOOL_DEFINITIONS if is_agent else [], _WINDOW)
    if turn.get("assembler_hides"):
        _hide_latest(recorder, turn["assembler_hides"])
    recorder.prompt(turn["prompt"].strip())
    if is_agent:
        if is_first:
            recorder.inject("runtime-context", f'Working directory: "{cwd}". Files outside it are read-only.')
        recorder.inject_time()


def _hide_latest(recorder: Recorder, source: str) -> None:
    index = max(index for index, node in enumerate(recorder.context) if node.source == source)
    node = recorder.context[index]
    policy = {"owner": _ASSEMBLER, "version": 1, "action": "hide", "targetSeq": node.seq, "originalSeq": node.seq}
    extra = {"historyPolicy": {**policy, "message": node.message}}
    recorder.replace(slice(index, index + 1), "developer", {"kind": _ASSEMBLER}, [], extra)


def _after_turn(recorder: Recorder, turn: Json) -> None:
    """What DSH and its plugins did once the turn was over."""
    if summary := turn.get("checkpoint"):
        recorder.checkpoint(slice(1, None), summary.strip())
    if text := turn.get("curate_patch"):
        reply = recorder.context[-1]
        target = {"seq": reply.seq, "blockIndex": len(reply.content) - 1, "kind": "text", "text": text.strip()}
        recorder.rows.add(PATCH_RECORD, {"version": 1, "targets": [target]}, ignorable=True)
    if kind := turn.get("unknown_event"):
        recorder.rows.add(kind, {})


def _with_bulk(table: Json) -> Json:
    return {
        key: re.sub(r"\{bulk:([a-z-]+)\}", lambda name: BULK[name[1]](), value) if isinstance(value, str) else value
        for key, value in table.items()
    }
