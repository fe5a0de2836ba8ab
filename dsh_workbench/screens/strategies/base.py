"""What the assembly and history screens have in common: one strategy, changed, saved and applied."""

from collections.abc import Callable
from functools import partial

from textual import work
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Static

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.actions.strategies import apply_strategy
from dsh_workbench.engines.assembly.library import Saved
from dsh_workbench.engines.assembly.preview import Preview
from dsh_workbench.engines.assembly.strategy_draft import StrategyDraft
from dsh_workbench.screens.common.bridge_dialog import manage_bridge
from dsh_workbench.screens.common.session_screen import TABS, SessionScreen
from dsh_workbench.ui.i18n import _, localise

_DIAGNOSTICS_SHOWN = 3


class StrategyScreen(SessionScreen[None]):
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

    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self.banner = Static(classes="banner")
        self._notices = Content()
        self._previewed: tuple[object, Preview] | None = None
        self.banner.display = False

    @property
    def strategy_draft(self) -> StrategyDraft:
        return self.open_session.strategy_draft

    def strategy_title(self) -> str:
        strategy_draft = self.strategy_draft
        state = (
            _("unsaved")
            if strategy_draft.is_unsaved
            else _("in force")
            if strategy_draft.is_in_force
            else _("not applied")
        )
        return (
            strategy_draft.strategy.name
            if strategy_draft.is_in_force and not strategy_draft.applied
            else f"{strategy_draft.strategy.name} · {state}"
        )

    def poll(self) -> None:
        super().poll()
        applied = self.strategy_draft.applied
        self.strategy_draft.look_again(self.draft.outline.session)  # another window may have applied something
        if self.strategy_draft.applied != applied:
            self.refresh_view()

    def _save(self) -> tuple[Saved, str]:
        """Also returns a note, if the strategy had to become a copy."""
        opened, saved = self.strategy_draft.opened, self.strategy_draft.save()
        was_overtaken = saved.id != opened.id and not opened.is_builtin and self.strategy_draft.library.get(opened.id)
        return saved, " " + _(
            "Another window had changed “{name}”, which stays as it is.", name=opened.strategy.name
        ) if was_overtaken else ""

    def make_preview(self) -> Preview:
        """Also shows its size and its diagnostics."""
        strategy_draft, outline = self.strategy_draft, self.draft.outline
        inputs = strategy_draft.strategy, outline, strategy_draft.trial_input, id(strategy_draft.previewer.last_request)
        if not self._previewed or self._previewed[0] != inputs:  # opening a screen draws it more than once
            now = self.open_session.env.now()
            self._previewed = (
                inputs,
                strategy_draft.previewer.preview(strategy_draft.strategy, outline.session, now, inputs[2]),
            )
        preview = self._previewed[1]
        self.meter.show(outline.total, preview.tokens, outline.session.config.window)
        lines = [Content.styled(localise(strategy_draft.problem), "$text-error")] if strategy_draft.problem else []
        diagnostics = preview.assembly.diagnostics
        shown = diagnostics[: _DIAGNOSTICS_SHOWN if self.app.size.height > 30 else 1]
        lines += [
            Content.assemble((f"{found.code} ", "bold"), localise(found.message)).stylize(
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

    def change(self, change: Callable[[StrategyDraft], object]) -> None:
        with self.showing_refusals():
            change(self.strategy_draft)
            self.refresh_view()
            self.call_after_refresh(self.save_draft)

    def action_undo(self) -> None:
        self.change(StrategyDraft.undo)

    def action_save(self) -> None:
        def save(_strategy_draft: StrategyDraft) -> None:
            saved, note = self._save()
            self.app.inform(_("Saved as “{name}”.", name=saved.strategy.name) + note)

        self.change(save)

    @work(group="apply")
    async def action_apply(self) -> None:
        with self.showing_refusals():
            session, (saved, note) = self.draft.outline.session, self._save()
            self.save_draft()
            try:
                await self.write(partial(apply_strategy, self.open_session.env, session, saved))
            finally:
                self.strategy_draft.look_again(session)
                self.refresh_view()
            self.app.inform(_("“{name}” is saved, and applied to this session.", name=saved.strategy.name) + note)
            await manage_bridge(self, only_if_needed=True)

    @work(group="apply")
    async def action_bridge(self) -> None:
        with self.showing_refusals():
            await manage_bridge(self)
