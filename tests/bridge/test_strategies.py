"""What the real DSH sends under a strategy."""

import json

import pytest

from dsh_workbench.engines.actions.apply import apply_to_branch, undo_change
from dsh_workbench.engines.actions.flush import flush_queue
from dsh_workbench.engines.actions.strategies import start_session
from dsh_workbench.engines.assembly.applied import set_applied
from dsh_workbench.engines.assembly.library import Saved
from dsh_workbench.engines.dsh.lock import is_held
from dsh_workbench.engines.log.reader import read_header
from dsh_workbench.engines.messages.events import REQUEST_RECORD
from tests.bridge.support import (
    HISTORY,
    INPUT,
    NOISE,
    SYSTEM,
    Chat,
    look,
    note,
    off,
    policy,
    strategy,
    wait_until,
    words_in,
)
from tests.support.dsh import call, text, thinking
from tests.support.plans import edit, plan
from tests.support.recordings import ODD_TEXT, PIXEL

ASIDE = {
    "id": "aside",
    "sourceKind": "model",
    "start": "<aside>",
    "end": "</aside>",
    "mode": "literal",
    "enabled": True,
}
NATIVE = (SYSTEM, HISTORY, INPUT)
NOTED = strategy(*NATIVE, note("user", "NOTE", depth=0))

# Each with what its request must hold, and what it must not.
SPREAD = {
    "standard": (
        strategy(
            note("system", "NOTE on {{ model }}"),
            SYSTEM,
            HISTORY,
            note("user", delivery="pre-step"),
            INPUT,
            standard=True,
            policy=policy(NOISE, "system-prompt"),
        ),
        ["NOTE on deepseek", "NOTE user-listed", "Second thought."],
        ["Chatter.", "EDITION 1"],
    ),
    "listed": (
        strategy(SYSTEM, note("assistant"), HISTORY, note("system"), INPUT, note("user")),
        ["NOTE assistant-listed", "NOTE system-listed", "NOTE user-listed", "Chatter."],
        [],
    ),
    "depths": (
        strategy(*NATIVE, *(note(role, depth=n) for role in ("system", "user", "assistant") for n in (0, 1, 2, 3, 99))),
        ["NOTE system-0", "NOTE assistant-2", "NOTE user-99"],
        [],
    ),
    "no history": (strategy(SYSTEM, off("history"), INPUT, note("system")), ["NOTE"], ["First answer."]),
    "no input": (strategy(SYSTEM, HISTORY, off("input"), note("user")), ["NOTE"], ["Question "]),
    "no prompt": (strategy(off("native-system"), note("system"), HISTORY, INPUT), ["NOTE"], ["EDITION"]),
    "no context": (strategy(*NATIVE, off("dsh.runtime-context")), ["First answer."], ["file policy"]),
    "no sandbox note": (strategy(*NATIVE, off("dsh.sandbox-policy")), ["runtime context"], ["file policy"]),
    "filters": (
        strategy(policy=policy(NOISE, "runtime-context", fragments=[ASIDE], reasoning=False)),
        ["Look first.", "Second answer.", "file policy"],
        ["Chatter.", "Second thought.", "<aside>"],
    ),
}


def with_two_prompts(bridged):
    chat = bridged.chat()
    for edition in (1, 2):
        chat.order("prompt", f"EDITION {edition}")
        chat.inject(text("Chatter."))
        chat.say(f"Read edition {edition}.")
    return chat


@pytest.mark.parametrize("name", SPREAD)
def test_sends_the_preview_and_can_show_it_afterwards(either, name):
    chosen, present, absent = SPREAD[name]
    chat = with_two_prompts(either)
    before = words_in(chat.sent[-1])
    assert all(words in before for words in absent if words not in ("EDITION 1", "Question "))
    chat.use(chosen)
    either.dsh.answer_in_turn(look(), [text("Done.")])
    sent = chat.check()
    assert [words for words in present if words not in sent] == []
    assert [words for words in absent if words in sent] == []
    chat.apply(edit(chat.saying("Third answer."), "Reworded."))
    chat.check()
    undo_change(either.env, chat.log)
    chat.check()
    if name != "no prompt":
        for request in chat.sent[-4:]:
            updates = [entry["content"][0]["text"] for entry in request["messages"] if entry["role"] == "system"]
            prompts = [request["system"], *updates]
            assert all(chat.sent[0]["system"][:200] in prompt for prompt in prompts)
            assert "EDITION 2" in prompts[-1]
    set_applied(chat.session, None)
    restored = chat.check()
    assert "NOTE" not in restored
    assert all(words in restored for words in absent if words in before)
    chat.check_past()


@pytest.mark.parametrize("role", ["user", "system"])
def test_snapshots_accumulate_as_their_text_changes(either, role):
    chat = either.chat()
    for weather in ("RAIN", "RAIN", "SNOW", "", "FOG"):
        chat.use(strategy(*NATIVE, note(role, weather or " ", depth=0, lifetime="snapshot")))
        sent = chat.check(look())
    assert sent.index("RAIN") < sent.index("SNOW") < sent.index("FOG")
    assert role == "system" or sent.count("RAIN") == 1
    chat.check_past()


