"""Finds a text in every message that a home's sessions have ever held, in the context or not."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from dsh_workbench.engines.describe import block_text, search_pattern
from dsh_workbench.engines.jsontext import dumps, loads
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.events import ROLE_OF_TYPE, message_of
from dsh_workbench.engines.log.home import Log
from dsh_workbench.engines.log.session import MALFORMED
from dsh_workbench.engines.parallel import for_each_log
from dsh_workbench.engines.refusal import Phrase, Refusal, say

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
        raise Refusal("invalid", say("There is nothing to search for."), say("Type some text."))
    return for_each_log(partial(_search, query, limit, progress), logs)


def _search(query: str, limit: int, progress: frames.Progress | None, log: Log) -> Found:
    may_match, pattern = _quick_test(query), search_pattern(query)
    hits: list[Hit] = []
    try:
        for line in filter(may_match, frames.read_lines(log, progress, ahead=True)):
            with suppress(*MALFORMED):
                row = loads(line)
                if row["type"] in ROLE_OF_TYPE and (
                    match := pattern.search(text := _text_of(message_of(row)["content"]))
                ):
                    if len(hits) == limit:
                        return Found(log, hits, say("Only the first {n} matches are listed.", n=limit))
                    start, end = match.span()
                    snippet = text[max(start - _AROUND // 2, 0) : end + _AROUND]
                    excerpt = text[max(start - _EXCERPT // 4, 0) : end + _EXCERPT]
                    hits.append(Hit(int(row["seq"]), ROLE_OF_TYPE[row["type"]], snippet, excerpt))
    except Refusal as refusal:
        return Found(log, hits, refusal.cause)
    return Found(log, hits, None)


def _quick_test(query: str) -> Callable[[bytes], bool]:
    """Rules nearly every row out unparsed. `bytes.lower` folds only ASCII, so other cased letters are left out."""
    foldable = "".join(c if c.isascii() or c.lower() == c.upper() else "\0" for c in query)
    part = max(re.split(r'[\x00-\x1f"\\/]', foldable), key=len).lower()
    plain, escaped = dumps(part)[1:-1], json.dumps(part)[1:-1].encode()
    if part == part.upper():
        return lambda line: plain in line or (escaped != plain and b"\\u" in line and escaped in line.lower())
    return lambda line: plain in (lowered := line.lower()) or (escaped != plain and escaped in lowered)


def _text_of(content: Any) -> str:
    """Older formats wrap a result's blocks in one more."""
    return "\n".join(
        _text_of(block["content"]) if block["type"] == "tool-result" else block_text(block) for block in content
    )
