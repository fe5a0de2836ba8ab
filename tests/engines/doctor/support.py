"""Damages logs, runs `doctor` on them, and reads back what was said."""

import json
from copy import deepcopy

from click.testing import CliRunner

from dsh_workbench.cli import root
from dsh_workbench.engines.log.reader import read_session
from tests.engines.log.damage import CAUSES, build_damaged
from tests.support.logs import conversation, frame, text, tool_call

SAID = [
    "Why is the build slow?",
    "The cache is off.",
    "把缓存打开。" * 20,
    "已经打开了。" * 20,
    "Is it faster now?",
    "Yes, by half.",
]
KINDS = {
    **{kind: (kind, "in place") for kind in CAUSES},
    "two-writers": ("stray-rows", "in place"),
    "orphan-call": ("orphan-call", "branch"),
    "stray-plain-copy": ("stray-file", "in place"),
    "migration-refused": ("old-format", "branch"),
    "stale-end-seed": ("stray-rows", "in place"),
    "late-end-seed": ("stray-rows", "in place"),
    "stale-closers": ("stray-rows", "in place"),
    "both-spoke": ("structure", "branch"),
    "empty-call-id": ("empty-call", "in place"),
    "empty-call-name": ("empty-call", "in place"),
    "bare-string": ("bad-shape", "in place"),
    "old-result": ("bad-shape", "in place"),
    "old-source": ("bad-shape", "in place"),
    "no-time": ("bad-shape", "in place"),
    "no-stream": ("bad-shape", "in place"),
    "reply-outside-step": ("structure", "branch"),
    "renumbered": ("missing-rows", "branch"),
    "no-event": ("bad-row", "in place"),
    "corrupt-frame": ("corrupt-frame", "branch"),
    "corrupt-header": ("corrupt-frame", "branch"),
    **{f"format-{version}": ("old-format", "branch") for version in range(4)},
    "format-3-bare-string": ("old-format", "branch"),
}
"""The problem that each kind of damage is reported as, and where it is repaired."""


def doctor(home, *arguments):
    """Its entries by session, having checked that the exit status agrees with them."""
    command = ["--home", str(home.root), "doctor", "--json", *arguments]
    outcome = CliRunner().invoke(root, command, catch_exceptions=False)
    entries = json.loads(outcome.stdout)
    assert outcome.exit_code == any(entry["result"] is None for entry in entries)
    return {entry["session"]: entry for entry in entries}


def codes(entry):
    return [problem["code"] for problem in entry["problems"]]


def texts_in(messages):
    return [block["text"] for message in messages for block in message["content"] if block["type"] == "text"]


def context_texts(log):
    return texts_in(node.message for node in read_session(log).context)


def assert_in_order(wanted, found):
    rest = iter(found)
    assert [words for words in wanted if words in rest] == wanted


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]


def build(kind, home, cwd):
    if kind in CAUSES:
        return build_damaged(kind, home)
    version = int(kind[7]) if kind.startswith("format-") else 4
    builder = conversation(kind, version=version, cwd=cwd)
    _damage_rows(kind, builder)
    log, frames = builder.write(home), [frame(line) for line in builder.lines()]
    match kind:
        case "no-event":
            frames.insert(9, frame(b"<<<<<<< conflict\n"))
        case "corrupt-frame" | "corrupt-header":
            at = builder.seqs("tool/result")[0] + 1 if kind == "corrupt-frame" else 0
            frames[at] = flipped(frames[at], 40)
    log.path.write_bytes(b"".join(frames))
    return log


def _damage_rows(kind, builder):
    rows, at = builder.rows, builder.seqs("tool/result")[0]
    result, reply = rows[at]["data"]["message"], rows[builder.seqs("assistant/message")[-1]]
    calls = rows[builder.seqs("assistant/message")[0]]["data"]["message"]["content"]
    starts = [rows[seq]["data"] for seq in builder.seqs("tool/call")]
    second_turn = builder.seqs("turn/start")[1]
    end_seed = {"type": "session/end-seed", "seq": second_turn, "time": 1, "data": {}}
    match kind:
        case "stale-end-seed":
            rows.insert(second_turn, end_seed)
        case "late-end-seed":
            rows.insert(second_turn + 4, end_seed)
        case "stale-closers":
            closers = deepcopy([rows[at], rows[builder.seqs("step/end")[0]], rows[second_turn - 1], end_seed])
            closers[0]["data"]["message"] |= {"id": "interrupted-tool-result-1", "content": [text("Interrupted.")]}
            rows[at:at] = [{**row, "seq": at + offset} for offset, row in enumerate(closers)]
        case "both-spoke":
            third_turn = builder.seqs("turn/start")[2]
            for row in rows[third_turn:]:
                row["seq"] -= third_turn - second_turn
        case "empty-call-id":
            for call, start, seq in zip(calls, starts, builder.seqs("tool/result"), strict=True):
                message = rows[seq]["data"]["message"]
                call["id"] = start["callId"] = message["toolCallId"] = message["source"]["callId"] = ""
        case "empty-call-name":
            calls[0]["name"] = starts[0]["name"] = ""
        case "bare-string":
            result["content"] = "a\n"
        case "old-result":
            wrapper = {"type": "tool-result", "toolCallId": result.pop("toolCallId"), "content": result["content"]}
            result |= {"role": "user", "content": [wrapper]}
        case "format-3-bare-string":
            result["content"][0]["content"] = "a\n" * 200
        case "old-source":
            builder.user("A reminder.", kind="plugin", plugin="reminders")
        case "no-time":
            del reply["time"]
        case "no-stream":
            del reply["data"]["stream"]
        case "reply-outside-step":
            builder.assistant(text("An afterthought."), tool_call("never-run"))
        case "renumbered":
            for row in rows[second_turn:]:
                row["seq"] += 5
