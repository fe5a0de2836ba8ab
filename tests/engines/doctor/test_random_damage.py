"""Logs damaged at random, from fixed seeds."""

import json
import random
from copy import deepcopy

import pytest
from deepseek_harness.errors import HarnessError

from dsh_workbench.engines.doctor.checkup import report
from dsh_workbench.engines.doctor.diagnosis import examine
from dsh_workbench.engines.log.reader import read_session
from tests.engines.doctor.support import assert_in_order, context_texts, flipped, texts_in
from tests.support.dsh import Dsh, TurnFailed
from tests.support.logs import conversation, files_under, frame, stored_lines, stored_rows


def damage(seed, home, cwd, log=None):
    """Returns the log, and the prompts and replies whose rows are still in it."""
    chance = random.Random(seed)
    log = log or conversation(f"seed-{seed}", cwd=cwd).write(home)
    header, rows, lost = stored_lines(log)[0], stored_rows(log), []
    said = [
        words
        for node in read_session(log).context
        if node.source in ("user", "model")
        for words in texts_in([node.message])
    ]
    for _ in range(chance.randint(0, 3)):
        _damage_row(chance, rows, lost)
    lines = [header, *(json.dumps(row).encode() + b"\n" for row in rows)]
    frames = [frame(line) for line in lines]
    at = chance.randrange(len(rows))
    match chance.randrange(8):
        case 0:
            frames[at + 1] = flipped(frames[at + 1], chance.randrange(len(frames[at + 1])))
            lost.append(rows[at])
        case 1:
            frames[-1] = frames[-1][: chance.randrange(len(frames[-1]))]
            lost.append(rows[-1])
        case 2:
            frames = [frame(b"".join(lines))]
    log.path.write_bytes(b"".join(frames))
    return log, [words for words in said if json.dumps(words) not in json.dumps(lost)]


def _damage_row(chance, rows, lost):
    at = chance.randrange(len(rows))
    row = rows[at]
    data = row.get("data", {})
    match chance.randrange(7):
        case 0:
            lost.append(rows.pop(at))
        case 1:
            rows[at:at] = deepcopy(rows[at : at + chance.randint(1, 4)])
        case 2:
            lost.append(row)
            rows[at] = {"type": "plugin:other/note", "seq": row.get("seq"), "time": 1, "data": {}}
        case 3:
            row.pop(chance.choice(["time", "surfaceOp", "sourceEventSeqs", "seq"]), None)
        case 4:
            row["extra"] = 1
        case 5:
            data.get("message", data).pop(chance.choice(["id", "role", "source", "turn", "step"]), None)
        case 6:
            row["seq"] = max(0, at + chance.randint(-3, 3))


def _repaired(env, log):
    diagnosis = examine(log, env.stray_folder)
    assert bool(diagnosis.problems) != diagnosis.needs_no_repair
    return report(env, [diagnosis], fix=True, is_named=True)[0]["result"]


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_every_surviving_prompt_and_reply_comes_back(first, env, tmp_path):
    for seed in range(first, first + 50):
        log, said = damage(seed, env.home, tmp_path)
        result = _repaired(env, log)
        assert result, seed
        found = context_texts(env.home.find(result))
        assert [words for words in found if words in said] == said, seed
    before = files_under(env.home.root)
    assert all(examine(log, env.stray_folder).needs_no_repair for log in env.home.logs())
    assert files_under(env.home.root) == before


def test_the_real_dsh_agrees_and_resumes_the_repairs(recorded, env, tmp_path):
    cases = [damage(seed, env.home, tmp_path) for seed in range(30)]
    for seed in range(30, 70):
        log = recorded.copy(("coding", "compacted")[seed % 2], home=env.home)
        cases.append(damage(seed, env.home, tmp_path, log))
    stored = {log: log.path.read_bytes() for log, _ in cases}
    ours = {log.id: {p.code for p in examine(log, env.stray_folder).problems} <= {"torn-tail"} for log in stored}
    with Dsh(env.home.root) as dsh:
        theirs = {log.id: _answers(dsh, log) for log in stored}
    assert ours == theirs
    assert set(ours.values()) == {True, False}

    for log, content in stored.items():
        log.path.write_bytes(content)
        env.home.cache_file(log.id).unlink(missing_ok=True)
    results = {_repaired(env, log): said for log, said in cases}
    for _ in range(2):
        with Dsh(env.home.root) as dsh:
            for result, said in results.items():
                assert_in_order(said, texts_in(dsh.next_request(result)["messages"]))


def _answers(dsh, log):
    try:
        return bool(dsh.say(log.id, "Still there?"))
    except (HarnessError, TurnFailed):
        return False
