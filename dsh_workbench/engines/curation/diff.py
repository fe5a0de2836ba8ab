"""A word diff that treats each Chinese character as a word."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal

Piece = tuple[Literal["same", "removed", "added"], str]

# Letters below U+0E00 belong to scripts that put spaces between words.
_WORD = re.compile(r"[^\W\u0e00-\U0010ffff]+|[ \t]+|.", re.DOTALL)
_MAX_PAIRS = 1_000_000
"""Matching is quadratic, so past this a changed stretch is shown as removed and added whole."""


def word_diff(old: str, new: str) -> list[Piece]:
    """Joining all but the added pieces gives `old`; all but the removed, `new`."""
    pieces: list[Piece] = []
    for same, before, after in _stretches(old.splitlines(keepends=True), new.splitlines(keepends=True)):
        words = [(same, before, after)] if same else _stretches(_WORD.findall(before), _WORD.findall(after))
        for unchanged, removed, added in words:
            if unchanged:
                pieces.append(("same", added))
            else:
                pieces += [("removed", removed), ("added", added)]
    return _joined([piece for piece in pieces if piece[1]])


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Changes with only a space between them read better as one."""
    result: list[Piece] = []
    removed = added = ""
    for index, (kind, text) in enumerate([*pieces, ("same", "")]):
        if kind == "removed":
            removed += text
        elif kind == "added":
            added += text
        elif text == " " and (removed or added) and index < len(pieces) - 1:
            removed += text
            added += text
        else:
            result += [("removed", removed), ("added", added), ("same", text)]
            removed = added = ""
    return [piece for piece in result if piece[1]]


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    differences = (index for index, (before, after) in enumerate(zip(old, new, strict=False)) if before != after)
    return next(differences, min(len(old), len(new)))


def _stretches(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[bool, str, str]]:
    """Each stretch: whether it is unchanged, its old text and its new text."""
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    opening = "".join(old[:head])
    yield True, opening, opening
    if len(before) * len(after) > _MAX_PAIRS:
        yield False, "".join(before), "".join(after)
    else:
        matcher = SequenceMatcher(None, before, after, autojunk=False)
        for tag, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
            yield tag == "equal", "".join(before[old_start:old_stop]), "".join(after[new_start:new_stop])
    ending = "".join(old[len(old) - tail :])
    yield True, ending, ending
