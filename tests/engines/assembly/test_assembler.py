from collections import Counter
from random import Random

import pytest

from dsh_workbench.engines.assembly import snapshots
from dsh_workbench.engines.assembly.assembler import Assembler
from dsh_workbench.engines.assembly.builtins import BUILTINS, DEFAULT, HISTORY, INPUT, SYSTEM, text_rule
from dsh_workbench.engines.assembly.placed import Placed, added_message
from dsh_workbench.engines.assembly.preview import Previewer, compare
from dsh_workbench.engines.history.filter import surviving
from dsh_workbench.engines.log.rules import check_sendable
from dsh_workbench.engines.strategy.assembly_input import AssemblyInput
from dsh_workbench.engines.strategy.format import Rule, Strategy
from tests.engines.assembly.support import assemble, codes, policy, read, texts
from tests.support.logs import START, LogBuilder, text, tool_call
from tests.support.logs import SYSTEM_PROMPT as S

NATIVE = SYSTEM, HISTORY, INPUT
UNSUPPORTED = "ASSEMBLY_NATIVE_UNSUPPORTED", True


@pytest.fixture
def session(env):
    return read(env, LogBuilder(cwd="/{{model}}").turn("U1", "A2", outputs=["T1", "T2"]))


@pytest.mark.parametrize(("depth", "index"), [(0, 7), (1, 6), (2, 5), (3, 5), (4, 5), (5, 2), (6, 1), (99, 1)])
def test_depth_never_splits_an_exchange(session, depth, index):
    expected = [S, "U1", "call", "T1", "T2", "A2", "Next"]
    expected[index:index] = "X", "Y"
    rules = [text_rule(name, name, depth=depth) for name in "XY"]
    assert texts(assemble(session, *rules, *NATIVE)) == expected


def test_standard_regions(session):
    before, after = (text_rule(name, name, delivery="pre-step") for name in ("before", "after"))
    rules = SYSTEM, HISTORY, before, INPUT, after, text_rule("context", "context"), text_rule("s", "s", role="system")
    strategy = Strategy.of("Regrouped", *rules, standard=True).changed(placement="native-roles")
    assembly = Assembler().assemble(strategy, AssemblyInput.of_next_turn(session, START, "Next"))
    assert (texts(assembly)[0], *texts(assembly)[-4:]) == (f"{S}\n\ns", "before", "Next", "context", "after")
    assert codes(assembly) == [("NATIVE_PLACEMENT_ADJUSTED", False)] * 2
    assert codes(assemble(session, *rules, standard=True)) == [UNSUPPORTED] * 2


def test_variables_are_filled_once_and_can_be_escaped(session):
    assembly = assemble(session, text_rule("a", r"{{ cwd }} {{model}} \{{user}} {a}"))
    assert texts(assembly) == ["/{{model}} deepseek-flash {{user}} {a}"]


def test_later_system_text_repeats_the_prompt_or_joins_it(env, session):
    rules = *NATIVE, text_rule("a", "X", role="system")
    flash = texts(assemble(session, *rules))
    assert (flash[0], flash[-1]) == (S, f"{S}\n\nX")
    pro = assemble(read(env, LogBuilder("pro", model="deepseek-v4-pro").turn("U", "A")), *rules)
    assert texts(pro) == [f"{S}\n\nX", "U", "A", "Next"]
    assert codes(pro) == [("ASSEMBLY_SYSTEM_UPDATES_UNSUPPORTED", False)]


@pytest.mark.parametrize(
    ("off", "left"),
    [("dsh.sandbox-policy", ["Now:\n\nAsk."]), ("dsh.approval-policy", ["Now:\n\nBox."]), ("dsh.runtime-context", [])],
)
def test_switches(env, off, left):
    log = LogBuilder()
    log.open_turn()
    sections = [{"name": "sandbox:policy", "text": "Box."}, {"name": "approval:policy", "text": "Ask."}]
    log.user("Now:\n\nBox.\n\nAsk.", kind="runtime-context", sections=sections)
    log.close_turn()
    session, switch = read(env, log), Rule(id="switch", kind=off)
    assert texts(assemble(session, HISTORY, switch)) == ["Now:\n\nBox.\n\nAsk."]
    assert texts(assemble(session, HISTORY, INPUT, switch.changed(enabled=False))) == [*left, "Next"]


