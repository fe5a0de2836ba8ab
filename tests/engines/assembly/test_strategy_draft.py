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
def draft(env, session):
    return StrategyDraft(env, session)


def test_a_run_of_typing_is_one_step_to_undo(draft):
    draft.add_rule("dsh.text", 1)
    for typed in ("a", "ab"):
        draft.change_rule(1, text=typed)
    draft.undo()
    assert draft.strategy.rules[1].text == ""
    draft.undo()
    assert draft.strategy == DEFAULT
    with pytest.raises(Refusal, match="No change"):
        draft.undo()


def test_typing_can_be_undone_after_opening_another_strategy(draft):
    for name in ("One", "Two"):
        draft.open(draft.library.add(example(name=name)))
        draft.change_rule(1, text="Typed")
    draft.undo()
    assert draft.strategy == example(name="Two")


def test_undo_keeps_the_name_that_saving_gave(draft):
    draft.remove_rule(0)
    saved = draft.save()
    draft.undo()
    assert (draft.strategy.name, draft.strategy.rules) == (saved.strategy.name, DEFAULT.rules)


def test_unsaved_work_survives_with_a_missing_source(env, session, draft):
    draft.add_rule("worldbook", 1)
    draft.save_draft()
    again = StrategyDraft(env, session)
    assert (again.strategy, again.is_unsaved) == (draft.strategy, True)
    assert again.library.get(again.save().id).strategy.rules[1].kind == "worldbook"
    again.save_draft()
    assert not StrategyDraft(env, session).is_unsaved


@pytest.mark.parametrize(
    "promote",
    [
        StrategyDraft.toggle_standard,
        lambda draft: draft.toggle_content("image"),
        lambda draft: draft.toggle_source("model"),
    ],
)
def test_becoming_advanced_keeps_reasoning(draft, promote):
    draft.toggle_source("time-context")
    assert (draft.strategy.is_standard, *check_strategy(draft.strategy)) == (True,)
    promote(draft)
    assert (draft.strategy.is_standard, draft.policy.content_types.reasoning) == (False, True)


def test_going_standard_and_back_keeps_images_excluded(draft):
    draft.toggle_content("image")
    draft.toggle_standard()
    draft.toggle_standard()
    assert draft.policy.content_types == ContentTypes(image=False, reasoning=True)
