"""What the context is made of, how it grew, and how well the provider's cache served it."""

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.terminal_text import visible
from dsh_workbench.engines.curation.usage import TurnCost, turn_costs
from dsh_workbench.screens.common.session_screen import SessionScreen
from dsh_workbench.screens.curation.charts import GrowthChart, ShareBar
from dsh_workbench.ui.format import count, term
from dsh_workbench.ui.i18n import _
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import Cell, LineList


class UsageScreen(SessionScreen[int | None]):
    """Dismisses with the turn to go to."""

    ABOUT = (
        "The bars show what the next request is made of. The chart shows the size of every request so far, as the "
        "provider counted it: the lower colour was served from its cache, and `◆` marks a compaction."
    )
    AUTO_FOCUS = "LineList"
    DEFAULT_CSS = "UsageScreen LineList { height: 1fr; }"
    BINDINGS = [
        Binding("enter", "jump", "go to turn", id="pictures.go-to-turn", tooltip="Go to this turn in the context"),
        Binding("left,h", "step(-1)", "earlier", id="pictures.earlier", show=False, tooltip="Previous turn"),
        Binding("right,l", "step(1)", "later", id="pictures.later", show=False, tooltip="Next turn"),
        Binding("escape,q,i", "dismiss", "back", id="pictures.back", tooltip="Back"),
    ]

    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self.kinds, self.tools, self.chart = ShareBar(term), ShareBar(visible), GrowthChart()
        self.listing: LineList[TurnCost] = LineList(_cells, _heading)

    def compose(self) -> ComposeResult:
        yield from (self.title_bar, self.kinds, self.tools, self.chart, self.listing, KeyBar())

    def refresh_view(self) -> None:
        outline = self.draft.outline
        self.show_title()
        self.kinds.show(_("By kind"), outline.breakdown.by_kind)
        self.tools.show(_("By tool"), outline.breakdown.by_tool)
        costs = turn_costs(self.session)
        sent = sum(cost.sent for cost in costs)
        rate = _("cache hit rate {rate}", rate=f"{sum(cost.cached for cost in costs) / sent:.0%}") if sent else ""
        self.listing.set_title(" · ".join(filter(None, (_("Requests"), rate))))
        self.listing.placeholder = _("The size of each request will be drawn here, once the provider has counted one.")
        self.listing.set_rows(costs, None if self.listing.rows else len(costs) - 1)

    @on(LineList.Moved)
    def _mark_turn(self) -> None:
        compacted = {cost.turn for cost in self.listing.rows if cost.follows_compaction}
        self.chart.show(
            self.session.timeline.usages,
            compacted,
            self.listing.current.turn if self.listing.current else 0,
        )

    def action_step(self, by: int) -> None:
        self.listing.action_move(by)

    @on(LineList.Activated)
    def action_jump(self) -> None:
        self.dismiss(self.listing.current and self.listing.current.turn)


def _columns(style: str, *texts: str) -> list[Cell]:
    return [Cell(text, style, 12, right=True) for text in texts]


def _heading() -> list[Cell]:
    return _columns("muted", _("Turn"), _("Requests"), _("Size"), _("From cache"))


def _cells(cost: TurnCost) -> list[Cell]:
    figures = _columns(
        "", str(cost.turn), str(cost.requests), count(cost.size), f"{cost.cached / (cost.sent or 1):.0%}"
    )
    return [*figures, Cell(f"  ◆ {_('after a compaction')}" if cost.follows_compaction else "", "edit", 0)]
