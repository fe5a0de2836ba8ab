"""Every position of a strategy's sources, in the order of the request."""

from collections.abc import Callable
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.assembly import positions
from dsh_workbench.engines.assembly.assembler import Assembly
from dsh_workbench.engines.assembly.layout import priorities_of
from dsh_workbench.engines.assembly.positions import PositionRow
from dsh_workbench.engines.strategy.format import Layout, Strategy
from dsh_workbench.engines.tavern.lore import verdicts_in
from dsh_workbench.screens.strategies import tavern_text
from dsh_workbench.screens.strategies.base import StrategyScreen
from dsh_workbench.ui.i18n import _
from dsh_workbench.ui.passages import Passage
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import LineList


class PositionsScreen(StrategyScreen):
    ABOUT = (
        "Every position, empty ones too, in the order of the request, and what placed it. The first of the "
        "**priorities** that applies wins: a preset's slot, the content's own anchor or depth, or the order of the "
        "rules. A position that you move beats them all."
    )
    AUTO_FOCUS = "LineList"
    BACK_TO = "assembly"
    BINDINGS = [
        Binding(
            "space", "switch", "on/off", id="positions.on-off", key_display="␣", tooltip="Switch the position on or off"
        ),
        Binding(
            "J,shift+down",
            "reorder(1)",
            "move",
            id="positions.move",
            key_display="J/K",
            tooltip="Move the position down",
        ),
        Binding(
            "K,shift+up", "reorder(-1)", "move up", id="positions.move-up", show=False, tooltip="Move the position up"
        ),
        Binding("a", "automatic", "automatic", id="positions.automatic", tooltip="Let the priorities place it again"),
        Binding(
            "p", "priorities", "priorities", id="positions.priorities", tooltip="Try the next order of the priorities"
        ),
        Binding("escape,q,o", "back", "back", id="positions.back", tooltip="Back"),
    ]

    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self.listing: LineList[PositionRow] = LineList(tavern_text.position_cells)
        self._assembly: Assembly | None = None

    def compose(self) -> ComposeResult:
        yield from (
            self.title_bar,
            self.meter,
            Container(self.listing, self.pane, classes="split"),
            self.banner,
            KeyBar(),
        )

    def refresh_view(self) -> None:
        self.show_title()
        strategy, current = self.strategy_draft.strategy, self.listing.current
        self._assembly = self.make_preview().assembly
        rows = positions.position_rows(strategy, self._assembly.pieces)
        self.listing.set_title(f"{self.heading} · {self.strategy_title()}")
        self.listing.border_subtitle = " › ".join(
            map(tavern_text.priority_name, priorities_of(strategy) or ["default"])
        )
        self.listing.placeholder = _("There is no rule yet.")
        self.listing.set_rows(
            rows, next((at for at, row in enumerate(rows) if current and row.place == current.place), None)
        )

    @on(LineList.Moved)
    def _read_current(self) -> None:
        self.pane.set_title(_("Blocks"))
        if row := self.listing.current:
            self.pane.show(row.place, partial(self._passages, row))

    def _passages(self, row: PositionRow) -> list[Passage]:
        lore = verdicts_in(self._assembly.notes) if self._assembly and row.place.source == "worldbook" else ()
        here = [verdict for verdict in lore if verdict.entry.position == row.place.position]
        return tavern_text.position_details(row) + tavern_text.verdicts(here)

    def _change_layout(self, layout: Callable[[Strategy, PositionRow], Layout]) -> None:
        if row := self.listing.current:
            self.change(lambda strategy_draft: strategy_draft.set_layout(layout(strategy_draft.strategy, row)))

    def action_switch(self) -> None:
        self._change_layout(positions.switched)

    def action_automatic(self) -> None:
        self._change_layout(positions.automatic)

    def action_priorities(self) -> None:
        self._change_layout(lambda strategy, _row: positions.with_next_priorities(strategy))
        self.app.inform(_("Priorities: {order}", order=self.listing.border_subtitle))

    def action_reorder(self, by: int) -> None:
        rows, index = self.listing.rows, self.listing.cursor
        if 0 <= index + by < len(rows):
            self._change_layout(lambda strategy, _row: positions.moved(strategy, rows, index, index + by))
