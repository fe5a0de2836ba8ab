"""JSON as JavaScript writes it: compact, and free to hold lone surrogates, which msgspec rejects."""

import json
from typing import Any

import msgspec

Json = dict[str, Any]


def loads(text: bytes | str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError):
        return json.loads(text)


def dumps(value: Any, indent: int | None = None) -> bytes:
    text = json.dumps(value, ensure_ascii=False, indent=indent, separators=(",", ": " if indent else ":"))
    # A lone surrogate becomes \udXXX, which is also its JSON escape.
    return text.encode("utf-8", "backslashreplace")
