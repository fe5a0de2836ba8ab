"""Decides which world-book entries are in the request, and says why."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import ahocorasick

from dsh_workbench.engines.base.errors import Phrase, phrase
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.tavern.attached import Attached
from dsh_workbench.engines.tavern.resources import Entry

_PATTERN = re.compile(r"/(.+)/([gimsuy]*)", re.DOTALL)
_NAME = re.compile(r"\{\{(char|user)\}\}", re.IGNORECASE)
_PATTERN_SECONDS = 0.02
_ROUNDS = 3
_OFF, _CONSTANT, _KEYLESS = phrase("switched off"), phrase("constant"), phrase("it has no key")


class Verdict(NamedTuple):
    entry: Entry
    is_in: bool
    reason: Phrase


def activate(attached: Attached, conversation: Sequence[ContextMessage], chance: Callable[[], float]) -> list[Verdict]:
    """A verdict for each entry of the attached books, by ascending `order`."""
    index = _index(attached)
    scan = _Scan(index, _recent_texts(conversation, index.depth))
    rolls = [chance() * 100 if entry.percent < 100 else 0 for entry, _recurses in index.entries]
    verdicts = [scan.judge(entry, roll) for (entry, _recurses), roll in zip(index.entries, rolls, strict=True)]
    scanned: set[int] = set()  # the entries of recursive books whose content has joined the scan
    for _round in range(_ROUNDS):
        new = [
            at for at, verdict in enumerate(verdicts) if verdict.is_in and index.entries[at][1] and at not in scanned
        ]
        if not new:
            break
        scanned.update(new)
        for at in new:
            scan.add(verdicts[at].entry.content, -1)
        for at, verdict in enumerate(verdicts):
            if not verdict.is_in:
                verdicts[at] = scan.judge(verdict.entry, rolls[at])
    return verdicts


def _recent_texts(conversation: Sequence[ContextMessage], count: int) -> list[str]:
    """Newest first, from the person's last message back: a turn's later steps must not move the window."""
    texts: list[str] = []
    for node in reversed(conversation):
        if len(texts) == count:
            break
        if node.is_prompt or (texts and node.role == "assistant" and node.text):
            texts.append(node.text)
    return texts


class _Index:
    """Finds every plain key in one pass over a text, however many there are."""

    def __init__(self, attached: Attached) -> None:
        entries = ((entry, book.is_recursive) for book in attached.all_books for entry in book.entries)
        self.entries = sorted(entries, key=lambda pair: pair[0].order)
        self.depth = max((entry.scan_depth for entry, _recurses in self.entries), default=0)
        keys = {key for entry, _recurses in self.entries for key in (*entry.keys, *entry.secondary_keys)}
        self.patterns = {key for key in keys if key[:1] == "/" and _PATTERN.fullmatch(key)}
        self.with_names = {key: _NAME.sub(lambda name: attached.names[name[1].lower()], key) for key in keys}
        self.lowered = {key: self.with_names[key].lower() for key in keys - self.patterns}
        self._automaton = ahocorasick.Automaton()
        for lowered in self.lowered.values():
            self._automaton.add_word(lowered, lowered)
        self._automaton.make_automaton()

    def keys_in(self, text: str) -> set[str]:
        return {key for _end, key in self._automaton.iter(text.lower())} if len(self._automaton) else set()


_index = lru_cache(maxsize=4)(_Index)


class _Scan:
    def __init__(self, index: _Index, texts: Iterable[str]) -> None:
        self._index = index
        self._texts: list[tuple[int, str]] = []
        self._texts_by_key: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        for age, text in enumerate(texts):
            self.add(text, age)

    def add(self, text: str, age: int) -> None:
        """`age` counts messages back; an entry's own content has -1, which every depth reaches."""
        self._texts.append((age, text))
        for key in self._index.keys_in(text):
            self._texts_by_key[key].append((age, text))

    def judge(self, entry: Entry, roll: float) -> Verdict:
        try:
            is_in, reason = self._by_keys(entry)
        except _BadPattern as bad:
            is_in, reason = False, phrase("its pattern {key} is invalid or too slow", key=str(bad))
        if is_in and roll >= entry.percent:
            is_in, reason = False, phrase("its chance of {n}% did not come up", n=round(entry.percent))
        return Verdict(entry, is_in, reason)

    def _by_keys(self, entry: Entry) -> tuple[bool, Phrase]:
        if not entry.enabled:
            return False, _OFF
        if entry.is_constant:
            return True, _CONSTANT
        for key in entry.keys:
            if self._has(key, entry):
                break
        else:
            return False, _no_key(entry.scan_depth) if entry.keys else _KEYLESS
        found = [other for other in entry.secondary_keys if self._has(other, entry)]
        has_all = len(found) == len(entry.secondary_keys)
        agrees = {"any": bool(found), "all": has_all, "none": not found, "not-all": not has_all}
        if not entry.secondary_keys or agrees[entry.logic]:
            return True, phrase("found “{key}”", key="”, “".join([key, *found]))
        if entry.logic in ("any", "all"):
            absent = ", ".join(other for other in entry.secondary_keys if other not in found)
            return False, phrase("found “{key}”, but not {others}", key=key, others=absent)
        return False, phrase("found “{key}”, but also {others}", key=key, others=", ".join(found))

    def _has(self, key: str, entry: Entry) -> bool:
        if key in self._index.patterns:
            return _matches(key, "\n".join(text for age, text in reversed(self._texts) if age < entry.scan_depth))
        with_key = self._texts_by_key.get(self._index.lowered[key])
        if not with_key:
            return False
        texts = (text for age, text in with_key if age < entry.scan_depth)
        word = self._index.with_names[key]
        if entry.wants_whole_words:
            flags = re.ASCII if entry.is_case_sensitive else re.ASCII | re.IGNORECASE
            pattern = _whole_word(word)
            return any(re.search(pattern, text, flags) for text in texts)
        return any(not entry.is_case_sensitive or word in text for text in texts)


def _whole_word(word: str) -> str:
    """A pattern that needs a word boundary only at an ASCII end, as Chinese has no spaces between words."""
    before = r"(?<!\w)" if re.match(r"\w", word[0], re.ASCII) else ""
    after = r"(?!\w)" if re.match(r"\w", word[-1], re.ASCII) else ""
    return before + re.escape(word) + after


@lru_cache
def _no_key(depth: int) -> Phrase:
    return phrase("no key in the last {n} messages", n=depth)


class _BadPattern(Exception):
    pass


def _matches(key: str, text: str) -> bool:
    import regex  # unlike `re`, it has a timeout; 7 ms to import, and few books have patterns

    body, _slash, letters = key[1:].rpartition("/")
    flags = sum(flag for letter, flag in (("i", regex.I), ("m", regex.M), ("s", regex.S)) if letter in letters)
    try:
        if re.search(r"\{[\d,]*\d{4}", body):  # compiling unrolls a counted repeat
            raise _BadPattern(key)
        return regex.search(body, text, flags, timeout=_PATTERN_SECONDS) is not None
    except (regex.error, TimeoutError, RecursionError) as error:
        raise _BadPattern(key) from error


def verdicts_in(notes: Mapping[str, Sequence[Any]]) -> Sequence[Verdict]:
    """The world books' verdicts, from an assembly's notes."""
    return notes.get("worldbook", ())
