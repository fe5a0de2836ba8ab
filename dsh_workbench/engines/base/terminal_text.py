"""Makes log text safe to put on a terminal: control characters are shown, never obeyed."""

import re
from itertools import count

# C0 and C1 controls but tab and newline, line separators, direction overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PRIVATE_USE = 0xE000


def _picture(character: str) -> str:
    code = ord(character)
    if code < 0x20:
        return chr(0x2400 + code)
    return {0x7F: "␡", 0x2028: "␤", 0x2029: "¶"}.get(code, "�")


def visible(text: str) -> str:
    return _UNSAFE.sub(lambda match: _picture(match[0]), text)


class Editable:
    """A text with a stand-in for each unsafe character, so that an editor neither obeys nor loses any."""

    def __init__(self, text: str) -> None:
        taken = set(text)
        spare = (chr(code) for code in count(_PRIVATE_USE) if chr(code) not in taken)
        self._originals: dict[int, str] = {}
        for character in sorted(set(_UNSAFE.findall(text))):
            picture = _picture(character)
            is_free = picture not in taken and ord(picture) not in self._originals
            self._originals[ord(picture if is_free else next(spare))] = character
        self.text = text.translate({ord(original): stand_in for stand_in, original in self._originals.items()})

    def restore(self, edited: str) -> str:
        return edited.translate(self._originals)
