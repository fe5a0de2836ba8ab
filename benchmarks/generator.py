"""Long coding sessions, laid out on disk as DSH lays them out: a small frame for every few rows."""

import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import BinaryIO

from dsh_workbench.demo.recorder import ROUTE, Call, Recorder, header_line
from dsh_workbench.demo.workspace import TOOL_DEFINITIONS, Workspace
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.home import FORMAT, Home
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.rows import Rows, encode_row
from dsh_workbench.engines.messages.types import text_block

_START = 1_780_000_000_000
_BYTES_BETWEEN_CHECKPOINTS = 6_000_000  # leaves a context of about 600,000 tokens
_ROWS_IN_A_FRAME = 2
_DELTA_CHARACTERS = 6
_DELTAS = 1000
_CHINESE = "这个 函数 在 输入 为空 时 会 抛出 异常 我们 应该 保留 原来的 接口 并且 补上 一个 回归 用例 ， 。".split()  # noqa: SIM905


def write_session(home: Home, session_id: str, megabytes: float, seed: int, cwd: Path) -> None:
    with _new_log(home, session_id, cwd) as file:
        _Author(Random(seed), str(cwd)).write(file, int(megabytes * 1e6))


def write_context(home: Home, session_id: str, messages: int, seed: int, cwd: Path) -> None:
    """A session that was never compacted. Its files are short, so that DSH sees no need to start."""
    with _new_log(home, session_id, cwd) as file:
        _Author(Random(seed), str(cwd), most_lines=40).write_messages(file, messages)


def write_giant_message(home: Home, session_id: str, characters: int, seed: int, cwd: Path) -> None:
    with _new_log(home, session_id, cwd) as file:
        _Author(Random(seed), str(cwd)).write_giant_message(file, characters)


