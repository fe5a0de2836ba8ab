"""JSON as JavaScript writes it: compact, and free to hold lone surrogates, which msgspec rejects."""

import json
from functools import cache
from typing import Any

import msgspec

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase

Json = dict[str, Any]


def loads(text: bytes | str) -> Any:
    try:
        try:
            return msgspec.json.decode(text)
        except (msgspec.DecodeError, UnicodeError):
            return json.loads(text)
    except MemoryError:
        raise out_of_memory() from None


def out_of_memory() -> Refusal:
    """JSON can take thirty times its size once parsed."""
    return Refusal(
        Code.TOO_LARGE,
        phrase("There is not enough memory to read it."),
        phrase("Close other programs, and check that the file is what its name says."),
    )


def dumps(value: Any, indent: int | None = None) -> bytes:
    text = _encoder(indent).encode(value)
    # A lone surrogate becomes \udXXX, which is also its JSON escape.
    return text.encode("utf-8", "backslashreplace")


@cache
def _encoder(indent: int | None) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=False, indent=indent, separators=(",", ": " if indent else ":"))
