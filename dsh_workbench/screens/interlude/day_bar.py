"""A day as a timeline, with the clock marked on it."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual.content import Content
from textual.reactive import reactive

from dsh_workbench.engines.interlude import schedule
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.clock import instant_of, local
from dsh_workbench.ui.themes import FAINT, MUTED
from dsh_workbench.widgets.bars import Bar
from dsh_workbench.widgets.canvas import fit

_COLOURS = {"fixed": "primary", "routine": "secondary", "flexible": "success"}


class DayBar(Bar):
    DEFAULT_CSS = "DayBar { height: 2; }"

    character: reactive[Character | None] = reactive(None, always_update=True)  # cheaper to repaint than to compare
    moment = reactive(0)

    def show(self, character: Character | None, moment: int) -> None:
        self.character, self.moment = character, moment
        self.display = character is not None

    def render(self) -> Content:
        character, moment, width = self.character, self.moment, self.size.width
        if not character or width < 24:
            return Content()
        config, day = character.config, local(moment, character.config.zone).date()
        start, end = instant_of(day, 0, config.zone), instant_of(day, 1440, config.zone)

        def column(instant: int) -> int:
            return max(0, min((instant - start) * width // (end - start), width))

        def gap(first: int, stop: int) -> str:
            moments = (local(start + (end - start) * x // width, config.zone) for x in range(first, stop))
            return "".join("░" if config.rest_window_at(at) else "·" for at in moments)

        parts: list[tuple[str, str]] = []
        at = 0
        for found in schedule.occurrences(character.state.preplan, config, start, end, moment):
            first, stop = max(column(found.start), at), column(found.end)
            if stop > first:
                colour = _COLOURS.get(found.block.kind, "accent")
                label = fit(f"▏{'?' if found.is_undisclosed else found.block.label}", stop - first)
                parts += [(gap(at, first), FAINT), (label, f"$text-{colour} on ${colour}-muted")]
                at = stop
        hours = [(column(instant_of(day, hour * 60, config.zone)), str(hour)) for hour in range(0, 24, 3)]
        scale = _scale(hours, min(column(moment), width - 1), f"{local(moment, config.zone):%H:%M}", width)
        return Content.assemble(*parts, (gap(at, width), FAINT), "\n", scale)


def _scale(hours: Sequence[tuple[int, str]], now: int, time: str, width: int) -> Content:
    mark = f"▲ {time} " if now + 8 <= width else f" {time} ▲"
    first = now if mark[0] == "▲" else now + 1 - cell_len(mark)
    cells = [" "] * width
    for x, text in hours:
        if x + len(text) < first or x >= first + len(mark):
            cells[x : x + len(text)] = text
    line = "".join(cells)
    return Content.assemble(
        (line[:first], MUTED), (mark, "bold $text-warning"), (line[first + len(mark) : width], MUTED)
    )
