"""Notices a promise that the character made in words but did not put on its list."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dsh_workbench.engines.interlude.clock import MINUTE
from dsh_workbench.engines.interlude.config import Proactive
from dsh_workbench.engines.interlude.state import Intent, State
from dsh_workbench.engines.interlude.todos import MAX_MINUTES_AHEAD, add_todo

_DIGITS = {**{digit: value for value, digit in enumerate("零一二三四五六七八九")}, "两": 2}
_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_NUMBERS = {
    **{word: value for value, word in enumerate([*_ONES.split(), "eighteen", "nineteen"], 1)},
    **{word: 10 * value for value, word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty"], 2)},
    "seventy": 70,
    "eighty": 80,
    "ninety": 90,
    "a": 1,
    "an": 1,
}
_PHRASES = {"半": 0.5, "half an": 0.5, "half a": 0.5, "a couple of": 2, "a few": 3}
_UNIT_MINUTES = {"分": 1, "小": 60, "钟": 60, "天": 1440, "m": 1, "h": 60, "d": 1440}
_NUMERAL = "一二两三四五六七八九十"
_CHINESE_COUNT = rf"(?<![\d.百零{_NUMERAL}])(\d{{1,5}}(?:\.\d+)?|[{_NUMERAL}]{{1,3}}|半)\s*个?(半)?(分钟|小时|钟头|天)"
_COUNTED = (
    re.compile(rf"{_CHINESE_COUNT}[之以]?后"),
    re.compile(rf"[过等]我?{_CHINESE_COUNT}"),
    re.compile(
        r"\b(?:in|give me) (?:about |around )?(half an?|a couple of|a few|\d{1,5}(?:\.\d+)?|[a-z]+(?:[- ][a-z]+)??) ?"
        r"(?=[a-z]+( and a half)?)(min(?:ute)?|h(?:ou)?r|day)s?\b"
    ),
)
_VAGUE = re.compile(r"晚点|晚些|稍后|回头|待会|等会|等下|一会儿?再|过会|\blater\b|\bin a (?:bit|while)\b")
_TOMORROW = re.compile(r"明天|明早|明晚|明儿|\btomorrow\b")
_CONTACT = re.compile(
    r"联系|找你|叫你|喊你|提醒|告诉你|跟你说|回你|电话|消息|发给你|聊"
    r"|\b(?:call|ring|text|message|remind|ping|write(?: to)?|wake|tell|talk to|get back to|let) you\b"
    r"|(?:^|['’]ll |will |let['’]s )(?:call|text|write|talk|check in|be back)\b(?! (?:me|her|him|them|your?|the|to)\b)"
)
_FIRST_PERSON = re.compile(
    r"我|\b(?:i['’]ll|i will|i['’]m going to|i['’]m gonna|i am going to|we['’]ll|let me|give me)\b"
)
_PAST = re.compile(
    r"刚才|刚刚|昨|前天|那天|那次|上次|当时|之前|\b(?:yesterday|earlier|ago|was|were|had|did|said|told)\b"
)
_REFUSAL = re.compile(r"[不没别](?:会|能|想|再|法|用)|\b(?:won['’]t|can['’]t|cannot|will not|don['’]t|never)\b")
_NOT_THEIR_OWN = re.compile(
    r"^\W*(?:[你他她][^我]|记得|请)|觉得|听说|希望|以为|[吗么呢]？?$|\?$"
    r"|^\W*(?:(?:but|and|so) )?(?:you|he|she|they|it|the|my|your)\b(?!.*\bi(?:['’]ll| will))"
)
"""A clause about someone else's doing, or an opinion, or a question."""
_CLAUSE_BREAK = re.compile(r"[，,；;—]")
_SENTENCE = re.compile(r"[^\n。！？!?]+?(?:[\n。！？!?]|\.\s|$)")


class Commitment(NamedTuple):
    minutes: int
    phrase: str
    sentence: str


def find_commitment(text: str, settings: Proactive) -> Commitment | None:
    """The most exact promise in `text`: a counted time first, then a vague one such as "later", then "tomorrow"."""
    sentences = [sentence.strip() for sentence in _SENTENCE.findall(text[:20_000])]
    ranked = [pair for sentence in sentences for pair in _in_sentence(sentence, settings)]
    if not ranked:
        return None
    _rank, commitment = min(ranked, key=lambda pair: pair[0])
    return commitment


def record_commitment(state: State, commitment: Commitment, now: int, prefix: str) -> Intent | None:
    """Adds the promise as a to-do. None if the list already has it."""
    summary = prefix + commitment.sentence[:60]
    due_at = now + commitment.minutes * MINUTE
    fingerprint = f"promise:{commitment.minutes}:{summary}"
    seen = state.commitment_fingerprints or []
    for intent in state.intents:
        if intent.status not in ("pending", "delivering"):
            continue
        if intent.summary == summary or (intent.kind == "promise" and abs(intent.due_at - due_at) <= 2 * MINUTE):
            return None
    if any(old.get("fingerprint") == fingerprint and now - old.get("at", 0) < 30 * MINUTE for old in seen):
        return None
    state.commitment_fingerprints = [*seen, {"fingerprint": fingerprint, "at": now}][-20:]
    intent = add_todo(state, now, summary, due_at, "promise")
    intent.auto, intent.source_phrase = "commitment-backstop", commitment.phrase
    return intent


def _in_sentence(sentence: str, settings: Proactive) -> Iterator[tuple[int, Commitment]]:
    """Each promise with its rank; the lowest is the most exact."""
    lowered = sentence.lower()
    makes_contact = _CONTACT.search(lowered)
    if not (makes_contact or _FIRST_PERSON.search(lowered)):
        return

    def is_promise(match: re.Match[str], reach: int) -> bool:
        """False if the time is past, refused or someone else's. In Chinese, "past" looks `reach` characters back."""
        lead = _CLAUSE_BREAK.split(lowered[: match.start()])[-1]
        clause = lead + _CLAUSE_BREAK.split(lowered[match.start() :])[0]
        before = lead if match[0].isascii() else lowered[max(match.start() - reach, 0) : match.start()]
        return not (_PAST.search(before) or _REFUSAL.search(clause) or _NOT_THEIR_OWN.search(clause))

    for pattern in _COUNTED:
        for match in pattern.finditer(lowered):
            count = _number(match[1])
            if count and is_promise(match, 12):
                half = 0.5 if match[2] else 0
                minutes = round((count + half) * _UNIT_MINUTES[match[3][0]])
                yield 0, Commitment(max(1, min(minutes, MAX_MINUTES_AHEAD)), match[0], sentence)
    vague = _VAGUE.search(lowered) if makes_contact else None
    if vague and is_promise(vague, 6):
        yield 1, Commitment(settings.vague_commitment_minutes, vague[0], sentence)
    tomorrow = _TOMORROW.search(lowered)
    if tomorrow and is_promise(tomorrow, 6):
        yield 2, Commitment(settings.tomorrow_commitment_minutes, tomorrow[0], sentence)


def _number(text: str) -> float:
    if text[0].isdecimal() or text in _PHRASES:
        return _PHRASES.get(text) or float(text)
    if text.isascii():
        words = re.split("[- ]", text)
        return sum(_NUMBERS[word] for word in words) if _NUMBERS.keys() >= set(words) else 0
    tens, has_ten, ones = text.partition("十")
    return 10 * _DIGITS.get(tens, 1) + _DIGITS.get(ones, 0) if has_ten else _DIGITS.get(text[-1], 0)
