import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from dsh_workbench.engines.assembly import positions
from dsh_workbench.engines.assembly.builtins import HISTORY, INPUT, SYSTEM
from dsh_workbench.engines.strategy.format import Rule, Strategy
from dsh_workbench.engines.tavern.resources import Persona, Prompt
from tests.engines.assembly.support import codes, texts
from tests.engines.tavern.support import ADVANCED, CARD, ROLES, SLOTS, lore, order, preset, run

EXAMPLE = preset("main", "@worldInfoBefore", "@charDescription", "@chatHistory", "jailbreak")


def laid_out(strategy, **fields):
    return strategy.changed(layout=strategy.layout.changed(**fields))


def position(source, name, **fields):
    return {"sourceId": source, "positionId": name, **fields}


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        (SLOTS, ["main", "lore", "description", "history", "input", "user jailbreak"]),
        (ROLES, ["main", "description", "jailbreak", "history", "input", "user lore"]),
        (ADVANCED, ["main", "user lore", "description", "history", "input", "jailbreak"]),
    ],
)
def test_the_three_orderings(session, strategy, expected):
    assembly = run(session, strategy, EXAMPLE, CARD, entries=[lore(role="user")])
    assert order(assembly) == expected
    assert not any(found.is_error for found in assembly.diagnostics)


def test_unslotted_lore_surrounds_the_card(session):
    card = replace(CARD, scenario="scenario", examples="examples", greetings=("Hello.",), phi="phi")
    entries = [lore(name, position=name) for name in ("after_example_messages", "after", "before", "outlet")]
    assembly = run(session, ADVANCED, card, entries=entries)
    assert order(assembly) == [
        *("before", "description", "scenario", "after", "examples", "after_example_messages"),
        *("assistant Hello.", "history", "input", "phi"),
    ]
    assert codes(assembly) == [("WORLD_BOOK_OUTLET_SKIPPED", False)]
    assert "assistant Hello." not in order(run(session, SLOTS, card))


def test_a_card_overrides_main_and_jailbreak_unless_forbidden(session):
    card = replace(CARD, description="", system="{{original}}, then \\1 the card", phi="card's phi")
    assert order(run(session, ADVANCED, EXAMPLE, card)) == ["main, then \\1 the card", "history", "input", "card's phi"]
    strict = preset(Prompt("main", content="main", forbids_overrides=True), "@chatHistory")
    assert order(run(session, ADVANCED, strict, card)) == ["main", "history", "input", "card's phi"]


def test_macros_claim_fields_and_split_around_slots(session):
    own = preset(Prompt("main", content="[{{description}}|{{persona}}] {{worldInfo}} then {{HISTORY}} and {{input}}"))
    assembly = run(session, ADVANCED, own, CARD, Persona("Ash", "{{user}} is new"), entries=[lore()])
    assert order(assembly) == ["[description|Ash is new]", "lore", "then", "history", "and", "input"]


def test_a_field_does_not_quote_itself(session):
    card = replace(CARD, description="Tall{{description}}, {{scenario}}", scenario="at sea")
    assert order(run(session, ADVANCED, card))[:2] == ["Tall, at sea", "at sea"]


def test_a_disabled_position_is_gone_even_from_references(session):
    strategy = laid_out(ADVANCED, positions=[position("character", "description", enabled=False)])
    own = preset(Prompt("main", content="[{{description}}]"), "@charDescription")
    assert order(run(session, strategy, own, CARD)) == ["[]", "history", "input"]


def test_in_rule_order_a_listed_source_stays_and_an_unlisted_one_is_pulled_in(session):
    rules = SYSTEM, Rule(id="p", kind="preset"), Rule(id="c", kind="character"), HISTORY, INPUT
    assembly = run(session, Strategy.of("Modules", *rules), EXAMPLE, CARD, entries=[lore()])
    assert order(assembly) == ["main", "lore", "jailbreak", "description", "history", "input"]


@pytest.mark.parametrize(
    ("priority", "expected"),
    [
        (["preset", "resource", "default"], ["lore", "main", "description"]),
        (["resource", "preset", "default"], ["main", "lore", "description"]),
        (["default", "preset", "resource"], ["main", "description", "lore"]),
    ],
)
def test_priorities(session, priority, expected):
    own = preset("@worldInfoBefore", "main", "@charDescription")
    assert order(run(session, laid_out(ADVANCED, priority=priority), own, CARD, entries=[lore()]))[:3] == expected


def test_depths(session):
    entries = [lore(f"depth {n}", position="depth", depth=n, role="user") for n in (0, 1, 3)]
    sent = texts(run(session, ADVANCED, entries=entries))
    assert sent[3:] == ["depth 3", "Second", "灯塔起雾了。", "depth 1", "Next", "depth 0"]
    assembly = run(session, SLOTS, entries=entries)
    assert order(assembly) == ["depth 1", "history", "user depth 0", "input", "user depth 3"]
    assert {"NATIVE_DEPTH_BOUNDARY", "NATIVE_DEPTH_APPROXIMATED"} <= dict(codes(assembly)).keys()


LOOP = [
    position("preset", own, placement="list", anchor=position("preset", other, side="after"))
    for own, other in (("main", "body"), ("body", "main"))
]


@pytest.mark.parametrize(
    ("strategy", "own", "expected"),
    [
        (SLOTS, preset("@input", "@history"), ("ASSEMBLY_NATIVE_UNSUPPORTED", True)),
        (laid_out(SLOTS, identity="preserve"), EXAMPLE, ("ASSEMBLY_NATIVE_UNSUPPORTED", True)),
        (ROLES, preset(Prompt("a", role="assistant", content="Yes")), ("ASSEMBLY_NATIVE_UNSUPPORTED", True)),
        (SLOTS, preset("main"), ("NATIVE_SLOTS_ABSENT", False)),
        (laid_out(SLOTS, fallback="error"), preset("main"), ("NATIVE_SLOTS_ABSENT", True)),
        (ADVANCED, preset("@scenario", "@Scenario"), ("LAYOUT_DUPLICATE_SLOT", False)),
        (ADVANCED, preset("@summary"), ("UNSUPPORTED_MARKER", False)),
        (ADVANCED, preset("{{idle_duration}}"), ("UNSUPPORTED_MACRO", False)),
        (laid_out(ADVANCED, positions=LOOP), EXAMPLE, ("POSITION_ANCHOR_CYCLE", True)),
    ],
)
def test_diagnostics(session, strategy, own, expected):
    assert codes(run(session, strategy, own)) == [expected]


@settings(derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.integers(0, 20), st.sampled_from([-1, 1])), max_size=6))
def test_a_moved_position_passes_its_neighbour_and_no_text_is_lost(session, moves):
    strategy, resources = ADVANCED, (EXAMPLE, CARD)
    said = sorted(order(run(session, strategy, *resources)))
    for index, by in moves:
        rows = positions.position_rows(strategy, run(session, strategy, *resources).pieces)
        if rows[index].pieces[0].is_native:
            continue
        strategy = strategy.changed(layout=positions.moved(strategy, rows, index, index + by))
        assembly = run(session, strategy, *resources)
        places = [row.place for row in positions.position_rows(strategy, assembly.pieces)]
        assert (places.index(rows[index].place) - places.index(rows[index + by].place)) * by > 0
        assert sorted(order(assembly)) == said
