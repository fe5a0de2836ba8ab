"""Charts of a context: what it is made of, and how it grew."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

from textual.content import Content
from textual.reactive import reactive
from textual.widget import Widget

from dsh_workbench.engines.log.timeline import Usage
from dsh_workbench.ui.format import count
from dsh_workbench.ui.i18n import _
from dsh_workbench.ui.themes import FAINT, MUTED

# Each share has its own texture too, for terminals without colour.
_SHARES = list(zip("█▓▒░▚▤", ("$primary", "$secondary", "$accent", "$warning", "$success", "$error"), strict=True))
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_AXIS = 7


def _legend(entries: Sequence[Content], width: int) -> Content:
    """As many whole entries as fit."""
    for kept in range(len(entries), 0, -1):
        line = Content("  ").join(entries[:kept]) + (" …" if kept < len(entries) else "")
        if line.cell_length <= width:
            return line
    return Content()


class ShareBar(Widget):
    DEFAULT_CSS = "ShareBar { height: 2; padding: 0 1; }"

    shares: reactive[Counter[str]] = reactive(Counter[str])
    label = reactive("")

    def __init__(self, name_of: Callable[[str], str]) -> None:
        super().__init__()
        self._name_of = name_of

    def show(self, label: str, shares: Counter[str]) -> None:
        self.label, self.shares = label, shares
        self.display = bool(shares)

    def render(self) -> Content:
        total, width = self.shares.total() or 1, self.size.width
        bar = []
        legend = [Content.styled(self.label, "bold")]
        reached = drawn = 0
        for (name, tokens), (texture, colour) in zip(self.shares.most_common(), _SHARES, strict=False):
            reached += tokens
            cells = round(reached / total * width) - drawn
            drawn += cells
            bar.append((texture * cells, colour))
            share = f"{tokens / total:.0%}"
            if share != "0%":
                legend.append(Content.assemble((texture, colour), f" {self._name_of(name)} ", (share, MUTED)))
        return Content.assemble(_legend(legend, width), "\n", *bar, ("·" * (width - drawn), FAINT))


class GrowthChart(Widget):
    """The size of each request, its cached part in another colour, and under it a mark at each compaction."""

    DEFAULT_CSS = "GrowthChart { height: 1fr; max-height: 14; min-height: 6; padding: 0 1; margin-top: 1; }"

    usages: reactive[Sequence[Usage]] = reactive(tuple, always_update=True)  # too long to compare at each key
    compacted_turns: reactive[set[int]] = reactive(set)
    chosen_turn = reactive(0)

    def show(self, usages: Sequence[Usage], compacted_turns: set[int], chosen_turn: int) -> None:
        self.usages, self.compacted_turns, self.chosen_turn = usages, compacted_turns, chosen_turn
        self.display = bool(usages)

    def render(self) -> Content:
        usages, width, height = self.usages, self.size.width - _AXIS, self.size.height - 2
        if not usages or width < 1 or height < 1:
            return Content()
        starts = [column * len(usages) // width for column in range(width + 1)]
        columns = [usages[start : max(stop, start + 1)] for start, stop in pairwise(starts)]
        peaks = [max(column, key=lambda usage: usage.total) for column in columns]
        top = max(peak.total for peak in peaks) or 1
        axis_labels = {0: "0", height - 1: count(top)}
        lines = []
        for level in reversed(range(height)):
            label = axis_labels.get(level, "")
            cells = [
                (
                    _EIGHTHS[max(0, min(round((peak.total / top * height - level) * 8), 8))],
                    "$primary" if peak.cached / top * height > level + 0.5 else "$warning",
                )
                for peak in peaks
            ]
            lines.append(Content.assemble((f"{label:>5} ┤", MUTED), *cells))
        turns = [{usage.turn for usage in column} for column in columns]
        marks = [self._mark(here, before) for here, before in zip(turns, [set(), *turns], strict=False)]
        meanings = {
            ("█", "$primary"): _("from cache"),
            ("█", "$warning"): _("read afresh"),
            ("▲", "bold"): _("chosen turn"),
            ("◆", "$accent"): _("compaction"),
        }
        legend = _legend([Content.assemble(mark, (f" {name}", MUTED)) for mark, name in meanings.items()], width)
        indent = " " * _AXIS
        return Content("\n").join([*lines, Content.assemble(indent, *marks), Content.assemble(indent, legend)])

    def _mark(self, turns: set[int], previous_turns: set[int]) -> tuple[str, str]:
        """The symbol and style under a column that covers `turns`."""
        is_chosen = self.chosen_turn in turns
        if (turns - previous_turns) & self.compacted_turns:
            return "◆", "$accent bold reverse" if is_chosen else "$accent"
        return ("▲", "bold") if is_chosen else ("─", FAINT)
