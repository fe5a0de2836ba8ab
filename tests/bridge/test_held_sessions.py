"""Curating a session that the real DSH holds."""

import pytest

from dsh_workbench.engines.actions.apply import apply_plan, cancel_all, cancel_job, undo_change
from dsh_workbench.engines.assembly.applied import set_applied
from dsh_workbench.engines.assembly.assembler import Assembler
from dsh_workbench.engines.history.overview import exclusion_plan
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.plans.changes import Mask
from dsh_workbench.engines.plans.queue import Job, Queue
from tests.bridge.support import LONG, NOISE, BridgedHome, note, policy, strategy, wait_until, words_in
from tests.bridge.test_strategies import ASIDE, NATIVE, with_two_prompts
from tests.support.dsh import CHECKPOINT_TEXT, FLASH, PRO, call, text
from tests.support.plans import drop, edit, mask, plan, refused, summarise
from tests.support.trials import comparable


def result(chat):
    return chat.saying("forty crates")


def second_turn(chat):
    return chat.saying("Second question."), chat.saying("Second answer.")


# Each with the words that it takes out of the request.
CHANGES = {
    "drop": (lambda chat: drop(*second_turn(chat)), "Second answer."),
    "summarise": (lambda chat: summarise(*second_turn(chat)), "Second answer."),
    "mask": (lambda chat: mask(result(chat)), "forty crates"),
    "edit prompt": (lambda chat: edit(chat.saying("Third question."), "Reworded."), "Third question."),
    "edit result": (lambda chat: edit(result(chat), "Reworded."), "forty crates"),
    "edit reply": (lambda chat: edit(chat.saying("Third answer."), "Reworded."), "Third answer."),
    "edit reasoning": (lambda chat: edit(chat.saying("Second answer."), "Reworded.", 0), "Second thought."),
}


def everything(chat):
    return [CHANGES[name][0](chat) for name in ("mask", "summarise", "edit prompt", "edit reply")]


def is_whole(sent):
    return not any(words in sent for words in ("forty crates", "Second answer.", "Third question.", "Third answer."))


def exclusions(chat, chosen):
    context = chat.session.context
    return exclusion_plan(plan().id, context, Assembler().filter_for(chosen).decide(context))


def test_every_change_and_its_undo_reach_the_next_request_and_then_the_log(bridged):
    with bridged.run():
        kept, undone = ({name: bridged.chat() for name in CHANGES} for _ in range(2))
        for name, (change, gone) in CHANGES.items():
            for chat in (kept[name], undone[name]):
                assert chat.apply(change(chat)).status == "queued"
                assert gone not in chat.check(), name
            assert undo_change(bridged.env, undone[name].log).status == "queued"
            assert gone in undone[name].check(), name
            undone[name].check_past()
        with refused("busy"):
            bridged.installation.remove()
        assert bridged.installation.is_installed()
    bridged.installation.remove()
    for _ in range(2):
        with bridged.run():
            assert not bridged.installation.status().running
            for name, (_change, gone) in CHANGES.items():
                assert (gone in kept[name].check(), gone in undone[name].check()) == (False, True), name
    for chat in (*kept.values(), *undone.values()):
        assert chat.jobs == []
        chat.check_past()


def test_queued_plans_build_on_each_other(either):
    chat = either.chat()
    chat.apply(edit(chat.saying("Third question."), "Once."), edit(result(chat), f"Crates. {LONG}"))
    chat.apply(edit(chat.saying("Once."), "Twice."), mask(chat.saying("Crates.")))
    chat.apply(summarise(*second_turn(chat), "In short."))
    chat.apply(edit(chat.saying("In short."), "Shorter."), edit(chat.saying("Third answer."), "Reply one."))
    chat.apply(edit(chat.saying("Reply one."), "Reply two."))
    with refused("depends"):
        cancel_job(chat.log, chat.jobs[0])
    sent = chat.check([call("glob", pattern="*")])
    assert all(words in sent for words in ("Twice.", "Shorter.", "Reply two."))
    assert not any(job.failure for job in chat.jobs)
    for back in ("Reply one.", "In short.", "Second answer.", "Once.", "Third question."):
        undo_change(either.env, chat.log)
        assert back in chat.check()
    chat.apply(*everything(chat))
    assert is_whole(chat.check())
    chat.check_past()


