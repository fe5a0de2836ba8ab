"""Files that another program has open, editors, templates and typed paths."""

import os
import sys
import threading
import time
import zlib
from contextlib import contextmanager
from pathlib import Path

import pytest

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.assembly.strategy_draft import StrategyDraft
from dsh_workbench.engines.base import files
from dsh_workbench.engines.base.paths import plain, typed_path, without_length_limit
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.tavern import ejs
from dsh_workbench.ui.external_editor import edit_externally
from tests.support.commands import ask
from tests.support.logs import conversation, files_under
from tests.support.plans import Messages, apply, drop, refused
from tests.system.windows.test_commands import windows_only

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="not how Windows does it")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(files, "RETRY_SECONDS", 0.1)


@contextmanager
def scanned(path):
    """Open as a virus scanner can have it: with no sharing at all."""
    import _winapi

    handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


@contextmanager
def for_a_moment(holder):
    holder.__enter__()
    timer = threading.Timer(0.7, holder.__exit__, [None] * 3)
    timer.start()
    yield
    timer.join()


@windows_only
@pytest.mark.parametrize("hold", [lambda path: path.open("rb"), scanned], ids=["reader", "scanner"])
def test_a_write_waits_for_another_program(env, hold):
    log = conversation().write(env.home)
    change = drop(*Messages(log).turn(2))
    with for_a_moment(hold(log.path)):
        assert apply(env, log, change).status == "applied"


@windows_only
def test_a_reader_that_stays_is_named_as_the_cause(env, impatient):
    log = conversation().write(env.home)
    files = files_under(env.home.root)
    with log.path.open("rb"), refused("write-failed", r"zstd is open in another program.*Close that program"):
        apply(env, log, drop(*Messages(log).turn(2)))
    assert files_under(env.home.root) == files


@windows_only
def test_a_log_that_could_not_be_opened_is_not_remembered_as_damaged(env, impatient):
    with scanned(conversation().write(env.home).path):
        assert ask(env.home, "list")[0]["state"] == "unreadable"
    assert ask(env.home, "list")[0]["state"] == "free"


def test_a_draft_that_cannot_be_opened_just_now_is_kept(env, impatient, monkeypatch):
    def opened():
        open_session = OpenSession(env, log)
        return open_session, open_session.adopt(open_session.read())

    def deny(path):
        raise PermissionError(13, "Permission denied", str(path))

    log = conversation().write(env.home)
    open_session, _notes = opened()
    open_session.draft.mark([1], "drop")
    open_session.strategy_draft.toggle_filter()
    open_session.save()
    with monkeypatch.context() as patch:
        patch.setattr(
            Path, "read_bytes", lambda path, read=Path.read_bytes: (deny if "drafts" in path.parts else read)(path)
        )
        blind, (note,) = opened()
        assert "It is kept" in str(note) and blind.strategy_draft.problem
        blind.save()
    assert opened()[0].draft.marks == open_session.draft.marks
    assert StrategyDraft(env, read_session(log)).is_unsaved


def test_the_name_of_a_sessions_backups_does_not_depend_on_the_long_path_prefix(env):
    folder = env.home.root / "sessions" / "_no-cwd" / "sample"
    assert conversation().write(env.home).key == f"sample-{zlib.crc32(os.fsencode(folder)):08x}"


@windows_only
@pytest.mark.parametrize("path", [r"C:\a\b", r"\\server\share\a"])
def test_the_long_path_prefix_goes_on_and_comes_off(path):
    long = without_length_limit(Path(path))
    assert (str(long).startswith("\\\\?\\"), plain(long), without_length_limit(long)) == (True, path, long)


@pytest.mark.parametrize("spelling", ["by name", "whole path", "quoted path"])
def test_an_editor_that_is_a_script_is_found(tmp_path, spelling):
    (folder := tmp_path / "VS Code").mkdir()
    (program := tmp_path / "edit.py").write_text(
        "import sys; open(sys.argv[-1], 'w', encoding='utf-8').write('\\u597d')"
    )
    if sys.platform == "win32":
        (script := folder / "code.cmd").write_text(f'@"{sys.executable}" "{program}" %*\n')
    else:
        (script := folder / "code").write_text(f'#!/bin/sh\n"{sys.executable}" "{program}" "$@"\n')
        script.chmod(0o700)
    editor = {"by name": "code --wait", "whole path": str(script), "quoted path": f'"{script}" --wait'}[spelling]
    assert edit_externally("Old.", {"EDITOR": editor, "PATH": str(folder)}) == "好"


def test_a_slow_start_does_not_count_against_a_template(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import time; time.sleep(2.5)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    data, start = {"variables": {}, "lore": {}, "prompts": {}, "character": ""}, time.monotonic()
    assert (ejs.render("<%= 6 * 7 %> slowly", data), time.monotonic() - start > 2.5) == ("42 slowly", True)


@posix_only
@pytest.mark.parametrize("typed", [r"My\ Cards/林\ \(v2\).png ", "'My Cards/林 (v2).png'", "My Cards/林 (v2).png"])
def test_a_dropped_path_is_unescaped(typed):
    assert typed_path(typed) == Path("My Cards/林 (v2).png")


@posix_only
def test_a_backslash_that_is_part_of_a_name_stays(tmp_path):
    (path := tmp_path / "a\\ b").touch()
    assert typed_path(str(path)) == path


@posix_only
@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_flushes_the_drive(tmp_path, monkeypatch, is_supported):
    import fcntl

    def control(_descriptor, change):
        calls.append(change)
        if not is_supported:
            raise OSError(45, "Operation not supported")

    calls = []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
        patch.setattr(fcntl, "fcntl", control)
        patch.setattr(os, "fsync", lambda _descriptor: calls.append("fsync"))
        files.save_record(tmp_path / "record.json", {})
    assert calls == ([51] if is_supported else [51, "fsync"]) * 2  # the file, then its folder
