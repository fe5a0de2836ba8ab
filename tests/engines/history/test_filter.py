import pytest

from dsh_workbench.engines.history.filter import HistoryFilter, surviving
from dsh_workbench.engines.history.fragments import cut_fragments
from dsh_workbench.engines.history.overview import REASONS, exclusion_plan, source_uses
from dsh_workbench.engines.history.policy import Fragment
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.tokens import TokenCache
from tests.engines.assembly.support import policy
from tests.support.logs import reasoning, text, tool_call


def fragment(start="[[", end="]]", mode="literal"):
    return Fragment(id="panel", source_kind="model", start=start, end=end, mode=mode, enabled=True)


def node(seq, turn, role, kind, *blocks, **source):
    message = {"id": f"m{seq}", "role": role, "source": {"kind": kind, **source}, "content": [*blocks] or [text("x")]}
    return ContextMessage(seq, turn, message)


HISTORY = [
    node(0, 1, "system", "system-prompt"),
    node(1, 1, "user", "compact-checkpoint"),
    node(2, 1, "user", "runtime-context"),
    node(3, 1, "user", "user", text("Look."), {"type": "image"}),
    node(4, 1, "assistant", "model", reasoning("Hm."), tool_call("c")),
    node(5, 1, "tool", "tool"),
    node(6, 2, "user", "interlude", summary="QQ 私聊消息"),
    node(7, 2, "user", "interlude", summary="tick"),
    node(8, 2, "assistant", "model", reasoning("Hm."), text("Hi [[hp=3]]there")),
    node(9, 2, "assistant", "model", text("[[open")),
    node(10, 2, "assistant", "model", text("stray]]")),
    node(11, 2, "assistant", "model", text("[[all]]\n")),
    node(12, 2, "assistant", "model", replayState={"other": 1}),
    node(13, 3, "system", "system-prompt", text("New.")),
    node(14, 3, "user", "runtime-context"),
    node(15, 3, "user", "user"),
]
CUTTING = policy(fragments=[fragment()])
CASES = [
    (policy("system-prompt"), 0, "exclude", "SYSTEM_REASSEMBLED"),
    (policy("system-prompt"), 13, "keep", "CURRENT_SYSTEM_PROMPT"),
    (policy("compact-checkpoint"), 1, "keep", "NATIVE_REPLACEMENT_RETAINED"),
    (policy("runtime-context"), 2, "exclude", "SOURCE_EXCLUDED"),
    (policy("runtime-context"), 14, "keep", "CURRENT_RUNTIME_CONTEXT"),
    (policy("user"), 15, "keep", "CURRENT_OR_ASSEMBLED_CONTENT"),
    (policy("tool"), 5, "keep", "PROTECTED_PROTOCOL_MESSAGE"),
    (policy("model"), 4, "keep", "PROTECTED_PROTOCOL_MESSAGE"),
    (policy("model"), 12, "keep", "SOURCE_REPLAY_RETAINED"),
    (policy("interlude"), 6, "keep", "PERSON_THROUGH_PLUGIN"),
    (policy("interlude"), 7, "exclude", "SOURCE_EXCLUDED"),
    (policy(image=False), 3, "cut", "IMAGE_EXCLUDED"),
    (policy(text=False), 3, "cut", "TEXT_EXCLUDED"),
    (policy(reasoning=False), 4, "keep", "REASONING_REQUIRED_OR_UNVERIFIED"),
    (policy(reasoning=False), 8, "cut", "REASONING_EXCLUDED"),
    (CUTTING, 8, "cut", "FRAGMENT_REMOVED"),
    (CUTTING, 9, "keep", "UNCLOSED_FRAGMENT"),
    (CUTTING, 10, "keep", "AMBIGUOUS_FRAGMENT"),
    (CUTTING, 11, "exclude", "EMPTY_AFTER_FILTER"),
]


@pytest.mark.parametrize(("chosen", "index", "action", "reason"), CASES)
def test_reasons(chosen, index, action, reason):
    decision = HistoryFilter(chosen, True).decide(HISTORY, open_turn=3)[index]
    assert (decision.action, decision.reasons[-1]) == (action, reason)
    assert surviving(HistoryFilter(chosen.changed(enabled=False), True).decide(HISTORY)) == HISTORY


def test_every_reason_is_worded_and_tried():
    assert {case[-1] for case in CASES} == REASONS.keys() - {"SECTIONS_IN_FORCE"}  # tried in tests/system/releases


def test_standard_filter_keeps_the_dialogue_whole():
    assert surviving(HistoryFilter(policy("user", "model", reasoning=False), False).decide(HISTORY)) == HISTORY


def test_remembered_decision_follows_an_edit():
    remembering = HistoryFilter(CUTTING, True)
    assert remembering.decide([HISTORY[8]])[0].result.text == "Hi there"
    assert remembering.decide([HISTORY[8].with_content([text("Bye[[x]]")])])[0].result.text == "Bye"


def test_overview_and_writing_once():
    decisions = HistoryFilter(policy("interlude", "system-prompt"), True).decide(HISTORY)
    uses = {use.kind: use for use in source_uses(decisions, ["absent"], TokenCache())}
    assert (uses["interlude"].messages, uses["interlude"].tokens, uses["interlude"].saved) == (2, 10, 5)
    assert uses["absent"].messages == 0
    assert [getattr(change, "blocks", change.word) for change in exclusion_plan("p", HISTORY, decisions).changes] == [
        [text("New.")],
        "hide",
        "hide",
    ]


@pytest.mark.parametrize(
    ("mode", "before", "after", "problems"),
    [
        ("literal", "Hi [[hp=3]]there[[]]", "Hi there", []),
        ("literal", "[[a[[b]]]]", None, ["AMBIGUOUS_FRAGMENT"]),
        ("literal", "[[a]] [[b", None, ["UNCLOSED_FRAGMENT"]),
        ("lines", "a\n[[\nb\n]]\nc", "a\nc", []),
        ("lines", "a\r\n[[\r\nb\r\n]]", "a\r\n", []),
        ("lines", "a [[b]]", None, []),
        ("lines", "```ls``` lists\n[[\nb\n]]", "```ls``` lists\n", []),
        ("lines", "````\n```\n[[\n]]\n````\n~~~\n[[\n~~~", None, []),
    ],
)
def test_fragments(mode, before, after, problems):
    assert cut_fragments(before, [fragment(mode=mode)]) == (after or before, problems)


def test_overlapping_fragments_merge():
    assert cut_fragments("a[[b<c]]d>e", [fragment(), fragment("<", ">")]) == ("ae", [])