def test_an_edit_and_its_reversal_leave_the_original(flash):
    chat = flash.chat()
    for old, new in (("Third answer.", "Other."), ("Other.", "Third answer.")):
        chat.apply(edit(chat.saying(old), new))
    assert "Other." not in chat.check()
    assert "Other." not in chat.check()


def test_a_cancelled_plan_leaves_no_trace(flash):
    chat = flash.chat()
    chat.apply(*everything(chat))
    cancel_job(chat.log, chat.jobs[0])
    assert "Second answer." in chat.check()
    assert not any("dsh-workbench" in row["type"] for row in chat.rows)


def test_a_stale_plan_is_reported_and_none_of_it_applied(flash):
    chat = flash.chat()
    chat.apply(mask(result(chat)), edit(chat.saying("Third question."), "Too late."))
    (late,) = chat.jobs
    cancel_all(chat.log)
    chat.apply(edit(chat.saying("Third question."), "Sooner."))
    Queue(chat.log).put(Job(chat.jobs[0].time + 1, late.plan))  # as from a second workbench at the same moment
    sent = chat.check()
    assert ("forty crates" in sent, "Sooner." in sent, "Too late." in sent) == (True, True, False)
    (failed,) = chat.jobs
    assert "has changed" in str(failed.failure)
    assert cancel_all(chat.log) == 1


@pytest.mark.parametrize("name", ["mask", "edit reply"])
@pytest.mark.parametrize("rules", [(), (*NATIVE, note("system", depth=1))], ids=["plain", "strategy"])
def test_the_preview_foresees_that_an_append_collapses_system_updates(flash, name, rules):
    chat = with_two_prompts(flash)
    if rules:
        chat.use(strategy(*rules))
    chat.apply(CHANGES[name][0](chat))
    assert ("EDITION 1" in chat.check()) == (name == "edit reply")
    undo_change(flash.env, chat.log)
    chat.check()
    chat.check_past()


def test_a_failure_midway_leaves_the_plan_whole_and_the_log_sound(bridged):
    faults = [
        {"type": kind, "replacing": "/message" in kind or kind == "tool/result", "once": once}
        for kind in ("compaction/summary", "user/message", "compaction/prune", "tool/result")
        for once in (True, False)
    ] + [{"type": "compaction/end", "once": True}]
    with bridged.run():
        chats = [bridged.chat("faulty") for _ in faults]
        for chat, fault in zip(chats, faults, strict=True):
            chat.apply(*everything(chat))
            chat.order("fail", fault)
            assert is_whole(chat.check()), fault
            assert not any(row["type"].endswith("/plan") for row in chat.rows), fault
            assert is_whole(chat.check()), fault
            chat.order("fail", None)
    bridged.installation.remove()
    with bridged.run():
        for chat, fault in zip(chats, faults, strict=True):
            assert is_whole(chat.check()), fault
            chat.check_past()
    for chat, fault in zip(chats, faults, strict=True):
        undo_change(bridged.env, chat.log)
        restored = words_in(chat.preview(""))
        assert all(words in restored for words in ("forty crates", "Second answer.", "Third question.")), fault
    with bridged.run():
        for chat in chats:
            chat.check()


def test_a_killed_dsh_is_no_bridge_and_the_next_one_writes_the_queue(bridged):
    with bridged.run():
        chat, other = bridged.chat(), bridged.chat()
        chat.apply(*everything(chat))
        for process in (*bridged.process.children(recursive=True), bridged.process):
            process.kill()
        wait_until(lambda: not bridged.installation.status().running)
    with bridged.run({"id": "dsh-workbench", "disabled": True}):
        other.check()
        assert "did not load" in str(bridged.installation.install().advice)
        with refused("busy"):
            other.apply(mask(result(other)))
    assert len(chat.jobs) == 1
    with bridged.run():
        wait_until(lambda: bridged.installation.status().running)
        assert "no restart" in str(bridged.installation.install().advice)
        assert (chat.jobs, read_session(chat.log).overlay) == ([], {})
        assert is_whole(chat.check())
        assert bridged.pythons() == []


