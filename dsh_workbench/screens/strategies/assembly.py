"""A strategy's rules beside the request that they produce."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, get_args

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.reactive import var
from textual.widgets import TextArea
from textual.widgets.text_area import Edit, EditResult

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.assembly.past import last_request
from dsh_workbench.engines.assembly.placed import Placed
from dsh_workbench.engines.assembly.preview import Preview
from dsh_workbench.engines.assembly.sources import SOURCES
from dsh_workbench.engines.assembly.strategy_draft import StrategyDraft
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.terminal_text import Editable, visible
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.wire import wire_message, wire_request
from dsh_workbench.engines.strategy.format import Rule
from dsh_workbench.engines.tavern.lore import verdicts_in
from dsh_workbench.screens.common.base import stop_if_cancelled
from dsh_workbench.screens.common.choice import Answer, ChoiceScreen
from dsh_workbench.screens.common.form import Field, FormScreen
from dsh_workbench.screens.registry import make_screen
from dsh_workbench.screens.strategies import request_text, strategy_text, tavern_text
from dsh_workbench.screens.strategies.base import StrategyScreen
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import Passage
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import Cell, LineList

WireView = Literal["off", "message", "request"]
_WIRE_VIEWS: tuple[WireView, ...] = get_args(WireView)
_WHILE_TYPING = ("back", "save")
_ANSWER_KEYS = "123456789abcdefghi"


class LiveTextArea(TextArea):
    """Reports an edit at once. `Changed` arrives only after a paint, which would put the preview a frame behind."""

    def __init__(self, on_edit: Callable[[], None]) -> None:
        super().__init__()
        self._on_edit = on_edit

    def edit(self, edit: Edit) -> EditResult:
        with self.prevent(TextArea.Changed):
            result = super().edit(edit)
        self._on_edit()
        return result


class AssemblyScreen(StrategyScreen):
    ABOUT = (
        "The rules, in order, and the request that they produce. `+` marks what the strategy adds.\n\n"
        "- **depth** N places a text before the Nth-last message, never inside a tool exchange; 0 is the very end\n"
        "- **lifetime**: per request, a text is sent once; as a snapshot, each new version is added and old ones stay\n"
        "- **delivery** places user text in a standard strategy: *context* after the input, *pre-step* on either side\n"
        "- a **standard** strategy also runs in dsh-prompt-assembler; an **advanced** one needs only the bridge"
    )
    AUTO_FOCUS = "#rules"
    BACK_TO = "strategies"
    DEFAULT_CSS = """
    AssemblyScreen {
        TextArea, TextArea:focus { display: none; height: 1fr; background: $background; border: round $primary; }
        &.-typing TextArea { display: block; }
        &.-typing ReadingPane { display: none; }
    }
    """
    BINDINGS = [
        Binding("e,enter", "edit", "edit", id="assembly.edit", tooltip="Edit the rule's text"),
        Binding(
            "space", "switch", "on/off", id="assembly.on-off", key_display="␣", tooltip="Switch the rule on or off"
        ),
        Binding("a", "add", "add", id="assembly.add", tooltip="Add a rule below"),
        Binding(
            "t",
            "tab('tavern')",
            "Tavern",
            id="assembly.tavern",
            tooltip="Import and attach presets, cards, personas and world books",
        ),
        Binding(
            "o",
            "tab('positions')",
            "positions",
            id="assembly.positions",
            tooltip="Switch and order positions; see what placed each block",
        ),
        Binding(
            "J,shift+down", "reorder(1)", "move", id="assembly.move", key_display="J/K", tooltip="Move the rule down"
        ),
        Binding("K,shift+up", "reorder(-1)", "move up", id="assembly.move-up", show=False, tooltip="Move the rule up"),
        Binding("r", "cycle('role')", "role", id="assembly.role", tooltip="Role: system, user or assistant"),
        Binding("d", "ask('depth')", "depth", id="assembly.depth", tooltip="Set the depth"),
        Binding("i", "trial", "input", id="assembly.input", tooltip="Try an input"),
        Binding(
            "w",
            "wire",
            "JSON",
            id="assembly.json",
            tooltip="Show the wire JSON: of the message, then of the whole request",
        ),
        Binding(
            "p", "past", "past", id="assembly.past", tooltip="Browse past requests, and compare them with this one"
        ),
        Binding(
            "L",
            "cycle('lifetime')",
            "lifetime",
            id="assembly.lifetime",
            tooltip="Lifetime: per request, or accumulating snapshots",
        ),
        Binding(
            "y",
            "cycle('delivery')",
            "delivery",
            id="assembly.delivery",
            show=False,
            tooltip="Delivery: context or pre-step",
        ),
        Binding("n", "ask('name')", "name", id="assembly.name", show=False, tooltip="Name the rule"),
        Binding("x,delete", "remove", "delete", id="assembly.delete", show=False, tooltip="Delete the rule"),
        Binding(
            "m",
            "backend",
            "standard/advanced",
            id="assembly.standard-advanced",
            tooltip="Make the strategy standard or advanced",
        ),
        Binding("escape,q", "back", "back", id="assembly.back", tooltip="Back"),
    ]

    wire_view: var[WireView] = var[WireView]("off", init=False)
    """What the pane shows as wire JSON."""

    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self.rules: LineList[Rule] = LineList(self._rule_cells, id="rules")
        self.request: LineList[Placed | None] = LineList(self._message_cells, id="request")
        self.area = LiveTextArea(self._typed)
        self.preview: Preview | None = None
        self._typing: tuple[int | None, Editable] | None = None
        """While typing: the rule's index (None for the trial input), and the text that the area began with."""
        self._reads_rule = True
        self._compared_with: Session | None = None

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield self.meter
        yield Container(self.rules, self.request.add_class("results"), self.pane, self.area, classes="split three")
        yield self.banner
        yield KeyBar()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return (not self._typing or action in _WHILE_TYPING) and super().check_action(action, parameters)

    def refresh_view(self) -> None:
        self.show_title()
        strategy, session = self.strategy_draft.strategy, self.session
        if session is not self._compared_with:
            self._compared_with = session
            self._find_last_request(session)
        self.preview = preview = self.make_preview()
        self.rules.set_title(self.strategy_title())
        self.rules.border_subtitle = strategy_text.backend(strategy)
        self.rules.placeholder = _("A strategy is a list of rules. Press a to add one.")
        self.rules.set_rows(strategy.rules)
        rows: list[Placed | None] = list(preview.messages)
        if preview.cache_lost_at is not None:
            rows.insert(preview.cache_lost_at, None)
        self.request.set_title(_("Next request · {n} messages", n=len(preview.messages)))
        self.request.set_rows(rows, self._row_of_rule(rows) if self._reads_rule else None)

    @work(thread=True, exclusive=True, group="past")
    def _find_last_request(self, session: Session) -> None:
        with self.showing_refusals():
            self.strategy_draft.previewer.last_request = last_request(session, stop_if_cancelled)
        self.call_later(self.refresh_view)

    def _row_of_rule(self, rows: Sequence[Placed | None]) -> int | None:
        """The last message of the rule being worked on, so that its effect is in view."""
        rule = self.rules.current
        if self._typing and self._typing[0] is None:
            rule = next((rule for rule in self.rules.rows if rule.kind == "input"), None)
        if rule is None:
            return None
        for index in reversed(range(len(rows))):
            row = rows[index]
            if row and rule.id in row.rules:
                return index
        return None

    def _rule_cells(self, rule: Rule) -> list[Cell]:
        found = self.preview.assembly.diagnostics if self.preview else ()
        return strategy_text.rule_cells(rule, self.strategy_draft.strategy, any(d.rule_id == rule.id for d in found))

    def _message_cells(self, item: Placed | None) -> list[Cell]:
        if item is None:
            return request_text.cache_cells()
        return request_text.cells(item, self.strategy_draft.previewer.tokens.of(item.node))

    @on(LineList.Moved)
    def _moved(self, moved: LineList.Moved) -> None:
        if moved.control_list is self.rules and self.rules.has_focus:
            row = self._row_of_rule(self.request.rows)
            if row is not None:
                self.request.move_to(row)
        self._read_current()

    def on_descendant_focus(self) -> None:
        if self.rules.has_focus or self.request.has_focus:
            self._reads_rule = self.rules.has_focus
            self._read_current()
        if self._typing and not self.area.has_focus:
            self._stop_typing()

    def watch_wire_view(self) -> None:
        self._read_current()

    def _read_current(self) -> None:
        if self.wire_view == "message":
            self.pane.set_title(_("Wire JSON of the message"))
        elif self.wire_view == "request":
            self.pane.set_title(_("Wire JSON of the request"))
        else:
            self.pane.set_title(_("Rule") if self._reads_rule else _("Message"))
        if not self._typing:
            # The whole request is the same on every row, so it keeps its scroll position.
            cursors = None if self.wire_view == "request" else (self.rules.cursor, self.request.cursor)
            subject = self.wire_view, self._reads_rule, cursors
            self.pane.show(subject, partial(self._passages, self.rules.current, self.request.current))

    def _passages(self, rule: Rule | None, item: Placed | None) -> list[Passage]:
        config = self.session.config
        if self.preview and self.wire_view == "request":
            return request_text.wire(wire_request(self.preview.assembly.nodes, config))
        if self.preview and self.wire_view == "off" and self._reads_rule:
            return _rule_passages(rule, self.preview) if rule else []
        if not item:
            return []
        if self.wire_view == "off":
            return request_text.details(item)
        return request_text.wire(wire_message(item.node, config))

    def _rule_index(self) -> int:
        if not self.rules.rows:
            raise Refusal(Code.EMPTY, phrase("There is no rule yet."), phrase("Press a to add one."))
        return self.rules.cursor

    def action_switch(self) -> None:
        def toggle(strategy_draft: StrategyDraft) -> None:
            index = self._rule_index()
            strategy_draft.change_rule(index, enabled=not strategy_draft.strategy.rules[index].enabled)

        self.change(toggle)

    def action_reorder(self, by: int) -> None:
        self.change(lambda strategy_draft: self.rules.move_to(strategy_draft.move_rule(self._rule_index(), by)))

    def action_cycle(self, field: str) -> None:
        self.change(lambda strategy_draft: strategy_draft.cycle_rule(self._rule_index(), field))

    def action_remove(self) -> None:
        self.change(lambda strategy_draft: strategy_draft.remove_rule(self._rule_index()))

    def action_backend(self) -> None:
        self.change(StrategyDraft.toggle_standard)

    def action_wire(self) -> None:
        following = _WIRE_VIEWS.index(self.wire_view) + 1
        self.wire_view = _WIRE_VIEWS[following % len(_WIRE_VIEWS)]

    @work(group="dialog")
    async def action_add(self) -> None:
        kinds = dict(zip(_ANSWER_KEYS, self.strategy_draft.addable_kinds(), strict=False))
        answers = [Answer(key, localise(SOURCES[kind].name)) for key, kind in kinds.items()]
        key = await self.app.push_screen_wait(ChoiceScreen(_("Add a rule"), _("It goes below the cursor."), answers))
        if not key:
            return
        index = min(self.rules.cursor + 1, len(self.rules.rows))
        self.change(lambda strategy_draft: strategy_draft.add_rule(kinds[key], index))
        self.rules.move_to(index)
        if SOURCES[kinds[key]].is_text:
            self.action_edit()

    def action_ask(self, name: str) -> None:
        with self.showing_refusals():
            index, strategy_draft = self._rule_index(), self.strategy_draft
            rule = strategy_draft.strategy.rules[index]
            field = Field("value", _("Name"), rule.name)
            if name == "depth":
                strategy_draft.require_adjustable(rule)
                field = Field(
                    "value", _("Depth"), rule.depth, hint=_("0 is the very end; empty keeps the rule's place")
                )
            form = FormScreen(
                strategy_text.rule_name(rule),
                [field],
                lambda value: strategy_draft.change_rule(index, **{name: value.strip() or None}),
            )
            self.app.push_screen(form, lambda _result: self.strategy_changed())

    @on(LineList.Activated)
    def action_edit(self) -> None:
        if self.request.has_focus:
            self.action_zoom()
            return
        with self.showing_refusals():
            index = self._rule_index()
            rule = self.strategy_draft.strategy.rules[index]
            self.strategy_draft.require_text(rule)
            self._start_typing(index, rule.text, strategy_text.rule_name(rule))

    def action_trial(self) -> None:
        self._start_typing(None, self.strategy_draft.trial_input, _("Trial input"))

    def _start_typing(self, index: int | None, text: str, title: str) -> None:
        editable = Editable(text)
        with self.area.prevent(TextArea.Changed):
            self.area.load_text(editable.text)
        self.area.border_title, self.area.border_subtitle = Content(visible(title)), _("esc done")
        self.area.move_cursor(self.area.document.end)
        self.leave_pane()
        self.add_class("-typing")
        self.set_focus(self.area)
        self._typing, self._reads_rule = (index, editable), True
        self.refresh_bindings()

    @on(TextArea.Changed)
    def _typed(self) -> None:
        if self._typing:
            index, editable = self._typing
            text = editable.restore(self.area.text)
            if index is None:
                self.strategy_draft.trial_input = text
                self.refresh_view()
            else:
                self.change(lambda strategy_draft: strategy_draft.change_rule(index, text=text))

    def _stop_typing(self) -> None:
        self._typed()
        self._typing = None
        self.remove_class("-typing")
        self.refresh_bindings()
        self._read_current()

    def action_past(self) -> None:
        if self.preview:
            self.app.push_screen(make_screen("past-requests", self.open_session, self.preview))

    def action_back(self) -> None:
        if self._typing:
            self._stop_typing()
            self.rules.focus()
        else:
            super().action_back()


def _rule_passages(rule: Rule, preview: Preview) -> list[Passage]:
    verdicts = verdicts_in(preview.assembly.notes) if rule.kind == "worldbook" else ()
    diagnostics = [found for found in preview.assembly.diagnostics if found.rule_id in (rule.id, None)]
    return tavern_text.verdicts(verdicts) + strategy_text.rule_details(rule, diagnostics)
