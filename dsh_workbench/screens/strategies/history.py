"""What the model reads of earlier messages, by source and by kind of content."""

from functools import cached_property, partial
from typing import Any

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.reactive import var
from textual.widgets import Static

from dsh_workbench.engines.actions.apply import apply_plan
from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.dsh.config import is_log_upload_on
from dsh_workbench.engines.history.filter import Decision
from dsh_workbench.engines.history.overview import SourceUse, exclusion_plan, source_uses
from dsh_workbench.engines.history.policy import Fragment
from dsh_workbench.screens.common.form import Field, FormScreen, switch
from dsh_workbench.screens.common.outcome_text import applied_news
from dsh_workbench.screens.strategies import filter_text
from dsh_workbench.screens.strategies.base import StrategyScreen
from dsh_workbench.screens.strategies.filter_text import Setting
from dsh_workbench.ui.i18n import _
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import LineList


class HistoryScreen(StrategyScreen):
    ABOUT = (
        "The filter is part of the strategy. It leaves things out of each request, DSH's compaction requests "
        "included, and changes no message in the log. Tool calls and results, summaries, the current prompt and a "
        "person's words that arrive through a plugin always stay.\n\n"
        "Without the bridge, **W** writes the same exclusions to the log once, as a change that can be undone."
    )
    AUTO_FOCUS = "#settings"
    BACK_TO = "strategies"
    DEFAULT_CSS = "HistoryScreen #caution { height: 1; padding: 0 1; color: $text-muted; }"
    BINDINGS = [
        Binding(
            "space,enter",
            "switch",
            "keep/exclude",
            id="history.keep-exclude",
            key_display="␣",
            tooltip="Keep or exclude this",
        ),
        Binding("f", "fragment(False)", "fragment", id="history.fragment", tooltip="Add a delimited fragment to cut"),
        Binding("e", "fragment(True)", "edit", id="history.edit", show=False, tooltip="Edit the fragment"),
        Binding("x,delete", "remove", "delete", id="history.delete", show=False, tooltip="Delete the fragment"),
        Binding(
            "d",
            "only_affected",
            "only affected",
            id="history.only-affected",
            tooltip="List every message, or only those that the filter affects",
        ),
        Binding(
            "W",
            "write_once",
            "write to log",
            id="history.write-to-log",
            tooltip="Write these exclusions to the log once, with no bridge",
        ),
        Binding("escape,q", "back", "back", id="history.back", tooltip="Back"),
    ]

    only_affected = var(False, init=False)

    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self.settings: LineList[Setting] = LineList(
            lambda row: filter_text.setting_cells(row, self.strategy_draft), id="settings"
        )
        self.messages: LineList[Decision] = LineList(
            lambda row: filter_text.decision_cells(row, self.strategy_draft.previewer.tokens)
        )
        self._decisions: list[Decision] = []
        self._reads_setting = True

    @cached_property
    def _upload_is_on(self) -> bool | None:
        return is_log_upload_on(self.open_session.log.home)

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield self.meter
        yield Container(self.settings, self.messages.add_class("results"), self.pane, classes="split three")
        yield self.banner
        yield Static(id="caution")
        yield KeyBar()

    def refresh_view(self) -> None:
        self.show_title()
        strategy_draft = self.strategy_draft
        self._decisions = list(self.make_preview().assembly.decisions)
        uses = source_uses(
            self._decisions, sorted(strategy_draft.policy.excluded_kinds), strategy_draft.previewer.tokens
        )
        self.settings.set_title(self.strategy_title())
        self.settings.set_rows(["filter", *uses, "reasoning", "image", "text", *strategy_draft.policy.fragments])
        affected = [decision for decision in self._decisions if decision.action != "keep"]
        self.messages.set_title(_("History · {n} of {total} affected", n=len(affected), total=len(self._decisions)))
        self.messages.placeholder = _("The filter affects no message. d lists them all.") if self._decisions else ""
        self.messages.set_rows(affected if self.only_affected else self._decisions)
        self.query_one("#caution", Static).update(filter_text.not_erasing(self._upload_is_on), layout=False)

    @on(LineList.Moved)
    def on_descendant_focus(self) -> None:
        if not self.pane.has_focus:
            self._reads_setting = not self.messages.has_focus
        setting, decision = self.settings.current, self.messages.current
        self.pane.set_title(_("About") if self._reads_setting else _("Message"))
        if self._reads_setting and setting:
            self.pane.show(setting, partial(filter_text.about, setting))
        elif decision:
            self.pane.show(decision.node.seq, partial(filter_text.decision_details, decision))

    @on(LineList.Activated)
    def action_switch(self) -> None:
        if self.messages.has_focus:
            self.action_zoom()
            return
        match self.settings.current:
            case "filter":
                self.change(lambda strategy_draft: strategy_draft.toggle_filter())
            case str(kind):
                self.change(lambda strategy_draft: strategy_draft.toggle_content(kind))
            case SourceUse("tool"):
                cause = phrase("Tool output is protected, as each call needs its result.")
                self.app.refuse(Refusal(Code.READ_ONLY, cause, phrase("Mask it in Curate instead.")))
            case SourceUse(kind):
                self.change(lambda strategy_draft: strategy_draft.toggle_source(kind))
            case Fragment() as fragment:
                toggled = fragment.changed(enabled=not fragment.enabled)
                self.change(lambda strategy_draft: strategy_draft.put_fragment(fragment, toggled))

    def action_only_affected(self) -> None:
        self.only_affected = not self.only_affected

    def watch_only_affected(self) -> None:
        self.refresh_view()

    def _fragment(self) -> Fragment:
        fragment = self.settings.current
        if not isinstance(fragment, Fragment):
            raise Refusal(Code.NOT_A_FRAGMENT, phrase("That works on a fragment."), phrase("Press f to add one."))
        return fragment

    def action_remove(self) -> None:
        self.change(lambda strategy_draft: strategy_draft.put_fragment(self._fragment(), None))

    def action_fragment(self, existing: bool) -> None:
        with self.showing_refusals():
            old = self._fragment() if existing else None
            values: dict[str, Any] = dict(old) if old else {"source_kind": "model", "mode": "literal", "enabled": True}
            kinds = dict.fromkeys([values["source_kind"], *(decision.node.source for decision in self._decisions)])
            modes = [(_("anywhere in the text"), "literal"), (_("only as whole lines, outside code"), "lines")]
            fields = [
                Field("start", _("Starts with"), values.get("start"), hint=_("such as {example}", example="<status>")),
                Field("end", _("Ends with"), values.get("end"), hint=_("such as {example}", example="</status>")),
                Field("mode", _("Delimiters count"), values["mode"], modes),
                Field("source_kind", _("In messages from"), values["source_kind"], [(kind, kind) for kind in kinds]),
                switch("enabled", _("Cut it"), values["enabled"]),
            ]

            def accept(**typed: Any) -> None:
                fragment_id = old.id if old else self.open_session.env.new_id()[:8]
                self.strategy_draft.put_fragment(old, Fragment.validated(id=fragment_id, **typed))

            self.app.push_screen(FormScreen(_("Fragment"), fields, accept), lambda _result: self.strategy_changed())

    @work(group="apply")
    async def action_write_once(self) -> None:
        with self.showing_refusals():
            open_session = self.open_session
            plan = exclusion_plan(open_session.env.new_id(), self.draft.outline.nodes, self._decisions)
            if not plan.changes:
                raise Refusal(Code.EMPTY, phrase("The filter affects no message, so there is nothing to write."))
            question = _(
                "Messages changed in the log: {n}. Stock DSH then sends this history, and later messages are not "
                "filtered. The log is backed up, and Changes can undo it.",
                n=len(plan.changes),
            )
            if await self.confirm(_("Write the exclusions once?"), question, _("Yes, write them")):
                outcome = await self.write(partial(apply_plan, open_session.env, open_session.log, plan))
                self.app.inform(applied_news(outcome))
                self.read_log()
