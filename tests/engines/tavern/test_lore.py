import pytest

from dsh_workbench.engines.tavern.resources import Book
from tests.engines.tavern.support import ADVANCED, CARD, lore, order, run


@pytest.mark.parametrize(
    ("fields", "is_in", "reason"),
    [
        ({}, True, "constant"),
        ({"enabled": False}, False, "switched off"),
        ({"keys": ()}, False, "it has no key"),
        ({"keys": ("cats", "雾")}, True, "found “雾”"),
        ({"keys": ("雾",), "wants_whole_words": True}, True, "found “雾”"),
        ({"keys": ("雾",), "scan_depth": 1}, False, "no key in the last 1 messages"),
        ({"keys": ("harbour",), "scan_depth": 4}, False, "no key in the last 4 messages"),
        ({"keys": ("HARBOUR",), "scan_depth": 5}, True, "found “HARBOUR”"),
        ({"keys": ("wren",), "is_case_sensitive": True}, False, "no key"),
        ({"keys": ("{{char}}",)}, True, "found"),
        ({"keys": ("cat",), "wants_whole_words": True}, False, "no key"),
        ({"keys": ("/w.en's/i",)}, True, "found"),
        ({"keys": ("/(/",)}, False, "invalid or too slow"),
        ({"keys": ("雾",), "secondary_keys": ("cat", "dog")}, True, "found “雾”, “cat”"),
        ({"keys": ("雾",), "secondary_keys": ("cat", "dog"), "logic": "all"}, False, "but not dog"),
        ({"keys": ("雾",), "secondary_keys": ("cat", "dog"), "logic": "none"}, False, "but also cat"),
        ({"keys": ("雾",), "secondary_keys": ("cat", "dog"), "logic": "not-all"}, True, "found"),
        ({"percent": 30}, False, "30% did not come up"),
    ],
)
def test_an_entry_is_in_or_out_for_a_reason(session, fields, is_in, reason):
    assembly = run(session, ADVANCED, CARD, entries=[lore(**fields)], typed="Wren's catalogue")
    (verdict,) = assembly.notes["worldbook"]
    assert verdict.is_in == is_in == ("lore" in order(assembly))
    assert reason in str(verdict.reason)


def test_a_higher_order_comes_later(session):
    assert order(run(session, ADVANCED, entries=[lore("b", order=200), lore("a", order=5)]))[:2] == ["a", "b"]


@pytest.mark.parametrize("recursive", [True, False])
def test_an_entry_activates_others_only_in_a_recursive_book(session, recursive):
    book = Book("Other", (lore("the bell", keys=("雾",)), lore("bronze", keys=("bell",))), recursive)
    assert ("bronze" in order(run(session, ADVANCED, book))) == recursive
