"""A history filter's settings and decisions as list rows and as passages."""

from dsh_workbench.engines.assembly.strategy_draft import StrategyDraft
from dsh_workbench.engines.history.filter import Decision
from dsh_workbench.engines.history.overview import REASONS, SourceUse, saving
from dsh_workbench.engines.history.policy import Fragment
from dsh_workbench.engines.messages.describe import first_words
from dsh_workbench.engines.messages.tokens import TokenCache
from dsh_workbench.ui import message_text
from dsh_workbench.ui.format import count, speaker, term
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import Passage, line
from dsh_workbench.widgets.line_list import Cell

Setting = SourceUse | Fragment | str
"""A string is either "filter", for the main switch, or a kind of content."""


def setting_cells(setting: Setting, strategy_draft: StrategyDraft) -> list[Cell]:
    policy = strategy_draft.policy
    if setting == "filter":
        power = Cell(_("on"), "keep") if policy.enabled else Cell(_("off"), "muted")
        return [Cell("● " if policy.enabled else "○ ", power.style), Cell(_("History filter"), "strong", 0), power]
    figures = ""
    if isinstance(setting, SourceUse):
        names = {"system-prompt": _("old system prompts"), "runtime-context": _("old runtime contexts")}
        names |= {"user": _("your prompts"), "model": _("replies"), "tool": _("tool output")}
        name, is_excluded = names.get(setting.kind, setting.kind), setting.kind in policy.excluded_kinds
        figures = f"{setting.messages:>5}×{count(setting.tokens):>7} "
    elif isinstance(setting, Fragment):
        name, is_excluded = f"{setting.start} … {setting.end}  {setting.source_kind}", setting.enabled
    else:
        name = _("{kind} in any message", kind=term(setting))
        is_excluded = not getattr(strategy_draft.content_types, setting)
    if isinstance(setting, SourceUse) and setting.kind == "tool":
        state, style = _("protected"), "muted"
    elif is_excluded:
        state, style = _("excluded"), "drop"
    else:
        state, style = _("kept"), "keep"
    if not policy.enabled:
        style = "muted"
    return [Cell("  "), Cell(name, "", 0), Cell(figures, "muted"), Cell(state, style, 9, right=True)]


def reasons(decision: Decision) -> str:
    return "; ".join(localise(REASONS[code]) for code in decision.reasons)


def decision_cells(decision: Decision, tokens: TokenCache) -> list[Cell]:
    node, saved = decision.node, saving(decision, tokens)
    actions = {"keep": (_("kept"), "muted"), "cut": (_("cut"), "summarise"), "exclude": (_("excluded"), "drop")}
    action, style = actions[decision.action]
    name, name_style = speaker(node)
    return [
        Cell(action, style, 9),
        Cell(name, name_style, 9),
        Cell(first_words(node), "muted" if decision.result is None else "", 0),
        Cell(f" {reasons(decision)}", style, 0) if decision.reasons else Cell(""),
        Cell(f"−{count(saved)}" if saved else "", style, 7, right=True),
    ]


def decision_details(decision: Decision) -> list[Passage]:
    node, result = decision.node, decision.result
    notes = [line((f"{code} ", "muted"), (localise(REASONS[code]), "summarise")) for code in decision.reasons]
    body = (
        message_text.body(node) if result is None or result is node else message_text.cuts(node.content, result.content)
    )
    return [message_text.heading(node, None), *notes, *body]


def about(setting: Setting) -> list[Passage]:
    if isinstance(setting, SourceUse):
        text = _(
            "Earlier messages whose source is “{kind}”, with their count and tokens. Saved now: {tokens} tokens.",
            kind=setting.kind,
            tokens=count(setting.saved),
        )
    elif isinstance(setting, Fragment):
        text = _("Cuts what lies between the delimiters, and them too. e edits it, x deletes it.")
    elif setting == "reasoning":
        text = _("Earlier reasoning. It stays in turns that used tools, where the provider needs it.")
    elif setting == "filter":
        text = _("Space switches a row, and f adds a fragment to cut. Switching the filter off brings everything back.")
    else:
        text = _("Blocks of this kind in earlier messages, tool output aside.")
    return [line((text, ""))]


def not_erasing(upload_is_on: bool | None) -> str:
    uploads = {
        True: _("Filtering is not erasing: the log keeps it all. DSH's log upload: on."),
        False: _("Filtering is not erasing: the log keeps it all. DSH's log upload: off."),
        None: _("Filtering is not erasing: the log keeps it all. DSH's log upload: unknown."),
    }
    return uploads[upload_is_on]
