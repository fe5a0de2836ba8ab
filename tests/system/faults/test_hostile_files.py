import json
import subprocess
import sys

import pytest

from dsh_workbench.engines.dsh.environment import Environment
from tests.engines.log.faults import env_in
from tests.support.logs import PROJECT, conversation, files_under, frame
from tests.support.plans import Messages
from tests.system.faults.support import run, succeed, write_json
from tests.system.faults.writes import CARD, exported

needs_cap = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
LONG = pytest.param("长" * 300, id="long")
DEEP = "[" * 200_000 + "]" * 200_000
ALIASES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n}: &a{n} {{{', '.join(f'k{k}: *a{n - 1}' for k in range(9))}}}\n" for n in range(1, 12)
)


def capped(env, *commands):
    commands = [["--home", str(env.home.root), *map(str, command)] for command in commands]
    program = [sys.executable, "-m", "tests.system.faults.capped", json.dumps(commands)]
    done = subprocess.run(program, capture_output=True, text=True, cwd=PROJECT)
    assert done.returncode == 0, done.stderr[-1500:]
    return json.loads(done.stdout)


def row_with(value):
    return b'{"type":"user/message","seq":0,"time":1,"surfaceOp":"append","data":{"message":' + value


BOMBS = {
    "endless-row": lambda: frame(b"a" * (16 << 20)) * 1000,
    "empty-rows": lambda: frame(b"\n" * (16 << 20)) * 1000,
    "wide-row": lambda: frame(row_with(b"[")) + frame(b"[]," * (4 << 20)) * 9 + frame(b"[]]}}\n"),
    "deep-row": lambda: frame(row_with(DEEP.encode()) + b"}}\n"),
}


@needs_cap
@pytest.mark.parametrize("bomb", BOMBS)
def test_a_bomb_in_a_log_is_refused_under_a_memory_cap(env, bomb):
    builder = conversation()
    builder.write(env.home).path.write_bytes(frame(builder.lines()[0]) + BOMBS[bomb]())
    stats, doctor, listing, search = capped(env, ["stats", "sample"], ["doctor"], ["list"], ["search", "message"])
    assert stats[0] == 1 and stats[1].startswith(("too-large", "damaged"))
    assert (doctor[0], listing[0], search[0]) == (1, 0, 0)


@needs_cap
def test_a_row_within_the_limits_that_outgrows_the_memory_is_refused(env):
    builder = conversation()
    row = frame(row_with(b"[")) + frame(b'"ab",' * (2 << 20)) * 11 + frame(b"0]}}\n")
    builder.write(env.home).path.write_bytes(frame(builder.lines()[0]) + row)
    ((status, output),) = capped(env, ["stats", "sample"])
    assert status == 1 and "not enough memory" in output


@needs_cap
@pytest.mark.parametrize("text", [DEEP, "a: " + DEEP, ALIASES], ids=["deep-json", "deep-yaml", "aliases"])
def test_a_bomb_in_a_document_is_refused_under_a_memory_cap(env, tmp_path, text):
    log = conversation().write(env.home)
    plan = write_json(tmp_path / "plan.json", {"changes": [{"summarise": [n.seq for n in Messages(log).turn(1)]}]})
    for path in (bomb := tmp_path / "bomb", Environment.of_user().settings_file, env.home.interlude_file("sample")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    commands = {
        "invalid-plan": ["apply", "sample", bomb],
        "invalid-strategy": ["strategy", "import", bomb],
        "invalid-resource": ["tavern", "import", bomb],
        "invalid-settings": ["apply", "sample", plan],
        "unreadable": ["interlude", "show", "sample"],
    }
    results = capped(env, *commands.values())
    assert [(status, output.partition(":")[0]) for status, output in results] == [(1, code) for code in commands]


@pytest.mark.parametrize("name", ["..", ".", "../../../../../out", "{outside}/out", "..\\..\\out", "a\0b", LONG])
def test_no_id_or_name_leads_out_of_its_folder(tmp_path, name):
    name, env = name.format(outside=tmp_path), env_in(tmp_path / "a/b/c/d/e")
    builder = conversation()
    builder.header |= {"id": name, "parentSession": name, "agentPreset": name}
    log = conversation().write(env.home)
    log.path.write_bytes(b"".join(map(frame, builder.lines())))
    files = env.root / "files"
    plan = write_json(files / "plan.json", {"changes": [{"mask": builder.seqs("tool/result")[0]}]})
    run(env, "strategy", "import", write_json(files / "own.json", exported(env) | {"name": name, "id": name}))
    succeed(env, "tavern", "import", write_json(files / "card.json", CARD | {"data": CARD["data"] | {"name": name}}))
    for command in (
        ["strategy", "apply", name, "sample"],
        ["tavern", "attach", name, "sample"],
        ["tavern", "story", name, "sample"],
        ["request", "sample"],
        ["apply", "sample", plan, "--branch"],
        ["apply", "sample", plan],
        ["doctor", "--fix"],
        ["show", name],
    ):
        assert run(env, *command).exit_code in (0, 1)
    home = env.home
    folders = [home.sessions, home.shared.sessions, home.root / "hds-interlude", env.root]
    folders.append(home.cache_file("any").parent)
    assert [path for path in files_under(tmp_path) if not any(map(path.is_relative_to, folders))] == []