@pytest.mark.parametrize(
    ("rules", "standard", "expected"),
    [
        ([], False, ("ASSEMBLY_EMPTY", True)),
        ([SYSTEM], False, ("ASSEMBLY_SYSTEM_ONLY", False)),
        ([INPUT, Rule(id="lore", kind="tavern.mvu/state")], False, ("ASSEMBLY_SOURCE_UNAVAILABLE", False)),
        ([INPUT, INPUT.changed(id="again")], False, ("ASSEMBLY_RULE_INVALID", True)),
        ([INPUT.changed(depth=1)], False, ("ASSEMBLY_RULE_INVALID", True)),
        ([INPUT, text_rule("a", "{{char}}")], False, ("NATIVE_TEXT_VARIABLE_UNAVAILABLE", True)),
        ([text_rule(name, "x" * 500_000) for name in "abcde"], False, ("ASSEMBLY_TOO_LARGE", True)),
        ([*NATIVE, text_rule("a", "{{date}}")], True, ("NATIVE_TEXT_VARIABLE_UNAVAILABLE", False)),
        ([SYSTEM, INPUT], True, UNSUPPORTED),
        ([SYSTEM, INPUT, HISTORY], True, UNSUPPORTED),
        ([*NATIVE, text_rule("a", "x", depth=0)], True, UNSUPPORTED),
        ([*NATIVE, text_rule("a", "x", lifetime="snapshot")], True, UNSUPPORTED),
        ([*NATIVE, text_rule("a", "x", role="assistant")], True, UNSUPPORTED),
    ],
)
def test_diagnostics(session, rules, standard, expected):
    assert codes(assemble(session, *rules, standard=standard)) == [expected]


def test_standard_strategy_cannot_filter_content(session):
    assembly = assemble(session, *NATIVE, standard=True, policy=policy(image=False))
    assert codes(assembly) == [("HISTORY_ADVANCED_REQUIRED", True)]


@pytest.mark.parametrize("name", BUILTINS)
def test_builtins_raise_no_diagnostic(session, name):
    assert codes(Assembler().assemble(BUILTINS[name], AssemblyInput.of_next_turn(session, START))) == []


def test_snapshots_accumulate_where_they_were_sent(session):
    context, diagnostics = session.context, []

    def request(length, note, earlier, rules=("n",), filtered=None):
        placed = [Placed(node, ("history",)) for node in context[:length] if node.text != filtered]
        placed += [Placed(added_message("n:text", "user", note), ("n",))] if note else []
        inputs = AssemblyInput(session, context[:length], [], None, START)
        result, kept = snapshots.retain(placed, inputs, earlier, set(rules), diagnostics)
        return [item.node.text or "call" for item in result][1:], kept

    _, one = request(2, "v1", [])
    assert request(5, "v1", one) == (["U1", "v1", "call", "T1", "T2"], one)
    _, two = request(5, "v2", one)
    assert request(6, "v2", two, filtered="U1")[0] == ["v1", "call", "T1", "T2", "v2", "A2"]
    sent, noticed = request(6, "", two)
    assert "no longer apply" in sent[-1]
    assert request(6, "", noticed) == (sent, noticed)
    assert request(2, "", two, rules=()) == (["U1"], [])
    assert diagnostics == []
    assert request(2, "v1", two) == (["U1", "v1"], one)
    assert [found.code for found in diagnostics] == ["SNAPSHOT_ANCHOR_NO_LONGER_ACTIVE"]


