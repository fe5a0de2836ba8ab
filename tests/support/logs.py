"""Builds session logs row by row, sharing no writing code with the engine under test.

log = LogBuilder("demo").turn("Read it.", "It is short.", outputs=["file text"]).turn("Thanks.", "Welcome.")
log.write(bench.home)
"""

import json
import zlib
from pathlib import Path

import pytest
import zstandard

from dsh_workbench.engines.base.paths import without_length_limit

START = 1_780_000_000_000
SYSTEM_PROMPT = "You are a careful assistant."
PROJECT = Path(__file__).parents[2]
CORPUS = PROJECT.parent / "shared/corpus"
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus beside the checkout")


def text(words):
    return {"type": "text", "text": words}


def reasoning(words):
    return {"type": "reasoning", "text": words}


def tool_call(call_id, name="read", **arguments):
    return {"type": "tool-call", "id": call_id, "name": name, "arguments": json.dumps(arguments)}


def frame(data):
    return zstandard.ZstdCompressor(write_checksum=True, write_content_size=False).compress(data)


def stored_lines(log):
    """The header and rows of a log on disk, as bytes."""
    with log.path.open("rb") as file:
        stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True) if log.compressed else file
        return [line + b"\n" for line in stream.read().split(b"\n")[:-1]]


def stored_rows(log):
    return [json.loads(line) for line in stored_lines(log)[1:]]


def files_under(folder):
    """Every file's bytes but those of DSH's empty lock files, which it never deletes."""
    paths = without_length_limit(folder).rglob("*")
    return {path: path.read_bytes() for path in paths if path.is_file() and path.name != "session.lock"}


class LogBuilder:
    """A log of format 4, 3 or 0. `turn` returns the builder; the methods that add one row return its seq."""

    def __init__(self, session_id="sample", *, version=4, cwd=None, model="deepseek-flash", time=START, **header):
        self.header = {"type": "session", "version": version, "id": session_id, "createdAt": time, "delegationDepth": 0}
        self.header |= ({"isSeeded": False} if version else {}) | ({"cwd": str(cwd)} if cwd else {}) | header
        self.rows = []
        self.at = {"turn": 0, "step": 0}
        self._version, self._time = version, time
        self._route = {"provider": "deepseek-official", "model": model}
        self._calls = {}

    def turn(self, prompt, reply, *, thought=None, outputs=()):
        """A whole turn. With `outputs`, a first step makes that many parallel calls."""
        self.open_turn()
        self.user(prompt)
        if outputs:
            calls = [tool_call(f"call-{self.at['turn']}-{n}", file_path=f"file{n}.txt") for n in range(len(outputs))]
            self.assistant(*calls)
            for call, output in zip(calls, outputs, strict=True):
                self.start_call(call)
                self.result(call["id"], text(output))
            self.next_step()
        self.assistant(*([reasoning(thought)] if thought else []), text(reply))
        self.close_turn()
        return self

    def add(self, kind, data, **envelope):
        seq = len(self.rows)
        self.rows.append({"type": kind, "seq": seq, "time": self._time + seq, "data": data, **envelope})
        return seq

    def open_turn(self):
        self.at = {"turn": self.at["turn"] + 1, "step": 1}
        self.add("turn/start", {"turn": self.at["turn"]})
        self.add("step/start", self.at)
        if self.at["turn"] == 1:
            self._introduce(SYSTEM_PROMPT)

    def next_step(self):
        self.add("step/end", self.at)
        self.at = {**self.at, "step": self.at["step"] + 1}
        self.add("step/start", self.at)

    def close_turn(self):
        self.add("step/end", self.at)
        self.add("turn/end", {"turn": self.at["turn"], "reason": {"kind": "completed"}})

    def system(self, words):
        old_source = {"kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt"}
        message = self._message("system", {"kind": "system-prompt"} if self._version == 4 else old_source, text(words))
        return self.add("system/message", {**self.at, "message": message}, surfaceOp="append")

    def user(self, words, *blocks, kind="user", replacing=(), **source):
        """A prompt, or injected text of another `kind`. `replacing` lists the seqs that it hides."""
        origin = {"kind": kind} if kind == "user" or self._version == 4 else {"kind": "plugin", "plugin": kind}
        message = self._message("user", origin | source, text(words), *blocks)
        return self.add("user/message", message, **self.placement(replacing))

    def assistant(self, *blocks):
        data = {**self.at, "message": self._message("assistant", {"kind": "model", **self._route}, *blocks)}
        if self._version == 0:
            self.add("assistant/chunk", {**self.at, "chunk": {"type": "block-start", "index": 0, "blockType": "text"}})
        else:
            data["stream"] = []
        return self.add("assistant/message", data, surfaceOp="append")

    def start_call(self, call):
        data = {**self.at, "callId": call["id"], "name": call["name"], "arguments": call["arguments"]}
        self._calls[call["id"]] = self.add("tool/call", data)
        return self._calls[call["id"]]

    def result(self, call_id, *blocks):
        source, outcome = {"kind": "tool", "callId": call_id}, {"toolCallId": call_id, "isError": False}
        if self._version == 4:
            message = self._message("tool", source, *blocks) | outcome
        else:
            message = self._message("user", source, {"type": "tool-result", "content": list(blocks), **outcome})
        data = {**self.at, "message": message}
        return self.add("tool/result", data, surfaceOp="append", sourceEventSeqs=[self._calls[call_id]])

    def placement(self, replacing):
        if not replacing:
            return {"surfaceOp": "append"}
        start, end = ("startSeq", "endSeq") if self._version >= 3 else ("start", "end")
        span = {"op": "replace", start: replacing[0], end: replacing[-1]}
        return {"surfaceOp": span, "sourceEventSeqs": list(replacing)}

    def seqs(self, kind):
        return [row["seq"] for row in self.rows if row["type"] == kind]

    def lines(self):
        return [json.dumps(row).encode() + b"\n" for row in (self.header, *self.rows)]

    def write(self, home, compressed=True):
        """Stores the log in `home`, one frame to a row, and returns it as the engine finds it."""
        folder = home.folder_for(self.header["id"], self.header.get("cwd"))
        folder.mkdir(parents=True, exist_ok=True)
        name = f"session{f'.v{self._version}' if self._version else ''}.jsonl{'.zstd' if compressed else ''}"
        (folder / name).write_bytes(b"".join(map(frame, self.lines()) if compressed else self.lines()))
        return home.find(str(folder / name))

    def _introduce(self, system_prompt):
        header, context = {"config": self._route}, {**self._route, "contextWindow": 1_000_000}
        if self._version >= 3:
            self.system(system_prompt)
        else:
            header["system"] = system_prompt
        if self._version == 4 and self._route["model"] == "deepseek-flash":
            context["systemPromptUpdate"] = "in-history"
        self.add("request/header", {"header": header, "reason": "initial"})
        self.add("request/context", context)

    def _message(self, role, source, *blocks):
        message_id = f"message-{len(self.rows)}-{zlib.crc32(json.dumps(blocks).encode()):x}"
        return {"id": message_id, "role": role, "source": source, "content": list(blocks)}


def conversation(session_id="sample", **options):
    """Three turns, long enough to summarise. The first has two parallel calls."""
    return (
        LogBuilder(session_id, **options)
        .turn("Why is the build slow?", "The cache is off.", thought="Check both.", outputs=["a\n" * 200, "b\n" * 200])
        .turn("把缓存打开。" * 20, "已经打开了。" * 20)
        .turn("Is it faster now?", "Yes, by half.", thought="Compare the timings.")
    )
