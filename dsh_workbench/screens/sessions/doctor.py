"""Examines one session or the whole home, and repairs on request."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from rich.cells import set_cell_size
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.message import Message

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.doctor.diagnosis import Diagnosis, examine_all
from dsh_workbench.engines.doctor.problems import NOTHING
from dsh_workbench.engines.doctor.repair import repair
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.messages.describe import one_line
from dsh_workbench.screens.common.base import SplitScreen, stop_if_cancelled
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import GAP, Passage, line
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import Cell, LineList

_NAMED = 5
"""How many sessions a confirmation has room to name."""


@dataclass
class Examined(Message):
    diagnosis: Diagnosis


@dataclass
class Case:
    found: Diagnosis
    """As first examined."""
    now: Diagnosis
    """After any repair."""
    refusal: Refusal | None = None


class DoctorScreen(SplitScreen[None]):
    ABOUT = (
        "Sessions that DSH will not open, or whose requests fail. Nothing is written until you confirm. A log is "
        "repaired in place, after a backup, if no row needs a new number; otherwise its conversation goes into a new "
        "session and the original stays."
    )
    AUTO_FOCUS = "LineList"
    BINDINGS = [
        Binding("f", "fix(False)", "repair", id="doctor.repair", tooltip="Repair this session"),
        Binding("F", "fix(True)", "repair all", id="doctor.repair-all", tooltip="Repair every session listed"),
        Binding("enter", "open", "open", id="doctor.open", tooltip="Open the session, at its likely messages"),
        Binding("escape,q", "back", "back", id="doctor.back", tooltip="Back"),
    ]

    def __init__(self, logs: Sequence[Log]) -> None:
        super().__init__()
        self._logs, self._examined = logs, 0
        self.cases: list[Case] = []
        self.listing: LineList[Case] = LineList(_cells)

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield Container(self.listing, self.pane, classes="split")
        yield KeyBar()

    @work(thread=True)
    def on_mount(self) -> None:
        for diagnosis in examine_all(self._logs, self.app.env.stray_folder, stop_if_cancelled):
            self.post_message(Examined(diagnosis))

    def on_examined(self, examined: Examined) -> None:
        self._examined += 1
        if examined.diagnosis.problems or examined.diagnosis.rescued_as:
            self.cases.append(Case(examined.diagnosis, examined.diagnosis))
        self.refresh_view()

    def refresh_view(self) -> None:
        is_done = self._examined == len(self._logs)
        self.title_bar.show(
            self.heading, right=Content(_("{n} of {total} examined", n=self._examined, total=len(self._logs)))
        )
        self.listing.set_title(_("Sessions with problems"))
        self.listing.placeholder = _("Nothing is wrong. Escape goes back.") if is_done else _("Reading…")
        self.listing.set_rows(self.cases)

    @on(LineList.Moved)
    def _read_current(self) -> None:
        self.pane.set_title(_("Details"))
        if case := self.listing.current:
            self.pane.show(case.found.log, partial(_details, case))

    @work(group="dialog")
    async def action_fix(self, everything: bool) -> None:
        chosen = [case for case in self.cases if everything or case is self.listing.current]
        cases = [case for case in chosen if case.now.is_repairable(is_named=not everything)]
        if not cases:
            is_unsure = any(case.now.is_repairable(is_named=True) for case in chosen)
            cause = phrase("These may be healthy, so each is repaired only by itself, with f.")
            self.app.refuse(
                Refusal(Code.EMPTY, cause if is_unsure else phrase("There is nothing here that the doctor can repair."))
            )
            return
        question = "\n".join([_("Sessions to repair: {n}. What would be lost:", n=len(cases)), "", *_loss_lines(cases)])
        if await self.confirm(_("Repair?"), question, _("Yes, repair")):
            for case in cases:
                try:
                    case.now = await self.write(partial(repair, self.app.env, case.now))
                    case.refusal = None
                except Refusal as refusal:
                    case.refusal = refusal
                self.refresh_view()

    @on(LineList.Activated)
    def action_open(self) -> None:
        if case := self.listing.current:
            with self.showing_refusals():
                now = case.now
                log = now.log.home.find(now.rescued_as) if now.rescued_as else now.log
                self.app.open(log, [seq for problem in now.problems for seq in problem.suspects])


def _loss_lines(cases: Sequence[Case]) -> list[str]:
    """One line for each session, those with losses first. After `_NAMED`, the rest share a line."""

    def losses(*some: Case) -> str:
        lost = (problem.loses for case in some for problem in case.now.problems if problem.loses != NOTHING)
        return " ".join(dict.fromkeys(map(localise, lost)))

    ordered = sorted(cases, key=lambda case: not losses(case))
    groups = [(one_line(case.found.title or case.found.log.id, 30), [case]) for case in ordered[:_NAMED]]
    if rest := ordered[_NAMED:]:
        groups.append((_("{n} more", n=len(rest)), rest))
    return [f"· {name} — {losses(*some) or localise(NOTHING)}" for name, some in groups]


def _cells(case: Case) -> list[Cell]:
    treatments = {"branch": _("as a new session"), "manual": _("needs you"), "plan": _("by curating")}
    if not any(problem.is_certain for problem in case.now.problems):
        treatments[case.now.treatment] = _("perhaps healthy")
    state = Cell(treatments.get(case.now.treatment) or _("in place"), "summarise", 17, right=True)
    if case.refusal:
        state = Cell(_("failed"), "drop", 17, right=True)
    elif case.now.needs_no_repair:
        state = Cell(_("repaired"), "keep", 17, right=True)
    codes = ", ".join(problem.code for problem in case.found.problems)
    return [Cell(case.found.title or case.found.log.id, "strong", 0), Cell(f" {codes}", "muted", 0), state]


def _details(case: Case) -> list[Passage]:
    result = [line((case.found.log.id, "muted"))]
    if case.refusal:
        result.append(line((localise(case.refusal), "drop")))
    elif case.now.needs_no_repair:
        result.append(line((_("Repaired. In DSH, resume {id}.", id=case.now.rescued_as or case.now.log.id), "keep")))
    for problem in case.found.problems:
        parts = {_("DSH"): problem.dsh_says, _("Repair"): problem.repair, _("Lost"): problem.loses}
        result += [
            GAP,
            line((localise(problem.cause), "strong")),
            *(line((set_cell_size(name, 8), "tool"), (localise(text), "")) for name, text in parts.items()),
        ]
        if problem.suspects:
            seqs = ", ".join(f"#{seq}" for seq in problem.suspects)
            result.append(line((_("Enter opens the likely messages: {seqs}", seqs=seqs), "summarise")))
    return result
