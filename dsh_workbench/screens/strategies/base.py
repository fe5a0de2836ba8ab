"""What the assembly and history screens have in common: one strategy, changed, saved and applied."""

from collections.abc import Callable
from functools import partial

from textual import work
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Static

from dsh_workbench.engines.actions.open_session import Desk
from dsh_workbench.engines.actions.strategies import apply_strategy
from dsh_workbench.engines.assembly.library import Saved
from dsh_workbench.engines.assembly.preview import Preview
from dsh_workbench.engines.assembly.strategy_draft import Workshop
from dsh_workbench.screens.common.bridge_dialog import manage_bridge
from dsh_workbench.screens.common.session_screen import TABS, DeskScreen
from dsh_workbench.ui.i18n import _, tell

_DIAGNOSTICS_SHOWN = 3


class WorkshopScreen(DeskScreen[None]):
    BINDINGS = [
        *TABS,
        Binding(
            "A",
            "apply",
            "save+apply",
            id="workshop.save-apply",
            tooltip="Save the strategy and apply it to this session",
        ),
        Binding("s,ctrl+s", "save", "save", id="workshop.save", tooltip="Save the strategy to the library"),
        Binding("u", "undo", "undo", id="workshop.undo", show=False, tooltip="Undo the last change to the strategy"),
        Binding(
            "U",
            "changes",
            "changes",
            id="workshop.changes",
            show=False,
            tooltip="See and undo applied changes; restore a backup",
        ),
        Binding(
            "B", "bridge", "bridge", id="workshop.bridge", show=False, tooltip="Install, check or remove the bridge"
        ),
    ]

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.banner = Static(classes="banner")
        self._notices = Content()
        self._previewed: tuple[object, Preview] | None = None
        self.banner.display = False

    @property
    def workshop(self) -> Workshop:
        return self.desk.workshop

    def strategy_title(self) -> str:
        workshop = self.workshop
        state = _("unsaved") if workshop.is_unsaved else _("in force") if workshop.is_in_force else _("not applied")
        return (
            workshop.strategy.name
            if workshop.is_in_force and not workshop.applied
            else f"{workshop.strategy.name} · {state}"
        )

    def poll(self) -> None:
        super().poll()
        applied = self.workshop.applied
        self.workshop.look_again(self.draft.outline.session)  # another window may have applied something
        if self.workshop.applied != applied:
            self.refresh_view()

    def _save(self) -> tuple[Saved, str]:
        """Also returns a note, if the strategy had to become a copy."""
        opened, saved = self.workshop.opened, self.workshop.save()
        was_overtaken = saved.id != opened.id and not opened.is_builtin and self.workshop.library.get(opened.id)
        return saved, " " + _(
            "Another window had changed “{name}”, which stays as it is.", name=opened.strategy.name
        ) if was_overtaken else ""

    def make_preview(self) -> Preview:
        """Also shows its size and its diagnostics."""
        workshop, outline = self.workshop, self.draft.outline
        inputs = workshop.strategy, outline, workshop.trial_input, id(workshop.previewer.last_request)
        if not self._previewed or self._previewed[0] != inputs:  # opening a screen draws it more than once
            now = self.desk.bench.now()
            self._previewed = inputs, workshop.previewer.preview(workshop.strategy, outline.session, now, inputs[2])
        preview = self._previewed[1]
        self.meter.show(outline.total, preview.tokens, outline.session.setup.window)
        lines = [Content.styled(tell(workshop.problem), "$text-error")] if workshop.problem else []
        diagnostics = preview.assembly.diagnostics
        shown = diagnostics[: _DIAGNOSTICS_SHOWN if self.app.size.height > 30 else 1]
        lines += [
            Content.assemble((f"{found.code} ", "bold"), tell(found.message)).stylize(
                "$text-error" if found.is_error else ""
            )
            for found in shown
        ]
        if more := len(diagnostics) - len(shown):
            lines[-1] += " " + _("({n} more, beside the rules)", n=more)
        if not (notices := Content("\n").join(lines)).is_same(self._notices):  # an update lays the screen out again
            self._notices = notices
            self.banner.update(notices)
            self.banner.display = bool(lines)
        return preview

    def change(self, change: Callable[[Workshop], object]) -> None:
        with self.explaining():
            change(self.workshop)
            self.refresh_view()
            self.call_after_refresh(self.save_draft)

    def action_undo(self) -> None:
        self.change(Workshop.undo)

    def action_save(self) -> None:
        def save(_workshop: Workshop) -> None:
            saved, note = self._save()
            self.workbench.say(_("Saved as “{name}”.", name=saved.strategy.name) + note)

        self.change(save)

    @work(group="apply")
    async def action_apply(self) -> None:
        with self.explaining():
            session, (saved, note) = self.draft.outline.session, self._save()
            self.save_draft()
            try:
                await self.write(partial(apply_strategy, self.desk.bench, session, saved))
            finally:
                self.workshop.look_again(session)
                self.refresh_view()
            self.workbench.say(_("“{name}” is saved, and applied to this session.", name=saved.strategy.name) + note)
            await manage_bridge(self, only_if_needed=True)

    @work(group="apply")
    async def action_bridge(self) -> None:
        with self.explaining():
            await manage_bridge(self)