def test_images_are_filtered(flash):
    (flash.workspace / "logo.png").write_bytes(PIXEL)
    chat = flash.chat()
    chat.say("Look at the logo.", [call("read_image", file_path="logo.png")])
    image = next(block for node in chat.session.context for block in node.content if block["type"] == "image")
    chat.inject(text("A copy."), image)
    assert words_in(chat.say("And this?")[0]).count('"type": "image"') == 2
    chat.use(strategy(policy=policy(image=False)))
    sent = chat.check()
    assert (sent.count('"type": "image"'), "A copy." in sent) == (1, True)
    chat.check_past()


def test_an_injection_never_piles_up_and_records_stay_small(flash):
    chat = flash.chat()
    chat.use(strategy(*NATIVE, note("user", "NOTE", depth=2), note("system", "RULE"), policy=policy(reasoning=False)))
    requests = chat.say("Work.", *(look() for _ in range(20)))
    assert [words_in(request).count("NOTE") for request in requests] == [1] * 21
    records = [json.dumps(row) for row in chat.rows if row["type"] == REQUEST_RECORD]
    assert len(records) == 21
    assert max(map(len, records[1:])) < 500
    assert not any("NOTE" in json.dumps(row) for row in chat.rows if row["type"] != REQUEST_RECORD)
    chat.check_past()


def test_odd_text_and_a_chinese_id_cross_the_pipe(flash):
    chat = flash.chat("会话 😀")
    chat.say("Odd.", [thinking("Hm."), text(ODD_TEXT)])
    chat.use(strategy(*NATIVE, note("user", "甲\u2028乙\u2029丙\x85", depth=0), policy=policy(reasoning=False)))
    assert "甲\u2028乙\u2029丙\x85" in chat.check()
    chat.apply(edit(chat.saying("Third answer."), f"A {ODD_TEXT}"), edit(chat.saying("Third question."), ODD_TEXT))
    assert chat.check().count("line\u2028break") == 3
    chat.check_past()


def test_a_new_session_has_its_strategy_from_the_first_request(either):
    chosen = strategy(SYSTEM, note("system"), HISTORY, INPUT, note("assistant", depth=1), note("user", depth=0))
    chat = Chat(either, start_session(either.env, str(either.workspace), Saved("", chosen)).id)
    (first,) = chat.say("Hello.")
    assert first["system"].endswith("\n\nNOTE system-listed")
    assert words_in(first).count("NOTE") == 3
    chat.check()
    chat.check_past()


def test_branches_inherit_and_earlier_ones_do_not(flash):
    chat = flash.chat()
    earlier = apply_to_branch(flash.env, chat.log, plan()).session
    chat.use(NOTED)
    later = apply_to_branch(flash.env, chat.log, plan()).session
    assert "NOTE" not in words_in(Chat(flash, earlier.id).say("Go on.")[0])
    set_applied(chat.session, None)
    assert "NOTE" in words_in(Chat(flash, later.id).say("Go on.")[0])


def delegate(chat, tool):
    """The child, and its first request."""
    bridged, task = chat.bridged, f"Count for {chat.id}."
    chat.say("Delegate.", [call(tool, description="Count", prompt=task)])
    wait_until(lambda: any(row["type"] == "user/message" and "subagent-settled" in str(row) for row in chat.rows))
    wait_until(chat.is_at_rest)
    (log,) = (log for log in bridged.home.logs() if read_header(log).header.get("parentSession") == chat.id)
    requests = (words_in(request) for request in bridged.dsh.requests)
    return Chat(bridged, log.id), next(sent for sent in requests if task in sent and "Delegate." not in sent)


@pytest.mark.parametrize("tool", ["subagent", "subagent_fork"])
def test_subagents_inherit(flash, tool):
    chat = flash.chat()
    chat.use(NOTED)
    child, sent = delegate(chat, tool)
    assert sent.count("NOTE") == 1
    set_applied(chat.session, None)
    assert "NOTE" in words_in(child.preview("More."))


def test_an_earlier_fork_does_not_inherit(flash):
    chat = flash.chat()
    child, _sent = delegate(chat, "subagent_fork")
    chat.use(NOTED)
    assert "NOTE" not in words_in(child.preview("More."))


def test_a_fork_reads_what_its_parent_reads_while_changes_wait(flash):
    chat = flash.chat()
    chat.apply(edit(chat.saying("Third question."), "Taken back."))
    chat.check()
    chat.apply(edit(chat.saying("Third answer."), "Reworded."))
    undo_change(flash.env, chat.log, chat.session.history.plans[-1].seq)
    child, sent = delegate(chat, "subagent_fork")
    wait_until(lambda: not is_held(child.log))
    list(flush_queue(flash.env, child.log))
    for request in (sent, words_in(child.preview("More."))):
        assert ("Reworded." in request, "Third answer." in request, "Taken back." in request) == (True, False, False)
