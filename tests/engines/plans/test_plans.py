import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from dsh_workbench.engines.actions.apply import apply_plan, apply_to_branch, dry_run_plan, undo_change
from dsh_workbench.engines.log.reader import read_before, read_session
from dsh_workbench.engines.messages.fingerprint import fingerprint
from dsh_workbench.engines.messages.tokens import dsh_tokens
from dsh_workbench.engines.plans.changes import Drop, Mask
from tests.engines.plans.random_plans import random_operations
from tests.support.logs import conversation, files_under, stored_lines, stored_rows
from tests.support.plans import Messages, apply, drop, edit, mask, plan, refused, request, summarise


@pytest.fixture
def log(env):
    builder = conversation()
    builder.user("The time is noon.", kind="runtime-context")
    return builder.turn("Good.", "Indeed.").write(env.home)


REFUSED = [
    ("stale", lambda m: [Drop(999, 999)]),
    ("stale", lambda m: [Mask(0)]),
    ("stale", lambda m: [replace(mask(m.results[0]), expect=fingerprint(m.results[1:]))]),
    ("tool-pair", lambda m: [drop(m.replies[0])]),
    ("tool-pair", lambda m: [drop(m.replies[0], m.results[0])]),
    ("tool-pair", lambda m: [drop(m.results[1])]),
    ("tool-pair", lambda m: [summarise(m.results[0], m.replies[1])]),
    ("fixed", lambda m: [drop(m.all[0], m.all[1])]),
    ("fixed", lambda m: [summarise(m.all[1], m.all[-1])]),
    ("overlap", lambda m: [drop(*m.turn(1)), mask(m.results[0])]),
    ("overlap", lambda m: [edit(m.results[0], "New."), mask(m.results[0])]),
    ("overlap", lambda m: [edit(m.replies[1], "One."), edit(m.replies[1], "Two.", 1)]),
    ("not-smaller", lambda m: [summarise(*m.turn(2), "long " * 500)]),
    ("not-a-result", lambda m: [mask(m.replies[0])]),
    ("not-editable", lambda m: [edit(m.replies[0], "New.", 0)]),
    ("not-editable", lambda m: [edit(m.prompts[0], "New.", 7)]),
    ("not-editable", lambda m: [edit(m.prompts[0], "New.", 1)]),
    ("regenerated", lambda m: [edit(m.all[0], "New.")]),
    ("regenerated", lambda m: [edit(m.saying("noon"), "New.")]),
    ("empty-text", lambda m: [edit(m.prompts[0], " \n")]),
    ("empty-text", lambda m: [summarise(*m.turn(1), "")]),
    ("invalid-plan", lambda m: [drop(m.replies[1], m.prompts[0])]),
]


@pytest.mark.parametrize(("code", "changes"), REFUSED, ids=[code for code, _ in REFUSED])
def test_one_bad_change_stops_the_whole_plan(env, log, tmp_path, code, changes):
    m, before = Messages(log), files_under(tmp_path)
    bad = plan(edit(m.prompts[2], "A good change."), *changes(m))
    for write in (apply_plan, apply_to_branch):
        with refused(code):
            write(env, log, bad)
    for branch in (False, True):
        with refused(code):
            dry_run_plan(env, read_session(log), bad, branch)
    assert files_under(tmp_path) == before


def test_new_turns_do_not_spoil_a_plan_but_a_change_to_its_messages_does(env):
    log = conversation().write(env.home)
    reply = Messages(log).replies[1]
    editing = replace(edit(reply, "New."), expect=fingerprint([reply]))
    conversation().turn("More?", "More.").write(env.home)
    apply(env, log, editing)
    with refused("stale", "has changed"):
        apply(env, log, editing)


def test_a_plan_that_changes_nothing_writes_nothing(env, log, tmp_path):
    prompt, before = Messages(log).prompts[0], files_under(tmp_path)
    apply(env, log, edit(prompt, prompt.text))
    assert files_under(tmp_path) == before


def test_each_replacement_follows_its_price_and_results_share_one_turn(env, log):
    m, old = Messages(log), len(stored_rows(log))
    apply(env, log, *map(mask, m.results), summarise(*m.turn(2)), drop(m.prompts[0]), edit(m.prompts[2], "New."))
    rows = stored_rows(log)
    replacements = [row for row in rows if isinstance(row.get("surfaceOp"), dict)]
    assert len(replacements) == 5 and [row["type"] for row in rows[old:]].count("turn/start") == 1
    for row in replacements:
        price = rows[row["seq"] - 1]["data"]
        assert price["shadowedRange"] == {"start": row["surfaceOp"]["startSeq"], "end": row["surfaceOp"]["endSeq"]}
        hidden = map(read_before(read_session(log), old).surface.get, price["shadowedSeqs"])
        assert price["shadowedTokenCount"] == dsh_tokens(hidden) > 0


@pytest.mark.parametrize("kind", ["prompts", "replies", "results"])
def test_the_first_wording_is_remembered_through_edits(env, log, kind):
    original = getattr(Messages(log), kind)[1].content
    for words in ("Second.", "Third."):
        apply(env, log, edit(getattr(Messages(log), kind)[1], words))
    node = getattr(Messages(log), kind)[1]
    assert (node.text, node.original, node.effect, node.author) == ("Third.", original, "edit", "dsh-workbench")


@pytest.mark.parametrize("kind", ["prompts", "replies", "results"])
@pytest.mark.parametrize("later", ["edit", "drop"])
def test_undo_waits_for_what_builds_on_a_change(env, log, kind, later):
    before, index = request(log), int(kind == "replies")
    apply(env, log, edit(getattr(Messages(log), kind)[index], "Second."))
    m = Messages(log)
    apply(env, log, edit(m.saying("Second."), "Third.") if later == "edit" else drop(*m.turn(1)))
    first, second = read_session(log).history.plans
    with refused("depends", f"Change {second.seq} "):
        undo_change(env, log, first.seq)
    undo_change(env, log)
    undo_change(env, log, first.seq)
    assert request(log) == before
    with refused("nothing-to-undo"):
        undo_change(env, log)


def test_undo_is_refused_while_a_title_cites_the_change(env):
    builder = conversation()
    seq = builder.user("Reworded.", replacing=builder.seqs("user/message")[:1])
    builder.add("session/title", {"title": "Reworded", "messageSeqs": [seq], "source": {"kind": "fallback"}})
    with refused("depends", "backup"):
        undo_change(env, builder.write(env.home), seq)


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(dice=st.randoms(use_true_random=True), recording=st.sampled_from(["coding", "compacted", "goal", "image"]))
def test_random_plans_do_what_was_rehearsed_and_undo_exactly(recorded, dice, recording):
    env, log = recorded.env, recorded.copy(recording)
    original, history = stored_lines(log), []
    for _ in range(dice.randint(1, 3)):
        history.append(request(log))
        session = read_session(log)
        drawn = plan(*random_operations(dice, session.context))
        rehearsed, branched = dry_run_plan(env, session, drawn, False), apply_to_branch(env, log, drawn)
        applied = apply_plan(env, log, drawn)
        assert history[-1] != request(log) == request(branched.session.log)
        assert read_session(log).context == applied.session.context == rehearsed.session.context
        assert applied.tokens_after == rehearsed.tokens_after == branched.tokens_after
    while history:
        undo_change(env, log)
        assert request(log) == history.pop()
    assert stored_lines(log)[: len(original)] == original