def random_log(dice, name):
    log = LogBuilder(name, model=dice.choice(["deepseek-flash", "deepseek-flash", "deepseek-v4-pro"]))
    for turn in range(dice.randint(1, 5)):
        log.open_turn()
        if turn and dice.random() < 0.5:
            log.system(f"{S} Update {turn}.")
        log.user("Go.", kind=dice.choice(["user", "user", "goal"]))
        for step in range(dice.randint(0, 2)):
            calls = [tool_call(f"call-{turn}-{step}-{n}") for n in range(dice.randint(1, 2))]
            log.assistant(*calls)
            for call in calls:
                log.start_call(call)
                log.result(call["id"], text("Output."))
            log.next_step()
            if dice.random() < 0.3:
                log.user("Noon.", kind="time-context")
        log.assistant(text("Done."))
        log.close_turn()
    return log


def random_strategy(dice):
    rules = [rule.changed(enabled=dice.random() < 0.85) for rule in NATIVE]
    if dice.random() < 0.3:
        dice.shuffle(rules)
    for name in "abcd"[: dice.randint(0, 4)]:
        role, lifetime = dice.choice(["system", "user", "assistant"]), dice.choice(["request", "snapshot"])
        rule = text_rule(name, f"<{name}>", role=role, lifetime=lifetime, depth=dice.choice([None, dice.randint(0, 9)]))
        rules.insert(dice.randint(0, len(rules)), rule)
    excluded = dice.sample(["user", "model", "goal", "time-context", "system-prompt", "tool"], dice.randint(0, 2))
    return Strategy.of("Random", *rules, policy=policy(*excluded))


@pytest.mark.parametrize("seed", range(25))
def test_any_strategy_gives_a_sendable_request(env, seed):
    dice = Random(seed)
    session = read(env, random_log(dice, "random"))
    context = session.context
    steps = [(end, node.turn) for end, node in enumerate(context) if node.role == "assistant"]
    for _ in range(60):
        strategy, (end, turn) = random_strategy(dice), dice.choice(steps)
        split = end - (context[end - 1].role == "user")
        in_turn = AssemblyInput(session, context[:split], context[split:end], turn, START)
        inputs = dice.choice([in_turn, AssemblyInput.of_next_turn(session, START, "Next")])
        assembly = Assembler().assemble(strategy, inputs)
        check_sendable(assembly.nodes, session.config.system_in_history)
        enabled, history = {rule.kind for rule in strategy.rules if rule.enabled}, surviving(assembly.decisions)
        expected = [node for node in history if "history" in enabled or node.turn == inputs.open_turn]
        expected += inputs.entering if "input" in enabled else []
        sent = Counter(item.node.seq for item in assembly.placed if not item.is_added and item.node.role != "system")
        assert sent == Counter(node.seq for node in expected if node.role != "system")
        assert all(rule.text in "".join(texts(assembly)) for rule in strategy.rules)
        prompts = [node.text for node in assembly.nodes if node.role == "system"]
        assert all((S in prompt) == ("native-system" in enabled) for prompt in prompts)
        if "native-system" in enabled:
            assert [node.text for node in inputs.history if node.role == "system"][-1] in prompts[-1]


def test_preview_finds_where_the_cache_is_lost(session):
    previewer = Previewer()
    previewer.last_request = session.context[:-1]

    def preview(*added):
        return previewer.preview(Strategy.of("Trial", *NATIVE, *added), session, START)

    added = [text_rule("a", "x"), text_rule("a", "x", depth=5), text_rule("a", "x", role="system", depth=99)]
    assert [preview(rule).cache_lost_at for rule in added] == [None, 2, 0]
    assert preview(added[0]).tokens > previewer.preview(DEFAULT, session, START).tokens


def test_compare(session):
    old = assemble(session, *NATIVE, text_rule("a", "X", depth=5)).nodes
    new = assemble(session, SYSTEM, text_rule("s", "Y", role="system"), HISTORY, text_rule("a", "X")).nodes
    found = [(kind, [node.text for node in before or after]) for kind, before, after in compare(old, new)]
    assert found == [
        ("changed", [S]),
        ("same", ["U1"]),
        ("removed", ["X"]),
        ("same", ["", "T1", "T2", "A2"]),
        ("removed", ["Next"]),
        ("added", ["X"]),
    ]
    assert compare(old, old) == [("same", old, ())]
    assert compare([], []) == []
