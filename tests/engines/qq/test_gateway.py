"""The connection, against the stand-in's WebSocket."""

import asyncio
import logging
from contextlib import asynccontextmanager

import pytest

from dsh_workbench.engines.qq import actions, channel
from dsh_workbench.engines.qq.gateway import Gateway
from tests.engines.qq.conftest import new_client
from tests.engines.qq.stand_in import SECRET, SECRET_NAME, TOKEN_MARK
from tests.support.endpoint import until
from tests.support.logs import files_under


@asynccontextmanager
async def running(job):
    task = asyncio.create_task(job)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


def gateway(rig, rests=None):
    async def rest(seconds):
        (rests if rests is not None else []).append(seconds)
        await asyncio.sleep(0.005)

    return running(Gateway(rig.env, rig.settings, rig.api, rest).run())


def heard(rig):
    return [message.text for message in rig.person().inbox]


@pytest.mark.parametrize(
    ("code", "then", "tokens", "rest"),
    [
        (None, "resume", 1, 1),
        (4009, "resume", 1, 1),
        (4004, "resume", 2, 1),
        (4008, "resume", 1, 60),
        (4006, "identify", 1, 1),
        (4007, "identify", 1, 1),
    ],
)
async def test_each_close_code_has_its_way_back(rig, qq, code, then, tokens, rest):
    rig.configure(backOffSeconds=[1, 2])
    async with gateway(rig, rests := []):
        await until(lambda: qq.sockets)
        await asyncio.to_thread(qq.drop, code)
        await until(lambda: qq.sockets and rig.status.state == "connected")
    assert (qq.introductions, len(qq.tokens), rests) == (["identify", then], tokens, [rest])
    assert qq.frames[0]["d"] == {"token": f"QQBot {qq.tokens[0]}", "intents": 1 << 25, "shard": [0, 1]}


@pytest.mark.parametrize(("frame", "then"), [({"op": 7}, "resume"), ({"op": 9}, "identify"), ([], "resume")])
async def test_it_reconnects_when_asked_or_confused(rig, qq, frame, then):
    async with gateway(rig):
        await until(lambda: qq.sockets)
        qq.push(frame)
        await until(lambda: qq.introductions == ["identify", then])


async def test_a_barred_bot_stops_for_good(rig, qq):
    async with gateway(rig) as task:
        await until(lambda: qq.sockets)
        await asyncio.to_thread(qq.drop, 4914)
        await task
    assert (rig.status.state, qq.introductions) == ("stopped", ["identify"])


async def test_heartbeats_carry_the_seq_and_silence_means_a_dead_line(rig, qq):
    qq.heartbeat_ms = 100
    async with gateway(rig):
        await until(lambda: qq.sockets)
        qq.write("one")
        await until(lambda: {"op": 1, "d": 1} in qq.frames)
        qq.acknowledges, so_far = False, len(qq.introductions)
        await until(lambda: qq.introductions[so_far:][:1] == ["resume"])


async def test_a_restart_resumes_gets_what_it_missed_and_knows_what_it_has_seen(rig, qq):
    async with gateway(rig):
        await until(lambda: qq.sockets)
        qq.write("one", message_id="m1")
        await until(lambda: heard(rig))
    qq.write("one", message_id="m1")
    qq.push({"op": 0, "t": "C2C_MESSAGE_CREATE", "d": {"author": None}})
    qq.write("two")
    async with gateway(rig):
        await until(lambda: "two" in heard(rig))
    assert (heard(rig), qq.introductions) == (["one", "two"], ["identify", "resume"])


@pytest.mark.parametrize(("secret", "words"), [("wr0ngSecret", "does not accept"), (None, "is not in DSH's")])
async def test_a_bad_secret_backs_off_and_is_named_but_never_quoted(rig, qq, secret, words):
    rig.configure(backOffSeconds=[1, 2, 5])
    rig.env.environ[SECRET_NAME] = secret
    async with gateway(rig, rests := []):
        await until(lambda: len(rests) >= 4)
        assert words in str(rig.status.reason) and SECRET_NAME in str(rig.status.reason)
        assert not any(b"wr0ngSecret" in data for data in files_under(rig.home.root).values())
        rig.env.environ[SECRET_NAME] = SECRET
        await until(lambda: rig.status.state == "connected")
    assert rests[:4] == [1, 2, 5, 5]


async def test_one_of_two_runs_the_channel_and_no_credential_is_logged_or_stored(rig, qq, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    async with running(channel.run_channel(rig.env, new_client)) as first:
        await until(lambda: qq.sockets)
        await channel.run_channel(rig.env, new_client)
        qq.faults += [(400, 7)]
        rig.speak("a", cause="to-do")
        await until(lambda: rig.outcomes == [("failed", 0)])
        actions.set_up(rig.env, False, {})
        await first
    await until(lambda: not qq.sockets)
    assert (qq.introductions, rig.status.state) == (["identify"], "off")
    logged = "".join(record.getMessage() for record in caplog.records if record.name != "websockets.server")
    written = logged.encode() + b"".join(files_under(tmp_path).values())
    assert b"/gateway" in written and SECRET.encode() not in written and TOKEN_MARK.encode() not in written


async def test_without_websockets_the_status_says_what_to_install(rig, qq, monkeypatch):
    monkeypatch.setattr(channel, "find_spec", lambda name: None)
    await channel.run_channel(rig.env, new_client)
    assert (rig.status.state, qq.tokens) == ("stopped", [])
    assert "dsh-workbench[qq]" in str(rig.status.reason)


async def test_a_surprise_is_reported_by_its_kind_alone(rig):
    def broken():
        raise ImportError(SECRET)

    await channel.run_channel(rig.env, broken)
    assert str(rig.status.reason) == "It failed (ImportError), and starts again."


async def test_dsh_hds_interlude_keeps_its_channel(rig, qq):
    (rig.home.root / "cordis.patch.yml").write_text("- insert: [{id: hds-interlude, name: dsh-hds-interlude}]")
    await channel.run_channel(rig.env, new_client)
    assert "dsh-hds-interlude is installed" in str(rig.status.reason) and not qq.tokens
