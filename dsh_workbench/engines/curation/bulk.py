"""Picks out messages to mark all at once."""

from dataclasses import dataclass

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.curation.outline import Outline


@dataclass(frozen=True)
class Criteria:
    """A message must meet every one that is set."""

    tool: str | None = None
    source: str | None = None
    least_tokens: int = 0
    older_than_turns: int = 0
    text: str = ""

    @classmethod
    def typed(
        cls, tool: str | None, source: str | None, least_tokens: str, older_than_turns: str, text: str
    ) -> "Criteria":
        numbers = [value.strip().replace(",", "") or "0" for value in (least_tokens, older_than_turns)]
        for number in numbers:
            if not number.isdecimal() or len(number) > 12:
                raise Refusal(Code.INVALID, phrase("“{text}” is not a whole number.", text=number[:40]))
        return cls(tool, source, int(numbers[0]), int(numbers[1]), text)

    def select(self, outline: Outline) -> list[int]:
        too_recent = outline.recent_turns(self.older_than_turns)
        candidates = outline.find(self.text) if self.text else range(len(outline.nodes))
        positions = []
        for position in candidates:
            node = outline.nodes[position]
            if (
                node.turn not in too_recent
                and outline.tokens[position] >= self.least_tokens
                and self.source in (None, node.source)
                and (self.tool is None or (node.seq in outline.calls and outline.calls[node.seq]["name"] == self.tool))
            ):
                positions.append(position)
        if not positions:
            raise Refusal(Code.EMPTY, phrase("No message meets all of that."))
        return positions
