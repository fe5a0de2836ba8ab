"""Finds a text in every message that a home's sessions have ever held, in the context or not."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import MALFORMED, Phrase, Refusal, phrase
from dsh_workbench.engines.base.jsontext import dumps, loads
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.parallel import for_each_log
from dsh_workbench.engines.log.salvage import Salvage
from dsh_workbench.engines.messages.describe import block_text, call_input, search_pattern
from dsh_workbench.engines.messages.events import ROLE_OF_TYPE, message_of

HITS_A_SESSION = 200
_AROUND = 60
_EXCERPT = 2000


class Hit(NamedTuple):
    seq: int
    role: str
    text: str
    """The match, with a few words either side."""
    excerpt: str


class Found(NamedTuple):
    log: Log
    hits: list[Hit]
    remark: Phrase | None
    """Why the log was not searched to its end."""


def search_logs(
    logs: Sequence[Log], query: str, limit: int = HITS_A_SESSION, progress: frames.Progress | None = None
) -> Iterator[Found]:
    if not query.strip():
        raise Refusal(Code.INVALID, phrase("There is nothing to search for."), phrase("Type some text."))
    return for_each_log(partial(_search, query, limit, progress), logs)


def _search(query: str, limit: int, progress: frames.Progress | None, log: Log) -> Found:
    remark, hits = None, []
    try:
        hits = list(islice(_hits(query, frames.read_lines(log, progress, ahead=True)), limit + 1))
    except Refusal as refusal:
        remark = refusal.cause
        if refusal.code == Code.DAMAGED:
            with suppress(Refusal, OSError):
                hits = list(islice(_hits(query, Salvage(log)), limit + 1))
    if len(hits) > limit:
        remark = phrase("Only the first {n} matches are listed.", n=limit)
    return Found(log, hits[:limit], remark)


def _hits(query: str, lines: Iterable[bytes]) -> Iterator[Hit]:
    pattern = search_pattern(query)
    for line in filter(_quick_test(query), lines):
        with suppress(*MALFORMED):
            row = loads(line)
            if row["type"] not in ROLE_OF_TYPE:
                continue
            text = _text_of(message_of(row)["content"])
            if match := pattern.search(text):
                start, end = match.span()
                snippet = _lead_in(text, start) + text[start : end + _AROUND]
                excerpt = text[max(start - _EXCERPT // 4, 0) : end + _EXCERPT]
                yield Hit(int(row["seq"]), ROLE_OF_TYPE[row["type"]], snippet, excerpt)


def _lead_in(text: str, start: int) -> str:
    """What comes just before `start`, from the beginning of a word if there is one."""
    first = start - _AROUND // 2
    if first <= 0:
        return text[:start]
    space = re.search(r"\s", text[first - 1 : start])
    if space:
        first += space.end() - 1
    return "…" + text[first:start]


def _quick_test(query: str) -> Callable[[bytes], bool]:
    """Rules nearly every row out unparsed. `bytes.lower` folds only ASCII, so other cased letters are left out."""
    foldable = "".join(char if char.isascii() or char.lower() == char.upper() else "\0" for char in query)
    # The longest stretch of the query in which JSON escapes no ASCII character.
    part = max(re.split(r'[\x00-\x1f"\\/]', foldable), key=len).lower()
    needle = dumps(part)[1:-1]
    has_letters = part != part.upper()
    if part.isascii():
        if has_letters:
            return lambda line: needle in line.lower()
        return lambda line: needle in line
    # Some writers escape what is not ASCII, and a call's arguments are then escaped once more.
    first_wide = next(char for char in part if not char.isascii())
    escape = json.dumps(first_wide)[1:7].encode()

    def may_match(line: bytes) -> bool:
        if needle in (line.lower() if has_letters else line):
            return True
        return b"\\u" in line and escape in line.lower()

    return may_match


def _text_of(content: Any) -> str:
    return "\n".join(map(_words_of, content))


def _words_of(block: Any) -> str:
    """Search also reads damaged and older logs, so the block is unchecked."""
    if block["type"] == "tool-result":  # older formats wrap a result's blocks in one more
        return _text_of(block["content"])
    if block["type"] == "tool-call" and (arguments := call_input(block)):  # as typed, not as JSON escapes them
        lines = [block["name"]]
        for name, value in arguments.items():
            text = value if isinstance(value, str) else dumps(value).decode()
            lines.append(f"{name}: {text}")
        return "\n".join(lines)
    return block_text(block)
