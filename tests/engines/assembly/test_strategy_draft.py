import pytest

from dsh_workbench.engines.assembly.builtins import DEFAULT
from dsh_workbench.engines.assembly.checks import check_strategy
from dsh_workbench.engines.assembly.strategy_draft import StrategyDraft
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.history.policy import ContentTypes
from tests.engines.assembly.support import example, read
from tests.support.logs import conversation


@pytest.fixture
def session(env):
    return read(env, conversation())


@pytest.fixture
def shop(env, session):
    return StrategyDraft(env, session)


def test_a_run_of_typing_is_one_step_to_undo(shop):
    shop.add_rule("dsh.text", 1)
    for typed in ("a", "ab"):
        shop.change_rule(1, text=typed)
    shop.undo()
    assert shop.strategy.rules[1].text == ""
    shop.undo()
    assert shop.strategy == DEFAULT
    with pytest.raises(Refusal, match="No change"):
        shop.undo()


def test_typing_can_be_undone_after_opening_another_strategy(shop):
    for name in ("One", "Two"):
        shop.open(shop.library.add(example(name=name)))
        shop.change_rule(1, text="Typed")
    shop.undo()
    assert shop.strategy == example(name="Two")


def test_undo_keeps_the_name_that_saving_gave(shop):
    shop.remove_rule(0)
    saved = shop.save()
    shop.undo()
    assert (shop.strategy.name, shop.strategy.rules) == (saved.strategy.name, DEFAULT.rules)


def test_unsaved_work_survives_with_a_missing_source(env, session, shop):
    shop.add_rule("worldbook", 1)
    shop.keep_draft()
    again = StrategyDraft(env, session)
    assert (again.strategy, again.is_unsaved) == (shop.strategy, True)
    assert again.library.get(again.save().id).strategy.rules[1].kind == "worldbook"
    again.keep_draft()
    assert not StrategyDraft(env, session).is_unsaved


@pytest.mark.parametrize(
    "promote",
    [
        StrategyDraft.toggle_standard,
        lambda shop: shop.toggle_content("image"),
        lambda shop: shop.toggle_source("model"),
    ],
)
def test_becoming_advanced_keeps_reasoning(shop, promote):
    shop.toggle_source("time-context")
    assert (shop.strategy.is_standard, *check_strategy(shop.strategy)) == (True,)
    promote(shop)
    assert (shop.strategy.is_standard, shop.policy.content_types.reasoning) == (False, True)


def test_going_standard_and_back_keeps_images_excluded(shop):
    shop.toggle_content("image")
    shop.toggle_standard()
    shop.toggle_standard()
    assert shop.policy.content_types == ContentTypes(image=False, reasoning=True)
