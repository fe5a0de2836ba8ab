"""Strategies and their rules as list rows and as passages."""

from pathlib import PurePath

from dsh_workbench.engines.assembly.applied import Applied
from dsh_workbench.engines.assembly.checks import check_strategy
from dsh_workbench.engines.assembly.library import Saved
from dsh_workbench.engines.assembly.sources import SOURCES
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.curation.diff import word_diff
from dsh_workbench.engines.messages.describe import one_line
from dsh_workbench.engines.strategy.diagnostics import Diagnostic
from dsh_workbench.engines.strategy.format import TEXT_KIND, Rule, Strategy
from dsh_workbench.ui import passages
from dsh_workbench.ui.format import term
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import GAP, Passage, line
from dsh_workbench.widgets.line_list import Cell

Entry = Saved | Refusal


def backend(strategy: Strategy) -> str:
    return _("standard") if strategy.is_standard else _("advanced")


def in_force(applied: Applied | None) -> str:
    return _("in force: {name}", name=applied.strategy.name) if applied else _("no strategy in force")


def cells(entry: Entry, applied: Applied | None) -> list[Cell]:
    if isinstance(entry, Refusal):
        return [
            Cell("  "),
            Cell(PurePath(entry.cause.fields["path"]).name, "muted", 0),
            Cell(f" {_('damaged')}", "drop"),
        ]
    mark, state = Cell("  "), Cell(_("built-in") if entry.is_builtin else "", "muted", 18, right=True)
    if applied and (applied.library_id or "") == entry.id:
        differs = applied.strategy != entry.strategy
        style = "summarise" if differs else "keep"
        mark, state = Cell("● ", style), Cell(_("applied, differs") if differs else _("applied"), style, 18, right=True)
    return [mark, Cell(entry.strategy.name, "strong", 0), state, Cell(backend(entry.strategy), "muted", 10, right=True)]


def details(entry: Entry, applied: Applied | None) -> list[Passage]:
    if isinstance(entry, Refusal):
        return [line((localise(entry), "drop"))]
    strategy = entry.strategy
    kinds = (
        _("It also runs in dsh-prompt-assembler on stock DSH.")
        if strategy.is_standard
        else _("It runs through the bridge.")
    )
    result = [line((strategy.name, "strong")), line((kinds, "muted")), *map(diagnostic, check_strategy(strategy)), GAP]
    for rule in strategy.rules:
        result.append(
            line(
                ("● " if rule.enabled else "○ ", "keep" if rule.enabled else "muted"),
                (rule_name(rule), ""),
                (f"  {rule_settings(rule, strategy)}", "muted"),
            )
        )
        if rule.text:
            result += passages.plain(rule.text, "tool")
    policy = strategy.history_policy
    if policy and policy.enabled:
        excluded = sorted(policy.excluded_kinds)
        if not strategy.is_standard:
            excluded += [term(kind) for kind, is_kept in policy.content_types if not is_kept]
            excluded += [f"{fragment.start}…{fragment.end}" for fragment in policy.fragments if fragment.enabled]
        result += [GAP, line((_("History filter"), "strong"), (f"  {', '.join(excluded)}", "muted"))]
    if applied and applied.library_id == entry.id and applied.strategy != strategy:
        note = _("The session's snapshot differs from the library. Apply again to bring it up to this:")
        texts = (version.exported().decode() for version in (applied.strategy, strategy))
        result += [GAP, line((note, "summarise")), *passages.differences(word_diff(*texts))]
    return result


def diagnostic(found: Diagnostic) -> Passage:
    return line((f"{found.code} {localise(found.message)}", "drop" if found.is_error else "summarise"))


def rule_name(rule: Rule) -> str:
    if rule.name:
        return rule.name
    if rule.kind == TEXT_KIND:
        return rule.id
    source = SOURCES.get(rule.kind)
    return localise(source.name) if source else rule.kind


def rule_settings(rule: Rule, strategy: Strategy) -> str:
    source = SOURCES.get(rule.kind)
    if not source:
        return _("source missing")
    if source.blocks is None:
        return _("switch") if source.sections else ""
    settings = [
        "" if rule.role == "preserve" else rule.role,
        "" if rule.depth is None else _("depth {n}", n=rule.depth),
        _("snapshot") if rule.lifetime == "snapshot" else "",
        (rule.delivery or "context") if strategy.is_standard and rule.role == "user" else "",
    ]
    return " · ".join(filter(None, settings))


def rule_cells(rule: Rule, strategy: Strategy, has_problem: bool) -> list[Cell]:
    return [
        Cell("● " if rule.enabled else "○ ", "keep" if rule.enabled else "muted"),
        Cell(one_line(rule_name(rule), 24), "strong" if rule.enabled else "muted"),
        Cell(f"  {one_line(rule.text, 120)}", "muted", 0),
        Cell(f" {rule_settings(rule, strategy)}", "tool"),
        Cell(" !" if has_problem else "", "drop"),
    ]


def rule_details(rule: Rule, diagnostics: list[Diagnostic]) -> list[Passage]:
    result = [diagnostic(found) for found in diagnostics]
    if rule.text:
        result += passages.plain(rule.text)
    if source := SOURCES.get(rule.kind):
        if result:
            result.append(GAP)
        result += [line((f"{_('Holds')}  ", "strong"), (localise(source.holds), "muted"))]
        result += [line((f"{_('From')}  ", "strong"), (localise(source.comes_from), "muted"))]
    return result
