import json
import random
from contextlib import suppress

import pytest
from deepseek_harness.errors import JsonRpcError

from dsh_workbench import api
from dsh_workbench.engines.actions.apply import apply_to_branch
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.reader import read_before, read_session
from dsh_workbench.engines.log.undo import obstacle
from dsh_workbench.engines.messages.tokens import dsh_tokens
from dsh_workbench.engines.messages.wire import wire_request
from tests.engines.log.damage import CAUSES, build_damaged
from tests.support.dsh import Dsh, TurnFailed, call, text, thinking
from tests.support.logs import CORPUS, LogBuilder, conversation, frame, needs_corpus, stored_rows
from tests.support.plans import Messages, apply, drop, edit, mask, plan, refused, request, summarise
from tests.support.trials import dialogue


@needs_corpus
@pytest.mark.parametrize("expected", sorted(CORPUS.glob("expected/*.json")), ids=lambda path: path.stem)
def test_request_is_what_dsh_sent_for_the_corpus(expected):
    log = Home(CORPUS / "healthy").find(expected.stem)
    assert dialogue(request(log)["messages"]) == dialogue(json.loads(expected.read_bytes()))


def test_past_requests_are_what_dsh_sent(env):
    with Dsh(env.home.root) as dsh:
        dsh.start("past")
        dsh.say("past", "Look.", [thinking("Hm."), call("glob", pattern="*.md")], [text("Nothing.")])
        dsh.say("past", "Again.")
    log = env.home.find("past")
    states = [read_before(read_session(log), reply.seq) for reply in Messages(log).replies]
    assert [wire_request(state.context, state.config) for state in states] == [
        {"system": sent["system"], "messages": sent["messages"]} for sent in dsh.requests
    ]
    with refused("not-found"):
        read_before(read_session(log), 10**30)


def test_our_price_is_the_one_on_dsh_own_rows(recorded):
    homes = [recorded.home, *([Home(CORPUS / "healthy")] if CORPUS.is_dir() else [])]
    for log in (home.find("compacted") for home in homes):
        rows = [row for row in stored_rows(log) if "shadowedTokenCount" in row["data"]]
        assert {row["type"] for row in rows} == {"compaction/prune", "compaction/summary"}
        for row in rows:
            hidden = map(read_before(read_session(log), row["seq"]).surface.get, row["data"]["shadowedSeqs"])
            assert dsh_tokens(hidden) == row["data"]["shadowedTokenCount"]


def test_dsh_fails_on_the_damage_that_we_build(env):
    kinds = [kind for kind in CAUSES if kind not in ("torn-tail", "migration-refused", "one-frame", "stray-plain-copy")]
    for kind in kinds:
        build_damaged(kind, env.home)
    conversation("whole").write(env.home)
    with Dsh(env.home.root) as dsh:
        assert dsh.next_request("whole")["messages"]
        for kind in kinds:
            with pytest.raises(TurnFailed if kind == "split-pair" else JsonRpcError):
                dsh.next_request(kind)


@pytest.mark.parametrize(("version", "compressed"), [(4, False), (3, True), (3, False), (0, True), (0, False)])
def test_every_format_reads_alike(env, version, compressed):
    other = conversation("other", version=version).write(env.home, compressed)
    assert request(other) == request(conversation().write(env.home))


@pytest.mark.parametrize("version", [0, 3, 4])
def test_a_replacement_takes_the_place_and_turn_of_what_it_hides(env, version):
    builder = conversation(version=version)
    hidden = [builder.seqs("user/message")[1], builder.seqs("assistant/message")[2]]
    seq = builder.user("Skipped.", kind="other", replacing=hidden)
    node = read_session(builder.write(env.home)).context[-3]
    assert (node.seq, node.turn, node.hides) == (seq, 2, 2)


@needs_corpus
def test_what_other_plugins_left_is_attributed():
    session = read_session(Home(CORPUS / "healthy").find("plugins"))
    effects = {(node.effect, node.author) for node in session.context}
    assert {("drop", "dsh-curate"), ("edit", "dsh-curate"), ("hide", "dsh-prompt-assembler")} <= effects
    assert sum(bool(node.patched) for node in session.context) == 1
    assert all(obstacle(session, change) is None for change in session.history.plans)


