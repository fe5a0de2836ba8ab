"""Sessions that open, but whose requests fail."""

import json

import pytest

from dsh_workbench.engines.log.reader import read_session
from tests.engines.doctor.support import SAID, assert_in_order, codes, doctor, texts_in
from tests.support.dsh import Dsh
from tests.support.logs import LogBuilder, conversation, files_under, text, tool_call
from tests.support.plans import request


def _fail(builder, message, *blocks, code="INVALID_REQUEST"):
    builder.open_turn()
    seq = builder.user("And now?", *blocks)
    builder.close_turn()
    builder.rows[-1]["data"]["reason"] = {"kind": "error", "error": {"message": message, "code": code}}
    return seq


def _bulky(name):
    builder = LogBuilder(name)
    for number in range(12):
        builder.turn(f"Read part {number}.", f"Part {number} is fine.", outputs=[f"line {number}\n" * 2000])
    return builder


def test_failing_sessions_answer_again(env):
    _fail(overflow := _bulky("overflow"), "Over the maximum context length", code="CONTEXT_WINDOW_EXCEEDED")
    compaction = _bulky("compaction")
    for attempt in "ab":
        compaction.add("compaction/start", {"compactionId": attempt, "turn": None})
        compaction.add("compaction/end", {"compactionId": attempt, "turn": None, "error": "summary was cut off"})
    _fail(in_text := conversation("in-text"), "400 invalid JSON", text("half \ud83d, whole 😀"))
    in_call = conversation("in-call")
    in_call.open_turn()
    in_call.assistant(call := tool_call("write", content="half \ud83d, whole 😀"))
    in_call.start_call(call)
    in_call.result("write", text("Written."))
    in_call.close_turn()
    _fail(in_call, "400 invalid JSON")
    sizes = {
        b.header["id"]: len(json.dumps(request(b.write(env.home)))) for b in (overflow, compaction, in_text, in_call)
    }

    entries = doctor(env.home, "--fix")
    assert {name: (*codes(entry), entry["result"]) for name, entry in entries.items()} == {
        name: ("lone-surrogate" if name.startswith("in-") else "overflow", name) for name in sizes
    }
    for _ in range(2):
        with Dsh(env.home.root) as dsh:
            sent = {name: dsh.next_request(name)["messages"] for name in sizes}
        for name in ("overflow", "compaction"):
            assert len(json.dumps(sent[name])) < 0.7 * sizes[name]
            assert_in_order([f"Part {number} is fine." for number in range(12)], texts_in(sent[name]))
        for name in ("in-text", "in-call"):
            assert "half �, whole 😀" in json.dumps(sent[name], ensure_ascii=False)
            assert_in_order(SAID, texts_in(sent[name]))


def test_only_the_newest_images_stay(env):
    builder = conversation()
    images = [{"type": "image", "attachment": {"attachmentId": f"sha256:{n:064}"}} for n in range(9)]
    builder.user("Look.", *images[:3])
    _fail(builder, "400 too many images", *images[3:])
    log = builder.write(env.home)
    entry = doctor(env.home, "--fix")["sample"]
    assert (codes(entry), entry["result"]) == (["too-many-images"], "sample")
    assert [b for node in read_session(log).context for b in node.content if b["type"] == "image"] == images[-4:]


def test_a_rejected_request_shows_its_error_and_suspects(env):
    seq = _fail(builder := conversation(), "400 Content Exists Risk")
    builder.write(env.home)
    before = files_under(env.home.root)
    entry = doctor(env.home, "--fix")["sample"]
    (problem,) = entry["problems"]
    assert "Content Exists Risk" in problem["dsh_says"]
    assert problem["suspects"] == [builder.seqs("assistant/message")[-1], seq]
    assert (entry["result"], files_under(env.home.root)) == (None, before)


@pytest.mark.parametrize(("message", "code"), [("401 bad key", "AUTH"), ("The server took too long", "TIMEOUT")])
def test_other_errors_are_not_the_sessions_fault(message, code, env):
    _fail(builder := conversation(), message, code=code)
    builder.write(env.home)
    assert not codes(doctor(env.home)["sample"])


def test_a_failure_is_past_once_a_turn_completes(env):
    _fail(builder := conversation(), "400 Content Exists Risk")
    builder.turn("Try again.", "It works.").write(env.home)
    assert not codes(doctor(env.home)["sample"])


def test_an_overflow_behind_other_damage_is_repaired_by_the_same_fix(env):
    _fail(builder := _bulky("sample"), "Over the maximum context length")
    builder.add("plugin:other/note", {})
    builder.write(env.home)
    entry = doctor(env.home, "--fix")["sample"]
    assert (codes(entry), entry["result"]) == (["unknown-event", "overflow"], "sample")


def test_an_offloaded_image_stays_out_of_a_branch(env):
    builder = conversation()
    seq = builder.user("Look.", {"type": "image", "attachment": {"attachmentId": f"sha256:{0:064}"}})
    builder.add("image/offload", {"targets": [{"seq": seq, "imageIndexes": [0]}]})
    builder.assistant(text("A reply outside any step."))
    builder.write(env.home)
    branch = read_session(env.home.find(doctor(env.home, "--fix")["sample"]["result"]))
    assert branch.context[-2].content[1]["offloaded"]


def test_the_real_dsh_sends_only_the_images_that_stay(recorded):
    source = recorded.copy("image")
    image = next(block for node in read_session(source).context for block in node.content if block["type"] == "image")
    _fail(builder := conversation(), "400 too many images", *[image] * 9)
    builder.write(source.home)
    assert codes(doctor(source.home, "--fix")["sample"]) == ["too-many-images"]
    with Dsh(source.home.root) as dsh:
        sent = dsh.next_request("sample")["messages"]
    assert sum(block["type"] == "image" for message in sent for block in message["content"]) == 4
    assert json.dumps(sent).count("[Image omitted]") == 5