@pytest.mark.parametrize("model", [FLASH, PRO])
def test_exclusions_written_once_give_the_filtered_request_on_stock_dsh(tmp_path, model):
    bridged = BridgedHome(tmp_path, model)
    chosen = strategy(policy=policy(NOISE, "system-prompt", fragments=[ASIDE], reasoning=False))
    with bridged.run():
        held, free = chats = with_two_prompts(bridged), with_two_prompts(bridged)
        held.use(chosen)
        filtered = held.preview("Next.")
        set_applied(held.session, None)
        apply_plan(bridged.env, held.log, exclusions(held, chosen))
        assert comparable(held.say("Next.")[0]) == comparable(filtered)
    free.use(chosen)
    filtered = free.preview("Next.")
    set_applied(free.session, None)
    bridged.installation.remove()
    apply_plan(bridged.env, free.log, exclusions(free, chosen))
    with bridged.run():
        assert comparable(free.say("Next.")[0]) == comparable(filtered)
        assert "Chatter." not in held.check()
    for chat in chats:
        undo_change(bridged.env, chat.log)
    with bridged.run():
        for chat in chats:
            sent = chat.check()
            assert all(words in sent for words in ("Chatter.", "<aside>", "Second thought."))
            chat.check_past()


def test_compaction_reads_through_the_filter_and_the_queue(bridged):
    with bridged.run({"id": "compaction-basic", "config": {"thresholdRatio": 0.02, "retainTokens": 300}}):
        filtered, amended, undone = chats = [with_two_prompts(bridged) for _ in range(3)]
        filtered.use(strategy(*NATIVE, note("user", depth=3), policy=policy(NOISE, reasoning=False)))
        amended.apply(edit(amended.saying("Third answer."), "Reworded."))
        undone.apply(edit(undone.saying("Third answer."), "Reworded."))
        undone.check()
        undo_change(bridged.env, undone.log)
        asked = []
        for chat in chats:
            chat.say("At length.", [text(LONG * 70)])
            chat.say("Briefly.", [text(LONG * 2)])
            chat.say("Once more.")
            requests = [words_in(request) for request in chat.sent]
            asked.append(next(sent for sent in requests if "compaction engine" in sent))
            assert CHECKPOINT_TEXT in chat.check()
            chat.sent = [request for request in chat.sent if "compaction engine" not in words_in(request)]
            chat.check_past()
    assert ["builds on this one" in str(job.failure) for job in undone.jobs if job.undoes] == [True]
    assert "Second answer." in asked[0]
    assert not any(words in asked[0] for words in ("Chatter.", "Second thought.", "NOTE"))
    assert ("Reworded." in asked[1], "Third answer." in asked[1]) == (True, False)
    assert ("Reworded." in asked[2], "Third answer." in asked[2]) == (False, True)
    set_applied(filtered.session, None)
    bridged.installation.remove()
    with bridged.run():
        for chat in chats:
            assert CHECKPOINT_TEXT in chat.check()


def test_remove_writes_the_plans_behind_a_stale_one(bridged):
    with bridged.run():
        chat = bridged.chat()
        chat.apply(mask(result(chat)))
        Queue(chat.log).put(Job(0, plan(Mask(9999))))
    bridged.installation.remove()
    assert [bool(job.failure) for job in chat.jobs] == [True]
    assert "forty crates" not in words_in(chat.preview(""))


@pytest.mark.parametrize("change", [drop, summarise])
@pytest.mark.parametrize("is_held", [False, True])
def test_a_span_may_cross_a_system_update(bridged, change, is_held):
    def cut():
        assert len([node for node in chat.session.context if node.role == "system" and node.content]) == 2
        chat.apply(change(chat.saying("Second question."), chat.saying("Fourth answer.")))

    with bridged.run():
        chat = bridged.chat()
        chat.order("prompt", "A NEW RULE")
        chat.say("Fourth question.", [text("Fourth answer.")])
        chat.say("Fifth question.", [text("Fifth answer.")])
        if is_held:
            cut()
            sent = chat.check()
    if not is_held:
        cut()
        with bridged.run():
            sent = chat.check()
    kept = [words in sent for words in ("Second answer.", "Fourth", "Fifth answer.", "A NEW RULE", "In short.")]
    assert kept == [False, False, True, True, change is summarise]