@pytest.mark.parametrize("data", [b"", b"\n", b"not a log\n", b"[]\n", b"\xff\xfe\n", b"[" * 100_000 + b"\n"], ids=len)
@pytest.mark.parametrize("pack", [frame, bytes])
def test_other_files_are_damaged(env, data, pack):
    log = conversation().write(env.home)
    log.path.write_bytes(pack(data))
    with refused("damaged"):
        read_session(log)


def test_a_flipped_bit_is_caught(env):
    log = conversation().write(env.home)
    data = bytearray(log.path.read_bytes())
    data[-1] ^= 1
    log.path.write_bytes(data)
    with refused("damaged", "corrupt"):
        read_session(log)


def test_a_newer_format_asks_for_an_upgrade(env):
    with refused("new-format", "Upgrade"):
        read_session(LogBuilder(version=5).write(env.home))


@pytest.mark.parametrize("limit", ["MAX_ROW_BYTES", "MAX_LOG_BYTES"])
def test_limits(env, monkeypatch, limit):
    log = conversation().turn("x" * 5_000, "Long.").write(env.home)
    monkeypatch.setattr(frames, limit, 4_000)
    monkeypatch.setattr(frames, "_PROGRESS_BYTES", 1_000)
    with refused("too-large"):
        read_session(log)


def test_a_session_with_no_turn_yet(env):
    log = LogBuilder().write(env.home)
    assert request(log) == {"system": "", "messages": []}
    assert api.Home(env).session(log.id).stats()["tokens"] == 0
    assert request(apply_to_branch(env, log, plan()).session.log) == request(log)


def members(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from members(value[key])


@pytest.mark.parametrize("version", [0, 4])
def test_a_row_of_any_wrong_shape_is_read_or_refused(env, version):
    builder = conversation(version=version)
    log = builder.write(env.home, compressed=False)
    if version == 4:
        m = Messages(log)
        apply(env, log, mask(m.results[0]), edit(m.replies[0], "New."), drop(m.prompts[0]), summarise(*m.turn(2)))
    original, dice, read = json.dumps(stored_rows(log)), random.Random(version), 0
    for _ in range(1200):
        builder.rows = json.loads(original)
        owner, key = dice.choice([member for row in builder.rows for member in members(row)])
        owner[key] = dice.choice([None, 7, -1, 1.5, "x", [], [7], {}, True])
        log.path.write_bytes(b"".join(builder.lines()))
        with suppress(Refusal):
            session = read_session(log)
            opened = api.Session(env, log, lambda _note: None)
            json.dumps([opened.read(), opened.stats(), opened.changes()])
            wire_request(session.context, session.config)
            read += 1
    assert 0 < read < 1200


def test_dsh_curates_plan_tells_its_drops_from_its_summaries(env):
    builder = conversation()
    dropped, summarised = builder.seqs("user/message")[:2]
    kinds = {dropped: "drop", summarised: "summarize"}
    operations = [{"kind": kind, "startSeq": seq, "endSeq": seq} for seq, kind in kinds.items()]
    builder.add("plugin:dsh-curate/plan", {"ops": operations}, ignorable=True)
    for seq in kinds:
        builder.user("In its place.", kind="plugin:dsh-curate", replacing=[seq])
    context = read_session(builder.write(env.home)).context
    changed = [(node.effect, node.author) for node in context if node.effect]
    assert changed == [("drop", "dsh-curate"), ("summarise", "dsh-curate")]


def test_a_failed_attempt_is_a_request_and_an_attachment_has_its_name(env):
    builder = LogBuilder()
    builder.open_turn()
    builder.user("Look.", {"type": "image", "attachment": {"name": "plan.png"}})
    attempt = builder.add("assistant/attempt", {**builder.at, "stream": []})
    builder.close_turn()
    assert [sent.seq for sent in read_session(builder.write(env.home)).requests.sent()] == [attempt]
    assert api.Home(env).session("sample").read()[-1]["blocks"][-1]["text"] == "[image: plan.png]"
