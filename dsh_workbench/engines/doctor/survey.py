"""Goes through a damaged log row by row, and works out both repairs: in place, and as a branch."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import MALFORMED, Phrase, Refusal
from dsh_workbench.engines.base.jsontext import Json, loads
from dsh_workbench.engines.doctor import problems
from dsh_workbench.engines.doctor.mending import Mender, MendScope
from dsh_workbench.engines.doctor.problems import Problem
from dsh_workbench.engines.doctor.rescue import Rescue
from dsh_workbench.engines.dsh.home import FORMAT, Log
from dsh_workbench.engines.log import frames, rules
from dsh_workbench.engines.log.legacy import is_delta
from dsh_workbench.engines.log.reader import fold_lines, read_header
from dsh_workbench.engines.log.rows import RECORD_VERSION, encode_row
from dsh_workbench.engines.log.salvage import Salvage
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.log.unknown import Unknown, cannot_follow
from dsh_workbench.engines.messages.events import UNDONE_ROW, message_of

_STRAY_ROWS = 200
"""How far back a second writer can have started."""


class _Row(NamedTuple):
    line: int
    seq: int
    speech_id: str | None
    """The id of a prompt or a reply."""


class Survey:
    def __init__(self, log: Log, scope: MendScope) -> None:
        self.log, self.rescue = log, Rescue()
        self._salvage = Salvage(log)
        self._found: defaultdict[str, list[object]] = defaultdict(list)
        self._edits: dict[int, bytes] = {}
        """New lines by their index in the file; an empty one removes it."""
        self._recent: deque[_Row] = deque(maxlen=_STRAY_ROWS)
        self._overwritten: list[_Row] = []
        """The rows whose seqs were used again, the last time that seqs went backwards."""
        self._strays: set[_Row] = set()
        self._spoken: Counter[str | None] = Counter()
        self._result_lines: dict[int, int] = {}
        self._moved_content: dict[int, list[Json]] = {}
        self._expected = 0
        lines = iter(self._salvage)
        first = next(lines, b"")
        self.header, self._has_header = _header(log, first)
        self._is_current = self.header["version"] == FORMAT
        self._mender = Mender(self.header.get("createdAt", 0), scope)
        if not self._has_header:
            self._take(0, first)
        elif self._is_current:
            self._take_header(loads(first), scope)
        for index, line in enumerate(lines, 1):
            self._take(index, line)
        self._remove_strays()
        self.needs_reframing = log.compressed and self._has_header and not frames.first_frame_is(log, first)
        self.obstacle = self._check_in_place()

    def problems(self) -> list[Problem]:
        found = [
            problems.of_rows(code, seqs) for code, seqs in self._found.items() if self._is_current or code == "bad-row"
        ]
        if self._salvage.corrupt_frames:
            found.append(problems.corrupt_frames(self._salvage.corrupt_frames))
        if self._salvage.is_torn:
            found.append(problems.torn_tail())
        if self.needs_reframing:
            found.append(problems.one_frame())
        if not self._is_current:
            return [problems.old_format(self.header["version"], None), *found]
        if self.obstacle and self.rescue.orphan_calls:  # otherwise it was a stray row that ended their step
            found.append(problems.of_rows("orphan-call", list(self.rescue.orphan_calls)))
        is_explained = any(problem.code in ("orphan-call", "missing-rows") for problem in found)
        if self.obstacle and not is_explained:
            found.append(problems.broken_structure(self.obstacle))
        return found

    @property
    def can_mend_in_place(self) -> bool:
        return self._is_current and self.obstacle is None and not self.log.in_database

    def original_lines(self) -> Iterator[bytes]:
        return iter(self._salvage)

    def mended_lines(self) -> Iterator[bytes]:
        for index, original in enumerate(self._salvage):
            line = self._edits.get(index, original)
            if line and index in self._moved_content:
                row = loads(line)
                row["data"]["message"]["content"] = self._moved_content[index]
                line = encode_row(row)
            if line:
                yield line

    def _take_header(self, header: Json, scope: MendScope) -> None:
        unknown = rules.unknown_in_header({**header, "version": FORMAT})
        self.rescue.unknown |= unknown
        if unknown and scope.unknowns:
            self._edits[0] = encode_row({key: header[key] for key in header if Unknown("header", key) not in unknown})
            self._found["bad-shape"].append("header")

    def _take(self, index: int, line: bytes) -> None:
        if not self._is_current and is_delta(line):
            return
        try:
            row = loads(line)
            if "seq0" in row and not self._is_current:
                return
            if self._is_current and not rules.is_followed(row["type"], row.get("surfaceOp"), "ignorable" in row):
                raise cannot_follow(self._expected, row["type"])
            self._follow_seq(index, row)
            codes = self._mender.mend(row)
            is_outside_turn = (
                row["type"] == "tool/result" and row["surfaceOp"] != "append" and not self.rescue.is_in_turn
            )
            if not self.rescue.take(row):
                codes.add("split-pair")
            elif is_outside_turn and row["surfaceOp"]["startSeq"] in self._result_lines:
                target = self._result_lines[row["surfaceOp"]["startSeq"]]
                self._moved_content[target] = row["data"]["message"]["content"]
                self._result_lines[row["seq"]] = target
                codes.add("result-outside-turn")
            elif row["type"] == "tool/result":
                self._result_lines[row["seq"]] = index
        except (Refusal, *MALFORMED) as error:
            if isinstance(error, Refusal) and error.code == Code.NEW_FORMAT:
                raise
            self._found["bad-row"].append(self._expected)
            self._edits[index] = b""
            return
        for code in sorted(codes):
            self._found[code].append(row["seq"])
        if codes & {"split-pair", "result-outside-turn"}:
            data = {"version": RECORD_VERSION, "row": row}
            row = {"type": UNDONE_ROW, "seq": row["seq"], "time": row["time"], "data": data, "ignorable": True}
        if codes and self._is_current:
            self._edits[index] = encode_row(row)

    def _follow_seq(self, index: int, row: Json) -> None:
        """When seqs go backwards, the earlier rows with those seqs are stray, as the later ones carry on the log."""
        if type(row.get("seq")) is not int:
            row["seq"] = self._expected
            self._found["bad-shape"].append(self._expected)
            self._edits[index] = encode_row(row)
        seq = row["seq"]
        if seq > self._expected and self._overwritten and self._overwritten[-1].seq == seq - 1:
            # The first writer goes on where it was, so it is the second one's rows that are stray.
            self._set_aside(self._overwritten[0].seq)
            self._strays.difference_update(self._overwritten)
            self._recent.extend(self._overwritten)
            self._overwritten = []
        elif seq < self._expected:
            self._overwritten = self._set_aside(seq)
        elif seq > self._expected and self._is_current:
            self._found["missing-rows"].append(f"{self._expected}–{seq - 1}")
        is_speech = row["type"] in ("user/message", "assistant/message")
        speech_id = str(message_of(row).get("id") or index) if is_speech else None
        self._recent.append(_Row(index, seq, speech_id))
        self._spoken[speech_id] += 1
        self._expected = seq + 1

    def _set_aside(self, first_seq: int) -> list[_Row]:
        rows: list[_Row] = []
        while self._recent and self._recent[-1].seq >= first_seq:
            rows.insert(0, self._recent.pop())
        self._strays.update(rows)
        return rows

    def _remove_strays(self) -> None:
        """Removes the stray rows, unless one is the only copy of a prompt or reply: then all go into a branch."""
        kept = self._spoken - Counter(row.speech_id for row in self._strays)
        if all(row.speech_id is None or row.speech_id in kept for row in self._strays):
            for row in sorted(self._strays):
                self._edits[row.line] = b""
                self._found["stray-rows"].append(row.seq)

    def _check_in_place(self) -> Phrase | None:
        """Why the mended rows still break DSH's rules, if they do."""
        if self._is_current:
            try:
                lines = self.mended_lines()
                fold_lines(Session(self.log, rules.parse_header(next(lines, b""))), lines)
            except Refusal as refusal:
                return refusal.cause
        return None


def _header(log: Log, line: bytes) -> tuple[Json, bool]:
    """As much of the header as is usable, and whether the line was a header at all."""
    with suppress(*MALFORMED):
        header = loads(line)
        if header["type"] == "session":
            kept = {key: header[key] for key in ("cwd", "agentPreset") if isinstance(header.get(key), str)}
            created = header["createdAt"] if type(header.get("createdAt")) is int else 0
            return {"id": log.id, "version": log.named_format, "createdAt": created, **kept}, True
    return {"id": log.id, "version": log.named_format, **_workspace_of_neighbour(log)}, False


def _workspace_of_neighbour(log: Log) -> Json:
    """The `cwd` of another log in the workspace's folder, as the folder's name cannot be decoded to a path."""
    for other in log.home.logs():
        if other.path.parent.parent == log.path.parent.parent:
            with suppress(Refusal, KeyError):
                return {"cwd": read_header(other).header["cwd"]}
    return {}
