"""Forks whose header names no parent, as later releases write them."""

import json

import pytest

from dsh_workbench.engines.assembly.applied import Applied, applied_to, pin, set_applied
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.plans.queue import Job, Queue, inherit_jobs
from tests.bridge.support import HISTORY, INPUT, SYSTEM, Chat, note, strategy, words_in
from tests.support.logs import LogBuilder, conversation, frame, stored_rows
from tests.support.plans import Messages, edit, plan, refused


def named(words):
    return strategy(SYSTEM, HISTORY, INPUT, note("user", words))


def fork_of(parent, name):
    """`parent` is a builder. The fork's own rows come later than all of its parent's."""
    made = max(parent.header["createdAt"], parent.rows[-1]["time"]) + 1000 * len(name)
    fork = LogBuilder(name, cwd=parent.header.get("cwd"), time=made, isSeeded=True)
    fork.rows, fork.at = parent.rows[:], parent.at
    marker = fork.add("session/end-seed", {"inherited": True})
    fork.rows[marker]["time"] = parent.rows[-1]["time"]  # as DSH dates it
    return fork


def give(log, words):
    set_applied(read_session(log), words and Applied(named(words), None))


def text_of(log):
    applied = applied_to(read_session(log))
    return applied and applied.strategy.rules[-1].text


def test_a_fork_follows_the_session_that_wrote_its_rows(env):
    parent = conversation("parent")
    give(parent.write(env.home), "PARENT")
    give(conversation("stranger", time=5).write(env.home), "STRANGER")
    sibling = fork_of(parent, "a-sibling").turn("Another way.", "Fine.")
    give(sibling.write(env.home), "SIBLING")
    middle = fork_of(parent, "middle").turn("More.", "Yes.")
    middle.write(env.home)
    forks = [fork_of(source, f"of-{source.header['id']}").write(env.home) for source in (parent, sibling, middle)]
    assert list(map(text_of, forks)) == ["PARENT", "SIBLING", "PARENT"]


def test_an_inherited_upload_receipt_names_the_parent_too(env):
    give(LogBuilder("parent").write(env.home), "PARENT")
    source = conversation("gone")
    source.add("session-log-deepseek/delivery-accepted", {"sessionId": "parent"})
    assert text_of(fork_of(source, "fork").write(env.home)) == "PARENT"


@pytest.mark.parametrize("first", [None, "FIRST"])
def test_a_fork_keeps_what_it_had_when_its_parent_changes(env, first):
    parent = conversation("parent")
    log = parent.write(env.home)
    if first:
        give(log, first)
    fork = fork_of(parent, "fork").write(env.home)
    give(log, "SECOND")
    assert text_of(fork) == first


def test_the_real_dsh_sends_such_a_fork_with_its_parents_strategy_and_queue(flash):
    def fork(parent):
        builder = LogBuilder(parent.id, cwd=flash.workspace)
        builder.rows = stored_rows(parent.log)
        for row in builder.rows:  # this release checks that a receipt names the session or its declared parent
            if row["type"].endswith("delivery-accepted"):
                row |= {"type": "plugin:test/receipt", "ignorable": True}
        copy = fork_of(builder, f"fork-of-{parent.id}")
        copy.header["createdAt"] = flash.env.now()
        return Chat(flash, copy.write(flash.home).id)

    parent, plain = flash.chat(), flash.chat()
    parent.use(named("INHERITED"))
    parent.apply(edit(parent.saying("Third answer."), "Corrected."))
    sent = words_in(fork(parent).say("Go on.")[0])
    assert ("INHERITED" in sent, "Corrected." in sent, "Third answer." in sent) == (True, True, False)
    sent = words_in(fork(plain).say("Go on.")[0])
    assert ("INHERITED" in sent, "Third answer." in sent) == (False, True)


def test_a_fork_of_a_fork_in_which_nothing_was_said_follows_that_fork(env):
    parent = conversation("parent")
    give(parent.write(env.home), "PARENT")
    silent = fork_of(parent, "silent")
    give(silent.write(env.home), "SILENT")
    assert text_of(fork_of(silent, "of-silent").write(env.home)) == "SILENT"


@pytest.mark.parametrize("trouble", ["no file", "corrupt", "newer"])
def test_a_parent_that_cannot_be_read_is_never_taken_for_a_stranger(env, trouble):
    parent = conversation("parent")
    log = parent.write(env.home)
    give(log, "PARENT")
    fork, stored = read_session(fork_of(parent, "fork").write(env.home)), log.path.read_bytes()
    if trouble == "no file":
        log.path.unlink()
        log.path.mkdir()
    else:
        header = json.dumps(parent.header | {"version": 5}).encode() + b"\n"
        log.path.write_bytes(frame(header) if trouble == "newer" else b"junk" * 99)
    with refused("unreadable", "may inherit from parent"):
        pin(fork)
    log.path.rmdir() if trouble == "no file" else log.path.unlink()
    log.path.write_bytes(stored)
    pin(fork)
    assert text_of(fork.log) == "PARENT"


def test_a_parent_with_a_row_that_we_cannot_follow_is_still_the_parent(env):
    parent = conversation("parent")
    give(parent.write(env.home), "PARENT")
    fork = fork_of(parent, "fork").write(env.home)
    parent.add("memory/message", {}, surfaceOp="append")
    parent.write(env.home)
    assert text_of(fork) == "PARENT"


def test_a_grandchild_gets_only_what_was_queued_before_its_line_left(env):
    parent = conversation("parent")
    log = parent.write(env.home)
    middle = fork_of(parent, "middle").turn("More.", "Yes.")
    middle.write(env.home)
    left_at = middle.header["createdAt"]
    before, after = (Job(left_at + offset, plan(edit(Messages(log).replies[1], "New."))) for offset in (-1, 1))
    for job in (before, after):
        Queue(log).put(job)
    grandchild = fork_of(middle, "grandchild").write(env.home)
    inherit_jobs(read_session(grandchild))
    assert Queue(grandchild).waiting() == [before]


def test_a_stranger_that_cannot_be_read_stops_no_fork(env):
    give(stranger := conversation("stranger", time=5).write(env.home), "STRANGER")
    stranger.path.write_bytes(b"junk" * 99)
    parent = conversation("parent")
    parent.write(env.home)
    assert text_of(fork_of(parent, "fork").write(env.home)) is None
