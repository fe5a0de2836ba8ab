"""What the character may say aloud, and the messages that it is cut into."""

import re
from collections.abc import Iterator
from math import ceil

from dsh_workbench.engines.interlude.config import Chunking

_NARRATION = r"（[^（）]*）|\([^()]*\)|【[^【】]*】|\[[^\[\]]*\]|\*[^*\n]+\*"
_QUOTED = r"“([^“”]*)”|\"([^\"]*)\"|「([^「」]*)」|『([^『』]*)』"
_QUOTED_LINE = re.compile(rf"(?:(?:{_NARRATION})\s*)*(?:{_QUOTED})")
_SENTENCE = re.compile(r"[^。…？！?!]*[。…？！?!]+[”」』’\"')）]*|[^。…？！?!]+")
_TO_LAST_CLAUSE_END = re.compile(r".*(?:[，、；：）)】」』 ]|(?<!\d)[,;:]|[,;:](?=\D))")

_CERTAIN = re.compile(
    r"interlude_|<幕间>|<interlude>|待办(?:事项|项|提醒|列表|到期)|提示词|系统(?:提示|消息|通知)|工具调用|自动推进"
    r"|\b(?:system prompt|tool call|wake-up notice|(?:this|the|due) to-?do\b(?! list)|auto-advance)"
    r"|(?:不需要|没必要|没有必要|无需|不必)再?(?:给[他她])?(?:发送?消息|发送|发言|说话|开口)"
    r"|\b(?:no need|unnecessary|not necessary) to (?:send (?:any|a (?:message|reply)|another)|speak|message)"
    r"|\A\W*(?:(?:好的?|嗯+|首先|现在|看来|ok(?:ay)?|so|hmm+|alright|well|first|now|since)\W*)*"
    r"(?:用户(?!体验|界面|名|手册)|(?:the )?user\b(?! (?:manual|interface|guide|experience|name)))"
)
_SILENCE = re.compile(
    r"不(?:说了|发了|回了|发消息|打扰)|保持(?:沉默|安静)|(?:不需要|没必要|没有必要|无需|不必)再?(?:给[他她])?回复"
    r"|\b(?:i|i['’]ll|will|should|better|to|just) (?:stay|keep|remain) (?:silent|quiet)|\b(?:say|send) nothing"
    r"|\b(?:no need|unnecessary|not necessary) to (?:reply|respond)|\bno (?:reply|response|message) (?:is )?needed"
)
_ADDRESSED = re.compile(r"你|您|晚安|\b(?:your?|good ?night)\b")
_OWN_ERRAND = re.compile(
    r"\b(?:reply|respond) to (?:my|our|the|an?|some|a few) (?:work )?"
    r"(?:boss|manager|landlord|landlady|teacher|professor|client|customer|colleague|e-?mail|letter)s?\b"
    r"|回复(?:一下)?(?:我的?)?(?:老板|领导|房东|老师|导师|客户|同事|邮件)"
)
"""Answering someone in the character's own life is no sign of deliberating."""
_DELIBERATING = [
    re.compile(cue)
    for cue in (
        r"我应该|该不该|要不要[回发]|\bi should\b|\bshould i\b",
        r"回复|回应|\b(?:reply|respond|response)\b",
        r"语气|口吻|\btone\b",
        r"角色|人设|\b(?:in character|persona)\b",
        r"对方|[他她](?:可能|大概|应该|还没)|\b(?:he|she|they) (?:might|probably|hasn['’]t|haven['’]t)\b",
        r"让我想想|考虑到|\b(?:let me think|considering)\b",
    )
]


def quoted_lines(prose: str) -> str:
    """For the loose policy: lines that are one quotation, perhaps after some bracketed narration."""
    matches = (_QUOTED_LINE.fullmatch(line.strip()) for line in prose.splitlines())
    return "\n".join("".join(filter(None, match.groups())) for match in matches if match)


def is_self_talk(text: str) -> bool:
    """Whether it is the model thinking about speaking, rather than the character speaking."""
    lowered = text.strip().lower()
    cues = sum(bool(cue.search(_OWN_ERRAND.sub("", lowered))) for cue in _DELIBERATING)
    only_narration = not re.sub(_NARRATION, "", lowered).strip()
    return bool(
        _CERTAIN.search(lowered)
        or (_SILENCE.search(lowered) and not _ADDRESSED.search(lowered))
        or (only_narration and (len(lowered) >= 20 or "\n" in lowered))
        or cues >= (2 if len(lowered) >= 40 else 3)
    )


def chunks(text: str, settings: Chunking) -> list[str]:
    lines = _spoken_lines(text)
    if not settings.enabled:
        return ["\n".join(lines)] if lines else []
    pieces = [piece for line in lines for piece in _pieces(line, settings.max_chars)]
    size = ceil(len(pieces) / settings.max_messages) or 1
    return ["".join(pieces[start : start + size]).strip() for start in range(0, len(pieces), size)]


def _pieces(line: str, limit: int) -> list[str]:
    """Cuts a line into pieces. Each keeps the space that followed it, so joining them neither loses nor adds one."""
    pieces: list[str] = []
    for sentence in _SENTENCE.findall(line):
        leading_space = " " if sentence.startswith(" ") else ""
        for piece in (leading_space, *_fitted(sentence.lstrip(), limit)):
            if piece.strip():
                pieces.append(piece)
            elif pieces:
                pieces[-1] += piece
    if line[-1] not in "。…？！，、；：":
        pieces[-1] += " "
    return pieces


def _spoken_lines(text: str) -> list[str]:
    text = re.sub(r"```.*?(?:```|\Z)", "", text, flags=re.DOTALL)
    text = re.sub(r"\[([^\[\]\n]*)\]\([^()\n]*\)", r"\1", text)
    text = re.sub(r"\*\*|__|~~|`|^ *(?:#{1,6}|>|[-+*]) +", "", text, flags=re.MULTILINE)
    lines = (" ".join(line.split()) for line in re.sub(_NARRATION, "", text).splitlines())
    unquoted = (_unquoted(line).strip() for line in lines)
    return [line for line in unquoted if line]


def _unquoted(line: str) -> str:
    match = re.fullmatch(_QUOTED, line)
    return "".join(filter(None, match.groups())) if match else line


def _fitted(sentence: str, limit: int) -> Iterator[str]:
    start = 0
    while start < len(sentence):
        # The limit counts UTF-16 units; decoding drops half a pair, so that none is split.
        units = sentence[start : start + limit].encode("utf-16-le", "surrogatepass")[: 2 * limit]
        stop = start + max(len(units.decode("utf-16-le", "ignore")), 1)
        if stop < len(sentence) and (clause := _TO_LAST_CLAUSE_END.match(sentence, start, stop)):
            stop = clause.end()
        yield sentence[start:stop]
        start = stop
