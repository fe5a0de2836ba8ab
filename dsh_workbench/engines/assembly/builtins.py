"""The strategies that ship with the workbench. Their texts are for the model, so they are never translated."""

from dsh_workbench.engines.history.policy import ContentTypes, Policy, SourceChoice
from dsh_workbench.engines.strategy.format import TEXT_KIND, Layout, Rule, Strategy

SYSTEM, HISTORY, INPUT = (Rule(id=kind, kind=kind) for kind in ("native-system", "history", "input"))
DEFAULT = Strategy.of("DSH default", SYSTEM, HISTORY, INPUT, standard=True)

_OLD_COPIES = [SourceChoice(kind=kind, include=False) for kind in ("system-prompt", "runtime-context", "time-context")]
_LEAN = Policy(version=1, enabled=True, sources=_OLD_COPIES, content_types=ContentTypes(), fragments=[])


def text_rule(rule_id: str, text: str, **fields: object) -> Rule:
    return Rule.validated(**{"id": rule_id, "kind": TEXT_KIND, "input_mode": "text", "text": text, **fields})


SLOT_FIRST = "builtin-native-slots"
_TAVERN = Strategy.of(
    "Tavern",
    SYSTEM,
    *(Rule(id=kind, kind=kind) for kind in ("preset", "persona", "character", "worldbook")),
    HISTORY,
    INPUT,
    Rule(id="phi", kind="phi"),
    standard=True,
)
_SLOTS = Layout(version=1, source="preset-slots", identity="position", priority=["preset", "resource", "default"])

BUILTINS = {
    "builtin-native": DEFAULT,
    "builtin-lean": Strategy.of("Lean history", SYSTEM, HISTORY, INPUT, policy=_LEAN),
    "builtin-brief": Strategy.of(
        "Brief answers",
        SYSTEM,
        HISTORY,
        INPUT,
        text_rule("brief", "Lead with the answer. Add only what I need in order to act on it.", delivery="pre-step"),
        standard=True,
    ),
    "builtin-chinese": Strategy.of(
        "用中文回答",
        SYSTEM,
        text_rule("chinese", "请始终用简体中文思考和回答；代码、命令、路径和报错信息保持原文。", role="system"),
        HISTORY,
        INPUT,
        standard=True,
    ),
    "builtin-note": Strategy.of(
        "Author's note",
        SYSTEM,
        HISTORY,
        INPUT,
        text_rule("note", "[Stay in character and in the scene. Never speak or decide for the other person.]", depth=3),
    ),
    "builtin-fresh": Strategy.of("No memory", SYSTEM, HISTORY.changed(enabled=False), INPUT),
    SLOT_FIRST: _TAVERN.changed(name="Tavern, slot-first", layout=_SLOTS),
    "builtin-native-roles": _TAVERN.changed(name="Tavern, identity-first", placement="native-roles"),
    "builtin-st": _TAVERN.changed(name="Tavern, advanced", layout=_SLOTS, backend=None),
}
