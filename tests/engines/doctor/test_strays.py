"""Files and folders that do not belong under `sessions/`."""

import shutil

import pytest
from deepseek_harness.errors import HarnessError

from tests.engines.doctor.support import SAID, assert_in_order, codes, context_texts, doctor
from tests.support.dsh import Dsh
from tests.support.logs import conversation, files_under, stored_lines

HARMFUL = [
    "_no-cwd/sample/session.v4.jsonl",
    "_no-cwd/sample/session.jsonl",
    "_no-cwd/backup.jsonl.zstd",
    "backup/session.v4.jsonl.zstd",
    "backup/sample/session.v4.jsonl.zstd",
]
HARMLESS = [
    "_no-cwd/sample/session.v4.jsonl.zstd.bak",
    "_no-cwd/sample/session.backup.jsonl",
    "_no-cwd/notes.txt",
    "session.v4.jsonl.zstd",
    "backup/_no-cwd/sample/session.v4.jsonl.zstd",
]


def _copy(log, name):
    path = log.home.sessions / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(stored_lines(log)) if path.suffix == ".jsonl" else log.path.read_bytes())
    return path


@pytest.mark.parametrize("name", HARMFUL)
def test_a_copy_that_stops_dsh_is_moved_out(name, env, user_folder):
    log = conversation().write(env.home)
    before = files_under(env.home.sessions)
    content = _copy(log, name).read_bytes()
    with pytest.raises(HarnessError, match=r"compression|flat-file|duplicate"), Dsh(env.home.root) as dsh:
        dsh.resume("sample")
    doctor(env.home, "--fix")
    assert files_under(env.home.sessions) == before
    assert content in files_under(user_folder).values()


def test_copies_that_dsh_ignores_stay(env):
    log = conversation().write(env.home)
    for name in HARMLESS:
        _copy(log, name)
    assert not codes(doctor(env.home)["sample"])
    with Dsh(env.home.root) as dsh:
        assert dsh.say("sample", "Still there?")


def test_a_renamed_copy_points_to_the_original(env):
    copy = _copy(conversation().write(env.home), "_no-cwd/sample-old/session.v4.jsonl.zstd")
    assert doctor(env.home, "--fix")["sample-old"]["result"] == "sample"
    assert not copy.exists()


def test_in_a_plain_home_the_compressed_copy_is_the_stray(env):
    for name in ("sample", "other"):
        conversation(name).write(env.home, compressed=False)
    before = files_under(env.home.sessions)
    conversation().write(env.home)
    assert doctor(env.home, "--fix")["sample"]["result"] == "sample"
    assert files_under(env.home.sessions) == before


@pytest.mark.parametrize("mishap", ["renamed", "moved out of its folder", "decompressed"])
def test_the_only_copy_is_put_back(mishap, env):
    for name in ("first", "second"):
        conversation(name).write(env.home)
    log = conversation().write(env.home)
    _copy(log, HARMFUL[0] if mishap == "decompressed" else "_no-cwd/renamed/session.v4.jsonl.zstd")
    shutil.rmtree(log.path.parent) if mishap == "renamed" else log.path.unlink()
    assert [codes(entry) for entry in doctor(env.home, "--fix").values() if codes(entry)] == [["misplaced"]]
    assert log.path in (files := files_under(env.home.sessions))
    assert len(files) == 3
    assert_in_order(SAID, context_texts(log))
