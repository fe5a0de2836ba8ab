"""New rows for a log."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dsh_workbench.engines.base.jsontext import Json, dumps
from dsh_workbench.engines.messages.events import TYPE_OF_ROLE
from dsh_workbench.engines.messages.types import Message

RECORD_VERSION = 1


def encode_row(row: Mapping[str, object]) -> bytes:
    return dumps(row) + b"\n"


@dataclass
class Rows:
    """Rows to append from `next_seq` on, and rows to rewrite under their own seqs."""

    next_seq: int
    time: int
    appended: list[bytes] = field(default_factory=list)
    amended: dict[int, bytes] = field(default_factory=dict)

    def add(self, kind: str, data: Mapping[str, object], **envelope: Any) -> int:
        self.appended.append(
            encode_row({"type": kind, "seq": self.next_seq, "time": self.time, "data": data, **envelope})
        )
        self.next_seq += 1
        return self.next_seq - 1

    def add_message(self, message: Message, at: Json, **envelope: Any) -> int:
        """`at` is the rest of the row's data, such as turn and step; a user message has none."""
        data: Mapping[str, object] = message if message["role"] == "user" else {**at, "message": message}
        return self.add(TYPE_OF_ROLE[message["role"]], data, **{"surfaceOp": "append", **envelope})

    def add_record(self, kind: str, data: Json) -> int:
        """One of our own records, which DSH skips."""
        return self.add(kind, {"version": RECORD_VERSION, **data}, ignorable=True)

    def amend(self, row: Json) -> None:
        self.amended[row["seq"]] = encode_row(row)
