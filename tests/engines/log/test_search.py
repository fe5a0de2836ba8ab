import json
import os
import subprocess
import sys
from random import Random

import pytest

from dsh_workbench.engines.log.search import search_logs
from tests.support.logs import LogBuilder, conversation, frame, tool_call
from tests.support.plans import Messages, apply, drop, refused

WORDS = 'Größe ПРИВЕТ 缓存Key 😀 say "hi" C:\\temp/a.*b\ttab half \ud83d 8443'


def hits(log, query):
    (found,) = search_logs([log], query)
    return found.hits


@pytest.mark.parametrize("escaped", [True, False])
@pytest.mark.parametrize(
    "query",
    ["GRÖßE", "привет", "缓存", "缓存key", "😀", 'SAY "hi"', "c:\\temp/", "a.*b", "b\ttab", "\ud83d", "8443"],
)
def test_any_case_and_any_escaping(env, query, escaped):
    builder = LogBuilder().turn(WORDS, "Nothing.")
    builder.open_turn()
    reply = builder.assistant(tool_call("one", "bash", command=WORDS))
    log = builder.write(env.home, compressed=False)
    if not escaped:  # as DSH writes it
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in (builder.header, *builder.rows))
        log.path.write_text("".join(lines), "utf-8", "backslashreplace")
    found = hits(log, query)
    assert [(hit.seq, hit.role) for hit in found] == [(builder.seqs("user/message")[0], "user"), (reply, "assistant")]
    assert all(query.lower() in hit.text.lower() for hit in found)


@pytest.mark.parametrize("version", [0, 3, 4])
def test_every_format_but_only_the_words_of_messages(env, version):
    builder = LogBuilder(version=version).turn("Look.", "Seen.", thought="A needle?", outputs=["the needle"])
    log = builder.write(env.home)
    assert [hit.role for hit in hits(log, "needle")] == ["tool", "assistant"]
    assert hits(log, "surfaceOp") == []


def test_what_has_left_the_context_is_found(env):
    log = conversation().write(env.home)
    prompt = Messages(log).prompts[1]
    apply(env, log, drop(prompt))
    assert [hit.seq for hit in hits(log, "把缓存")] == [prompt.seq]


def test_a_damaged_log_is_searched_on_both_sides_of_the_damage(env):
    builder = LogBuilder().turn("needle one", "Lost.").turn("needle two", "Yes.")
    log = builder.write(env.home)
    frames = [frame(line)[:-4] + b"oops" if b"Lost." in line else frame(line) for line in builder.lines()]
    log.path.write_bytes(b"".join([*frames, frame(b'{"type": "user/message", "needle": 1}\n{needle\n')]))
    (found,) = search_logs([log], "needle")
    assert [hit.text for hit in found.hits] == ["needle one", "needle two"] and "corrupt" in str(found.remark)
    log.path.unlink()
    (found,) = search_logs([log], "needle")
    assert not found.hits and found.remark


def test_the_command(env, command):
    conversation().turn("The \x1b[2J cache.", "Yes.").write(env.home)
    result = command("search", "CACHE", "--limit", 1, "--json")
    assert [hit["role"] for hit in json.loads(result.stdout)] == ["assistant"] and "first 1" in result.stderr
    assert "\x1b" not in command("search", "2J").stdout
    assert "No match" in command("search", "zebra").stderr
    with refused("invalid"):
        search_logs([], " ")


@pytest.mark.skipif(os.cpu_count() < 2, reason="one core")
def test_a_pool_of_processes_finds_the_same_in_order(env):
    for number in range(3):
        noise = Random(number).randbytes(2 << 20).hex()
        LogBuilder(f"s{number}").turn(f"needle {number}", "Yes.", outputs=[noise]).write(env.home)
    env.home.find("s1").path.write_bytes(b"not a log")
    program = [sys.executable, "-X", "importtime", "-m", "dsh_workbench", "--home", env.home.root]
    done = subprocess.run([*program, "search", "needle", "--json"], capture_output=True, text=True, check=True)
    assert [(hit["session"], hit["text"]) for hit in json.loads(done.stdout)] == [
        ("s0", "needle 0"),
        ("s2", "needle 2"),
    ]
    assert "concurrent.futures.process" in done.stderr and "s1: " in done.stderr


_KILLED_WORKER = """
import multiprocessing, os, pathlib, sys
from dsh_workbench.engines.base import forking
from dsh_workbench.engines.log import parallel
from dsh_workbench.engines.dsh.home import Home

def job(log):
    if log.id == "s2" and multiprocessing.parent_process():
        print("died", file=sys.stderr, flush=True)
        os._exit(1)
    return log.id

if __name__ == "__main__":
    forking.allow()
    parallel._WORTH_A_POOL = 0
    print(*parallel.for_each_log(job, sorted(Home(pathlib.Path(sys.argv[1])).logs(), key=lambda log: log.id)))
"""


@pytest.mark.skipif(os.cpu_count() < 2, reason="one core")
def test_the_rest_is_done_without_the_pool_if_a_worker_dies(env, tmp_path):
    for number in range(4):
        conversation(f"s{number}").write(env.home)
    (tmp_path / "scan.py").write_text(_KILLED_WORKER)
    done = subprocess.run([sys.executable, tmp_path / "scan.py", env.home.root], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("s0 s1 s2 s3\n", "died\n")


@pytest.mark.parametrize("words", [["search", "x"], ["doctor"]])
def test_a_home_without_sessions_is_said_so(command, words):
    assert "has no sessions" in command(*words, status=1).stderr


def test_lines_are_aligned_name_the_role_and_start_at_a_word(env, command):
    for name in ("a", "longer"):
        LogBuilder(name).turn("extraordinary " * 5 + "zebra", "No.").write(env.home)
    first, second = command("search", "zebra").stdout.splitlines()
    assert first[6:] == second[6:]
    assert first.split()[2:4] == ["user", "…extraordinary"]
