"""From the outbox to the stand-in, on a clock that the tests move."""

import asyncio

import pytest

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.interlude.clock import DAY, MINUTE
from dsh_workbench.engines.qq import actions, dispatch
from tests.engines.qq.stand_in import MIRA


def tickets(posts):
    return [(post.get("msg_id"), post.get("msg_seq")) for post in posts]


async def test_replies_are_passive_up_to_the_limit_even_across_a_restart(rig, qq):
    rig.hear("m1")
    rig.speak("a", "b", "c")
    await rig.deliver()
    rig.restart()
    rig.speak("d", "e")
    await rig.deliver()
    assert qq.texts() == list("abcde")
    assert tickets(qq.posts) == [("m1", 1), ("m1", 2), ("m1", 3), ("m1", 4), (None, None)]
    assert (rig.status.proactive_used, rig.person().replies_left) == (1, 0)


async def test_chunks_are_paced_also_between_outbox_entries(rig, qq):
    rig.hear("m1")
    rig.speak("a", "b")
    rig.speak("c")
    for count in (1, 2, 3):
        await rig.sender.step()
        rig.time += 399
        await rig.sender.step()
        assert len(qq.delivered) == count
        rig.time += 1


async def test_after_the_window_the_interval_and_the_quota_hold(rig, qq):
    rig.configure(proactive={"maxPerDay": 4})
    rig.hear("m1")
    rig.time += 60 * MINUTE
    rig.speak("a", "b", cause="to-do")
    rig.speak("c", "d", "e", cause="advance")
    rig.speak("f", cause="to-do")
    await rig.deliver()
    assert qq.texts() == ["a", "b"]
    assert "interval" in rig.status.deliveries[1].reason[0]
    rig.time += MINUTE
    await rig.deliver()
    assert (qq.texts(), set(tickets(qq.posts))) == (["a", "b", "c", "d\ne"], {(None, None)})
    assert "quota" in rig.status.deliveries[0].reason[0]
    rig.hear("m2")
    await rig.deliver()
    assert (qq.texts()[-1], tickets(qq.posts)[-1]) == ("f", ("m2", 1))
    rig.time += DAY
    assert rig.status.proactive_used == 0


async def test_keep_passive_never_sends_proactively(rig, qq):
    rig.configure(keepPassive=True, passive={"maxReplies": 2})
    rig.speak("unasked", cause="to-do")
    await rig.deliver()
    rig.hear("m1")
    rig.speak("a", "b", "c")
    await rig.deliver()
    assert (qq.texts(), tickets(qq.posts)) == (["a", "b\nc"], [("m1", 1), ("m1", 2)])
    assert rig.outcomes == [("not-sent", 0), ("sent", 2)]


@pytest.mark.parametrize(
    ("interactive", "wrote_minutes_ago", "is_sent"),
    [
        ({}, 29, True),
        ({}, 31, False),
        ({}, None, False),
        ({"requireInbound": False}, None, True),
        ({"enabled": False}, 0, False),
    ],
)
async def test_a_turn_typed_in_dsh_follows_the_interactive_rule(rig, qq, interactive, wrote_minutes_ago, is_sent):
    rig.configure(interactive=interactive)
    if wrote_minutes_ago is not None:
        rig.hear("m1")
        rig.time += wrote_minutes_ago * MINUTE
    rig.speak("typed", answers_qq=False)
    await rig.deliver()
    assert (qq.texts(), rig.outcomes) == ((["typed"], [("sent", 1)]) if is_sent else ([], [("not-sent", 0)]))


@pytest.mark.parametrize("fault", [(500, 0), (429, 0), (400, 22009), "expire", "lose-answer"], ids=str)
async def test_a_fault_between_chunks_loses_and_repeats_none(rig, qq, fault):
    rig.hear("m1")
    rig.speak("a", "b", "c")
    qq.faults += [None, fault]
    await rig.deliver()
    assert (qq.texts(), rig.outcomes) == (["a", "b", "c"], [("sent", 3)])
    assert tickets(qq.delivered) == [("m1", 1), ("m1", 2), ("m1", 3)]


async def test_a_crash_after_a_chunk_has_left_does_not_repeat_it(rig, qq, monkeypatch):
    def crash(*_):
        raise asyncio.CancelledError

    rig.hear("m1")
    rig.speak("a", "b")
    with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
        patch.setattr(dispatch, "record", crash)
        await rig.sender.step()
    rig.restart()
    await rig.deliver()
    assert (qq.texts(), len(qq.posts)) == (["a", "b"], 3)


async def test_stopping_waits_for_the_chunk_under_way(rig, qq):
    rig.speak("a", cause="to-do")
    task = asyncio.create_task(rig.sender.run())
    while not rig.outcomes:
        await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert (qq.texts(), rig.outcomes) == (["a"], [("sent", 1)])


async def test_a_refused_reply_goes_proactively_and_a_refused_proactive_message_fails(rig, qq):
    rig.hear("m1")
    rig.speak("a", "b")
    qq.faults += [(400, 1), None, (400, 2)]
    await rig.deliver()
    assert (tickets(qq.posts), rig.outcomes) == ([("m1", 1), (None, None), (None, None)], [("failed", 1)])


async def test_a_failed_delivery_resends_only_the_rest(rig, qq):
    rig.hear("m1")
    rig.speak("a", "b", "c")
    qq.faults += [None, *[(503, 0)] * dispatch.ATTEMPTS]
    await rig.deliver()
    assert rig.outcomes == [("failed", 1)]
    rig.restart()
    actions.resend(rig.env, 1)
    await rig.deliver()
    assert qq.texts() == ["a", "b", "c"]
    with pytest.raises(Refusal, match="Only a failed"):
        actions.resend(rig.env, 1)


async def test_the_token_is_renewed_before_it_expires(rig, qq):
    first = await rig.api.authorization()
    rig.time += 60 * MINUTE
    assert await rig.api.authorization() == first
    rig.time += 59 * MINUTE
    assert await rig.api.authorization() != first


async def test_nothing_is_sent_from_before_binding_while_off_after_unbinding_or_too_late(rig, qq):
    rig.speak(withheld="self-talk")
    rig.speak("stale", cause="to-do")
    rig.time += 7 * 60 * MINUTE
    await rig.deliver()
    assert rig.outcomes == [("failed", 0)]
    actions.set_up(rig.env, False, {})
    rig.speak("while off", cause="to-do")
    rig.time += 1
    rig.configure()
    await rig.deliver()
    rig.speak("first", "cut off", cause="to-do")
    await rig.sender.step()
    actions.unbind(rig.env, MIRA)
    rig.speak("unbound", cause="to-do")
    rig.time += 2 * MINUTE
    actions.accept(rig.env, MIRA, rig.session)
    await rig.deliver()
    assert (qq.texts(), rig.outcomes) == (["first"], [("not-sent", 0), ("not-sent", 1)])
