"""What is wrong with a strategy whatever the session: its rules, and the standard backend's limits."""

from collections.abc import Iterator

from dsh_workbench.engines.assembly.sources import SOURCES
from dsh_workbench.engines.base.errors import Phrase, phrase
from dsh_workbench.engines.strategy import template
from dsh_workbench.engines.strategy.diagnostics import Diagnostic, DiagnosticCode
from dsh_workbench.engines.strategy.format import TEXT_KIND, Rule, Strategy

_SYSTEM, _HISTORY, _BEFORE_INPUT, _INPUT, _CONTEXT, _AFTER_INPUT = range(6)


def check_strategy(strategy: Strategy) -> Iterator[Diagnostic]:
    seen: set[str] = set()
    for rule in strategy.rules:
        source = SOURCES.get(rule.kind)
        if source is None:
            if rule.enabled:
                message = phrase(
                    "No source “{kind}” is installed, so rule {id} is skipped.", kind=rule.kind, id=rule.id
                )
                yield Diagnostic(DiagnosticCode.ASSEMBLY_SOURCE_UNAVAILABLE, message, rule.id)
        elif rule.kind in seen and not (source.is_text or rule.input_mode):
            yield _invalid(rule, phrase("“{kind}” can appear only once.", kind=rule.kind))
        elif source.blocks is None and (rule.role, rule.lifetime, rule.depth) != ("preserve", "request", None):
            yield _invalid(rule, phrase("Rule {id} is DSH's own, and takes no role, lifetime or depth.", id=rule.id))
        if not rule.input_mode:
            seen.add(rule.kind)
    if strategy.is_standard:
        yield from _check_standard(strategy)


def running_rules(strategy: Strategy) -> list[Rule]:
    """The enabled rules that place something."""
    return [
        rule for rule in strategy.rules if rule.enabled and rule.kind in SOURCES and not SOURCES[rule.kind].sections
    ]


def standard_region(kind: str, role: str, delivery: str | None, is_after_input: bool) -> int:
    """Which of a standard request's six fixed regions a text belongs to. They are numbered in their order."""
    if kind == "history":
        return _HISTORY
    if kind == "input":
        return _INPUT
    if role != "user":
        return _SYSTEM
    if delivery != "pre-step":
        return _CONTEXT
    return _AFTER_INPUT if is_after_input else _BEFORE_INPUT


def _check_standard(strategy: Strategy) -> Iterator[Diagnostic]:
    rules = running_rules(strategy)
    kinds = [rule.kind for rule in rules]
    if "history" not in kinds or "input" not in kinds or kinds.index("input") < kinds.index("history"):
        yield unsupported(None, phrase("history and then input must both be on"))
        return
    if strategy.placement == "st":
        yield unsupported(None, phrase("it has no “st” placement"))
    if strategy.history_policy and strategy.history_policy.needs_advanced:
        message = phrase("Only an advanced strategy can filter reasoning, images or fragments.")
        yield Diagnostic(DiagnosticCode.HISTORY_ADVANCED_REQUIRED, message, is_error=True)
    reached = _SYSTEM
    for index, rule in enumerate(rules):
        region = standard_region(rule.kind, rule.role, rule.delivery, index > kinds.index("input"))
        if rule.depth is not None or rule.lifetime == "snapshot" or rule.role == "assistant":
            yield unsupported(
                rule, phrase("rule {id} may not have a depth, a snapshot or the assistant's role", id=rule.id)
            )
        elif region < reached and strategy.placement == "modules":
            order = phrase("rule {id} breaks the order system, history, pre-step, input, context, pre-step", id=rule.id)
            yield unsupported(rule, order)
        elif region < reached and rule.role != "preserve":
            message = phrase("Rule {id} is moved to its region of the request.", id=rule.id)
            yield Diagnostic(DiagnosticCode.NATIVE_PLACEMENT_ADJUSTED, message, rule.id)
        reached = max(reached, region)
        if rule.kind == TEXT_KIND and (tag := template.first_tag_beyond_plugin(rule.text)):
            message = phrase("dsh-prompt-assembler cannot read {tag} in rule {id}.", tag=tag[:60], id=rule.id)
            yield Diagnostic(DiagnosticCode.NATIVE_TEXT_VARIABLE_UNAVAILABLE, message, rule.id)


def _invalid(rule: Rule, message: Phrase) -> Diagnostic:
    return Diagnostic(DiagnosticCode.ASSEMBLY_RULE_INVALID, message, rule.id, is_error=True)


def unsupported(rule: Rule | None, limit: Phrase) -> Diagnostic:
    message = phrase("In a standard strategy {limit}; make it advanced.", limit=limit)
    return Diagnostic(DiagnosticCode.ASSEMBLY_NATIVE_UNSUPPORTED, message, rule.id if rule else None, is_error=True)
