"""Where a role-play session's own texts go when its strategy does not say."""

from dsh_workbench.engines.assembly.sources import BLOCK_KIND, CANON_KIND, RULES_KIND
from dsh_workbench.engines.assembly.strategy import Rule, Strategy


def with_character(strategy: Strategy) -> Strategy:
    """Adds whichever of the three the strategy does not place itself. To leave one out, switch its rule off."""
    rules = list(strategy.rules)
    kinds = [rule.kind for rule in rules]
    at = kinds.index("native-system") + 1 if "native-system" in kinds else 0
    rules[at:at] = [
        Rule(id=kind.replace(".", "-"), kind=kind, role="system")
        for kind in (CANON_KIND, RULES_KIND)
        if kind not in kinds
    ]
    if BLOCK_KIND not in kinds:
        rules.append(Rule(id="interlude-block", kind=BLOCK_KIND, role="user", delivery="pre-step"))
    return strategy if len(rules) == len(kinds) else strategy.model_copy(update={"rules": rules})
