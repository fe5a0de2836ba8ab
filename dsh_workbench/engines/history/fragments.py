"""Cuts delimited fragments, such as status panels, out of a text."""

import re
from collections.abc import Iterator, Sequence

from dsh_workbench.engines.base.markdown import open_fence_after
from dsh_workbench.engines.history.policy import Fragment


def cut_fragments(text: str, fragments: Sequence[Fragment]) -> tuple[str, list[str]]:
    """The text without the fragments and their delimiters, and a reason code for each rule that was skipped."""
    ranges: list[tuple[int, int]] = []
    problems = []
    for fragment in fragments:
        if fragment.start in text or fragment.end in text:
            found = _pair(_delimiters(text, fragment))
            if isinstance(found, str):
                problems.append(found)
            else:
                ranges += found
    kept, at = [], 0
    for start, stop in sorted(ranges):
        kept.append(text[at:start])
        at = max(at, stop)
    return "".join([*kept, text[at:]]), problems


def _pair(delimiters: Iterator[tuple[bool, int, int]]) -> list[tuple[int, int]] | str:
    """The range of each fragment, or a reason code if the delimiters do not pair up."""
    ranges = []
    opened_at = None
    for opens, start, stop in delimiters:
        if opens and opened_at is None:
            opened_at = start
        elif not opens and opened_at is not None:
            ranges.append((opened_at, stop))
            opened_at = None
        else:
            return "AMBIGUOUS_FRAGMENT"
    return ranges if opened_at is None else "UNCLOSED_FRAGMENT"


def _delimiters(text: str, fragment: Fragment) -> Iterator[tuple[bool, int, int]]:
    """For each delimiter, whether it opens a fragment, and its start and end."""
    if fragment.mode == "literal":
        longest_first = sorted((fragment.start, fragment.end), key=len, reverse=True)
        for match in re.finditer("|".join(map(re.escape, longest_first)), text):
            yield match[0] == fragment.start, *match.span()
        return
    open_fence = ""
    for match in re.finditer(r"[^\n]*\n?", text):
        line = match[0].rstrip("\r\n")
        if not open_fence and line in (fragment.start, fragment.end):
            yield line == fragment.start, *match.span()
        else:
            open_fence = open_fence_after(line, open_fence)
