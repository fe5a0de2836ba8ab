"""The base of the screens that edit, save and apply one strategy."""

from collections.abc import Callable, Sequence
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
from dsh_workbench.engines.strategy.diagnostics import Diagnostic
from dsh_workbench.screens.common.bridge_dialog import manage_bridge
from dsh_workbench.screens.common.session_screen import SessionScreen
from dsh_workbench.screens.registry import TAB_KEYS
from dsh_workbench.ui.i18n import _, localise

_DIAGNOSTICS_SHOWN = 3


class StrategyScreen(SessionScreen[None]):
    BINDINGS = [
        *TAB_KEYS,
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
        name = strategy_draft.strategy.name
        if strategy_draft.is_in_force and not strategy_draft.applied:
            return name
        if strategy_draft.is_unsaved:
            return f"{name} · {_('unsaved')}"
        state = _("in force") if strategy_draft.is_in_force else _("not applied")
        return f"{name} · {state}"

    def poll(self) -> None:
        super().poll()
        applied = self.strategy_draft.applied
        self.strategy_draft.reload_applied(self.session)  # another window may have applied something
        if self.strategy_draft.applied != applied:
            self.refresh_view()

    def _save(self) -> tuple[Saved, str]:
        """Also returns a note for the user if a change in another window made this one save a copy."""
        opened = self.strategy_draft.opened
        saved = self.strategy_draft.save()
        is_copy = saved.id != opened.id and not opened.is_builtin
        if is_copy and self.strategy_draft.library.get(opened.id):
            return saved, " " + _(
                "Another window had changed “{name}”, which stays as it is.", name=opened.strategy.name
            )
        return saved, ""

    def make_preview(self) -> Preview:
        """Previews the next request, and shows its size and diagnostics."""
        strategy_draft, outline = self.strategy_draft, self.draft.outline
        strategy, previewer = strategy_draft.strategy, strategy_draft.previewer
        inputs = strategy, outline, strategy_draft.trial_input, id(previewer.last_request)
        if not self._previewed or self._previewed[0] != inputs:  # opening a screen draws it more than once
            now = self.open_session.env.now()
            self._previewed = inputs, previewer.preview(strategy, outline.session, now, strategy_draft.trial_input)
        preview = self._previewed[1]
        self.meter.show(outline.total, preview.tokens, outline.session.config.window)
        self._show_diagnostics(preview.assembly.diagnostics)
        return preview

    def _show_diagnostics(self, diagnostics: Sequence[Diagnostic]) -> None:
        lines = []
        if problem := self.strategy_draft.problem:
            lines.append(Content.styled(localise(problem), "$text-error"))
        room = _DIAGNOSTICS_SHOWN if self.app.size.height > 30 else 1
        for found in diagnostics[:room]:
            text = Content.assemble((f"{found.code} ", "bold"), localise(found.message))
            lines.append(text.stylize("$text-error" if found.is_error else ""))
        if len(diagnostics) > room:
            lines[-1] += " " + _("({n} more, beside the rules)", n=len(diagnostics) - room)
        notices = Content("\n").join(lines)
        if not notices.is_same(self._notices):  # an update lays the screen out again
            self._notices = notices
            self.banner.update(notices)
            self.banner.display = bool(lines)

    def change(self, change: Callable[[StrategyDraft], object]) -> None:
        with self.showing_refusals():
            change(self.strategy_draft)
            self.strategy_changed()

    def strategy_changed(self) -> None:
        with self.showing_refusals():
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
            session = self.session
            saved, note = self._save()
            self.save_draft()
            try:
                await self.write(partial(apply_strategy, self.open_session.env, session, saved))
            finally:
                self.strategy_draft.reload_applied(session)
                self.refresh_view()
            self.app.inform(_("“{name}” is saved, and applied to this session.", name=saved.strategy.name) + note)
            await manage_bridge(self, only_if_needed=True)

    @work(group="apply")
    async def action_bridge(self) -> None:
        with self.showing_refusals():
            await manage_bridge(self)
