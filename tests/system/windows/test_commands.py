"""The command as a shell starts it. These hold everywhere, and `make windows` runs them where they used to fail."""

import json
import os
import subprocess
import sys

import pytest

from dsh_workbench.engines.log.reader import read_session
from tests.support.logs import LogBuilder, conversation, stored_lines, text, tool_call

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="`make windows` runs it")


def command(home, *arguments):
    return [sys.executable, "-m", "dsh_workbench", "--home", str(home.root), *map(str, arguments)]


def shell(home, *arguments, typed=b"", cwd=None, **environ):
    done = subprocess.run(
        command(home, *arguments), input=typed, capture_output=True, cwd=cwd, env=os.environ | environ
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("secret", ["pa$$word", "~/.ssh", "%USERPROFILE%", "$USERPROFILE", "*.txt"])
def test_arguments_are_taken_as_typed(env, tmp_path, secret):
    (tmp_path / "decoy.txt").touch()
    LogBuilder().turn(f"Mine is {secret}, not pa$word.", "Noted.").write(env.home)
    assert len(json.loads(shell(env.home, "search", secret, "--json", cwd=tmp_path))) == 1
    branch = json.loads(shell(env.home, "redact", "sample", secret, "--json", cwd=tmp_path))["session"]
    assert read_session(env.home.find(branch)).context[1].text == "Mine is [redacted], not pa$word."


def test_paths_still_take_a_tilde(env, user_folder):
    conversation().write(env.home)
    (user_folder / "plan.yaml").write_text("changes: []")
    assert json.loads(shell(env.home, "apply", "sample", "~/plan.yaml", "--json"))["status"] == "applied"


@windows_only
def test_import_still_takes_wildcards(env, tmp_path):
    for name in ("[v2] one", "[v2] two"):
        (tmp_path / f"{name}.json").write_text(json.dumps({"name": name, "description": "d", "first_mes": "Hi."}))
    assert len(json.loads(shell(env.home, "tavern", "import", tmp_path / "[v2]*.json", "--json"))) == 2


@pytest.mark.parametrize("code_page", ["cp936", "cp1252"])
def test_piped_text_is_utf_8(env, tmp_path, code_page):
    builder = LogBuilder()
    for number in range(4):
        builder.open_turn()
        builder.user("读一下 🍵 €")
        builder.assistant(call := tool_call(f"call-{number}", file_path="账本🍵.txt"))
        builder.start_call(call)
        builder.result(call["id"], text("茶叶四十箱。\n" * 200))
        builder.next_step()
        builder.assistant(text("好。"))
        builder.close_turn()
    builder.write(env.home)
    assert "读一下 🍵 €" in shell(env.home, "export", "sample", PYTHONIOENCODING=code_page).decode()
    shell(env.home, "export", "sample", "-o", tmp_path / "导出.md")
    assert "读一下 🍵 €" in (tmp_path / "导出.md").read_text("utf-8")

    suggested = shell(env.home, "suggest", "sample", "--budget", "60%", PYTHONIOENCODING=code_page)
    as_saved = [suggested]
    if sys.platform == "win32":  # Windows PowerShell 5 decodes the pipe in the code page, and saves UTF-16
        as_saved.append(suggested.decode(code_page).encode("utf-16"))
    for content in as_saved:
        (tmp_path / "plan.yaml").write_bytes(content)
        outcome = json.loads(shell(env.home, "apply", "sample", tmp_path / "plan.yaml", "--dry-run", "--json"))
        assert outcome["tokens_after"] < outcome["tokens_before"] * 0.6


@pytest.mark.parametrize("arguments", [["show", "sample"], ["request", "sample"], ["stats", "sample"], ["--help"]])
def test_a_closed_pipe_ends_quietly(env, arguments):
    LogBuilder().turn("Long. " * 50_000, "Yes.").write(env.home)
    with subprocess.Popen(command(env.home, *arguments), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_a_workspace_with_a_long_chinese_path(env, tmp_path):
    log = conversation("会话" * 8, cwd="C:\\" + "很长的项目名称" * 7).write(env.home)
    (listed,) = json.loads(shell(env.home, "list", "--json"))
    assert len(listed["path"]) > 400 and not listed["path"].startswith("\\\\?")
    assert str(log.path).startswith("\\\\?\\") == (sys.platform == "win32")  # Wine itself has no limit to run into
    original = stored_lines(log)
    (tmp_path / "plan.yaml").write_text(f"changes: [drop: {read_session(log).context[1].seq}]")
    shell(env.home, "apply", listed["path"], tmp_path / "plan.yaml", "--branch")
    shell(env.home, "apply", listed["path"], tmp_path / "plan.yaml")
    shell(env.home, "undo", log.id)
    assert stored_lines(log)[: len(original)] == original
    assert len(json.loads(shell(env.home, "doctor", "--json"))) == 2


def test_the_text_to_redact_can_be_piped_in(env):
    LogBuilder().turn("Mine is 密钥😀.", "Noted.").write(env.home)
    said = shell(env.home, "redact", "sample", "--json", typed="密钥😀\r\n".encode("utf-8-sig"))
    assert read_session(env.home.find(json.loads(said)["session"])).context[1].text == "Mine is [redacted]."
