"""Pictures of a context: what it is made of, and how it grew."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

from textual.content import Content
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

    def __init__(self) -> None:
        super().__init__()
        self._label, self._shares = "", Counter[str]()
        self._name_of: Callable[[str], str] = str

    def show(self, label: str, shares: Counter[str], name_of: Callable[[str], str]) -> None:
        self._label, self._shares, self._name_of = label, shares, name_of
        self.display = bool(shares)
        self.refresh()

    def render(self) -> Content:
        total, width = self._shares.total() or 1, self.size.width
        bar, legend, reached, drawn = [], [Content.styled(self._label, "bold")], 0, 0
        for (name, tokens), (texture, colour) in zip(self._shares.most_common(), _SHARES, strict=False):
            reached += tokens
            cells = round(reached / total * width) - drawn
            drawn += cells
            bar.append((texture * cells, colour))
            if (share := f"{tokens / total:.0%}") != "0%":
                legend.append(Content.assemble((texture, colour), f" {self._name_of(name)} ", (share, MUTED)))
        return Content.assemble(_legend(legend, width), "\n", *bar, ("·" * (width - drawn), FAINT))


class GrowthChart(Widget):
    """The size of each request, its cached part in another colour, and under it a mark at each compaction."""

    DEFAULT_CSS = "GrowthChart { height: 1fr; max-height: 14; min-height: 6; padding: 0 1; margin-top: 1; }"

    def __init__(self) -> None:
        super().__init__()
        self._usages: Sequence[Usage] = ()
        self._compacted: set[int] = set()
        self._turn = 0

    def show(self, usages: Sequence[Usage], compacted_turns: set[int], turn: int) -> None:
        self._usages, self._compacted, self._turn = usages, compacted_turns, turn
        self.display = bool(usages)
        self.refresh()

    def render(self) -> Content:
        usages, width, height = self._usages, self.size.width - _AXIS, self.size.height - 2
        if not usages or width < 1 or height < 1:
            return Content()
        starts = [column * len(usages) // width for column in range(width + 1)]
        columns = [usages[start : max(stop, start + 1)] for start, stop in pairwise(starts)]
        peaks = [max(column, key=lambda usage: usage.total) for column in columns]
        top = max(peak.total for peak in peaks) or 1
        lines = []
        for level in reversed(range(height)):
            label = count(top) if level == height - 1 else "0" if level == 0 else ""
            cells = [
                (
                    _EIGHTHS[max(0, min(round((peak.total / top * height - level) * 8), 8))],
                    "$primary" if peak.cached / top * height > level + 0.5 else "$warning",
                )
                for peak in peaks
            ]
            lines.append(Content.assemble((f"{label:>5} ┤", MUTED), *cells))
        turns = [{usage.turn for usage in column} for column in columns]
        marks = [
            ("◆", "$accent bold reverse" if self._turn in here else "$accent")
            if (here - before) & self._compacted
            else ("▲", "bold")
            if self._turn in here
            else ("─", FAINT)
            for here, before in zip(turns, [set(), *turns], strict=False)
        ]
        meanings = {
            ("█", "$primary"): _("from cache"),
            ("█", "$warning"): _("read afresh"),
            ("▲", "bold"): _("chosen turn"),
            ("◆", "$accent"): _("compaction"),
        }
        legend = _legend([Content.assemble(mark, (f" {name}", MUTED)) for mark, name in meanings.items()], width)
        indent = " " * _AXIS
        return Content("\n").join([*lines, Content.assemble(indent, *marks), Content.assemble(indent, legend)])