def write_format_0(home: Home, session_id: str, events: int, seed: int, cwd: Path) -> None:
    """Nearly every event of this format is one delta of a reply."""
    random, rows = Random(seed), Rows(0, _START)
    while rows.next_seq < events:
        at = {"turn": rows.next_seq // _DELTAS + 1, "step": 1}
        rows.add("turn/start", {"turn": at["turn"]})
        prompt = {"id": f"u{rows.next_seq}", "role": "user", "source": {"kind": "user"}}
        rows.add_message(prompt | {"content": [text_block("继续。")]}, at)
        words = random.choices(_CHINESE, k=_DELTAS)
        for word in words:
            rows.add("assistant/chunk", {**at, "chunk": {"type": "text-delta", "index": 0, "text": word}})
        reply = {"id": f"a{rows.next_seq}", "role": "assistant", "source": {"kind": "model", **ROUTE}}
        rows.add_message(reply | {"content": [text_block("".join(words))]}, at)
        rows.add("turn/end", {"turn": at["turn"], "reason": {"kind": "completed"}})
    header = {"type": "session", "version": 0, "id": session_id, "createdAt": _START, "delegationDepth": 0}
    (folder := home.folder_for(session_id, str(cwd))).mkdir(parents=True)
    with (folder / "session.jsonl.zstd").open("wb") as file:
        frames.write_log(file, [encode_row(header | {"cwd": str(cwd)}), *rows.appended], compressed=True)


@contextmanager
def _new_log(home: Home, session_id: str, cwd: Path) -> Iterator[BinaryIO]:
    folder = home.folder_for(session_id, str(cwd))
    folder.mkdir(parents=True)
    with (folder / f"session.v{FORMAT}.jsonl.zstd").open("wb") as file:
        frames.write_rows(file, [header_line(session_id, _START, str(cwd))], compressed=True)
        yield file


class _Author:
    """Python's own modules stand in for the user's code, so that the log compresses as real ones do."""

    def __init__(self, random: Random, cwd: str, most_lines: int = 250) -> None:
        self._most_lines = most_lines
        self._random, self._recorder, self._workspace = random, Recorder(_START), Workspace(cwd, {})
        paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        sources = {path.name: path.read_text("utf-8", "replace").splitlines() for path in paths}
        self._sources = [(name, lines) for name, lines in sources.items() if len(lines) > 300]
        self._words = [word for _, lines in self._sources for line in lines[:80] for word in line.split()]
        self._words = [word for word in self._words if word.isalpha()]

    def write(self, file: BinaryIO, remaining: int) -> None:
        """Checkpoints are counted back from the end, so that every seed ends with a context that is as full."""
        recorder = self._recorder
        recorder.title(self._prose(5))
        while remaining > 0:
            before, remaining = remaining, remaining - self._write_turn(file)
            if remaining > 0 and (before - 1) // _BYTES_BETWEEN_CHECKPOINTS > remaining // _BYTES_BETWEEN_CHECKPOINTS:
                recorder.checkpoint(slice(1, None), self._prose(600))

    def write_messages(self, file: BinaryIO, messages: int) -> None:
        self._recorder.title(self._prose(5))
        while len(self._recorder.context) < messages:
            self._write_turn(file)

    def write_giant_message(self, file: BinaryIO, characters: int) -> None:
        self._write_turn(file)
        code = "\n".join(line for _name, lines in self._sources for line in lines)
        output = (code * (characters // len(code) + 1))[:characters]
        with self._recorder.turn(), self._recorder.step():
            self._recorder.prompt("Show all of it.")
            self._recorder.reply("", "", [Call("bash", {"command": "cat *.py"}, output)])
        for _ in range(3):
            self._write_turn(file)

    def _write_turn(self, file: BinaryIO) -> int:
        self._turn()
        rows, self._recorder.rows.appended = self._recorder.rows.appended, []
        for start in range(0, len(rows), _ROWS_IN_A_FRAME):
            frames.write_rows(file, rows[start : start + _ROWS_IN_A_FRAME], compressed=True)
        return sum(map(len, rows))

    def _turn(self) -> None:
        recorder, random = self._recorder, self._random
        steps = random.randint(2, 8)
        with recorder.turn():
            for step in range(steps):
                recorder.rows.time += random.randint(500, 20_000)
                with recorder.step():
                    if not recorder.context:
                        recorder.begin(self._prose(900), TOOL_DEFINITIONS, 1_000_000)
                    if step == 0:
                        recorder.prompt(self._prose(random.randint(5, 80)))
                        recorder.inject_time()
                    is_last = step == steps - 1
                    calls = [] if is_last else [self._call() for _ in range(random.choice((1, 1, 1, 2, 3)))]
                    reasoning = self._prose(random.randint(10, 250))
                    text = self._answer() if is_last else self._prose(random.randint(0, 20))
                    recorder.reply(reasoning, text, calls, self._stream(reasoning=reasoning, text=text))

    def _call(self) -> Call:
        workspace, draw = self._workspace, self._random.random()
        name, code = self._excerpt(250 if draw < 0.45 else 60)
        workspace.files = {name: code}
        if draw < 0.45:
            return workspace.read(name if draw > 0.02 else f"old_{name}")
        if draw < 0.65:
            return workspace.edit(name, code, self._excerpt(40)[1])
        return workspace.bash(self._prose(4), f"git show HEAD:{name}", code, int(draw > 0.95))

    def _excerpt(self, most_lines: int) -> tuple[str, str]:
        most_lines = min(most_lines, self._most_lines)
        name, lines = self._random.choice(self._sources)
        start = self._random.randrange(len(lines) - most_lines)
        return name, "\n".join(lines[start : start + self._random.randint(8, most_lines)])

    def _answer(self) -> str:
        points = "\n".join(f"- **{self._prose(2)}** {self._prose(15)}" for _ in range(3))
        return f"{self._prose(60)}\n\n{points}\n\n```python\n{self._excerpt(20)[1]}\n```"

    def _prose(self, words: int) -> str:
        if self._random.random() < 0.25:
            return "".join(self._random.choices(_CHINESE, k=words))
        return " ".join(self._random.choices(self._words, k=words))

    def _stream(self, **blocks: str) -> list[Json]:
        """The reply twice more: in deltas, and whole at the end of each block."""
        time = self._recorder.rows.time
        stream: list[Json] = []
        for index, (kind, text) in enumerate(block for block in blocks.items() if block[1]):
            deltas = [text[at : at + _DELTA_CHARACTERS] for at in range(0, len(text), _DELTA_CHARACTERS)]
            pauses = self._random.choices(range(40), k=len(deltas) - 1)
            end = {"type": "block-end", "index": index, "block": {"type": kind, "text": text}}
            stream += [
                {"type": "chunk", "time": time, "chunk": {"type": "block-start", "index": index, "blockType": kind}},
                {"type": f"{kind}-chunks", "time0": time, "index": index, "dt": pauses, "texts": deltas},
                {"type": "chunk", "time": time, "chunk": end},
            ]
        return stream
