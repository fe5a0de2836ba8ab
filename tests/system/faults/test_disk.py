import errno
import os
import subprocess
import sys
from contextlib import contextmanager
from itertools import count

import pytest

from dsh_workbench.engines.assembly.applied import applied_to
from dsh_workbench.engines.base.files import write_new_file
from dsh_workbench.engines.log.reader import read_session
from tests.engines.log.faults import env_in, failing_at
from tests.engines.log.test_commit import no_space
from tests.support.logs import PROJECT, conversation, files_under
from tests.support.plans import Messages, refused
from tests.system.faults.support import READING, posix_only, run, succeed, write_json
from tests.system.faults.writes import WRITES, holdings, prepared

pytestmark = posix_only
each_write = pytest.mark.parametrize("name", WRITES)


@contextmanager
def full_disk():
    """The kernel lets files be made, and refuses every byte."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def read_only_disk():
    """File modes would not stop root, whom containers run tests as."""

    def refusing(function, is_write=lambda *_, **__: True):
        def call(path, *arguments, **options):
            if is_write(*arguments, **options):
                raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))
            return function(path, *arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("mkdir", "replace", "rename", "unlink", "rmdir"):
            patch.setattr(os, name, refusing(getattr(os, name)))
        patch.setattr(os, "open", refusing(os.open, lambda flags, *_, **__: flags & (os.O_WRONLY | os.O_RDWR)))
        for name in ("builtins.open", "io.open"):
            patch.setattr(name, refusing(open, lambda mode="r", *_, **__: set(mode) & set("wax+")))
        yield


def old_and_new(folder, name):
    env, write = prepared(folder, name)
    old = holdings(env)
    assert not write(env)
    assert holdings(env) != old
    return old, holdings(env)


def check_nothing_is_lost(env, write, old, new):
    left = holdings(env)
    assert all(left[part] in (old[part], new[part]) for part in left), env.root
    if left != new:
        assert not write(env)
        assert holdings(env) == new


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed")
    subprocess.run([sys.executable, "-m", "tests.system.faults.writes", folder], check=True, cwd=PROJECT)
    return folder


@each_write
def test_a_kill_at_any_step_loses_nothing_and_the_write_can_be_made_again(killed, tmp_path, name):
    old, new = old_and_new(tmp_path / "control", name)
    write = prepared(tmp_path / "again", name)[1]
    homes = list((killed / name / "killed").iterdir())
    assert old in [holdings(env_in(folder)) for folder in homes]
    for folder in homes:
        env = env_in(folder)
        check_nothing_is_lost(env, write, old, new)


@each_write
def test_a_disk_that_fills_at_any_step_says_so_and_loses_nothing(tmp_path, name):
    old, new = old_and_new(tmp_path / "control", name)
    for step in count():
        env, write = prepared(tmp_path / str(step), name)
        with failing_at(step, no_space) as struck:
            refusal = write(env)
        assert "No space left" in refusal if refusal else holdings(env) == new
        check_nothing_is_lost(env, write, old, new)
        if not struck:
            break
    assert step


@each_write
def test_a_read_only_disk_is_named_and_nothing_changes(tmp_path, name):
    env, write = prepared(tmp_path, name)
    before = files_under(tmp_path)
    with read_only_disk():
        refusal = write(env)
    assert "Read-only file system" in refusal
    assert files_under(tmp_path) == before


@pytest.mark.parametrize("disk", [full_disk, read_only_disk])
def test_on_a_disk_that_takes_nothing_reading_works_and_writing_is_refused(env, tmp_path, disk):
    log = conversation().write(env.home)
    first, second = (
        write_json(tmp_path / f"{node.seq}.json", {"changes": [{"mask": node.seq}]}) for node in Messages(log).results
    )
    succeed(env, "apply", "sample", first)
    before = files_under(tmp_path)
    writing = [["apply", "sample", second], ["apply", "sample", second, "--branch"], ["undo", "sample"]]
    with disk():
        read, written = ([run(env, *command) for command in commands] for commands in (READING, writing))
    assert files_under(tmp_path) == before
    assert [result.stdout for result in read] == [run(env, *command).stdout for command in READING]
    for result in written:
        assert result.exit_code == 1
        assert result.stderr.startswith(("write-failed", "backup-failed")) and "Free some space" in result.stderr


def test_no_branch_appears_without_its_strategy(tmp_path):
    plan, failed = write_json(tmp_path / "plan.json", {"changes": []}), 0
    for step in count():
        env, _ = prepared(tmp_path / str(step), "strategy-off")
        with failing_at(step, no_space) as struck:
            result = run(env, "apply", "sample", plan, "--branch")
        failed += result.exit_code
        assert [bool(applied_to(read_session(log))) for log in env.home.logs()] == [True] * (2 - result.exit_code)
        if not struck:
            break
    assert failed


def test_a_killed_redaction_leaves_the_text_in_no_file_of_the_branch(killed):
    for folder in (killed / "redact" / "killed").iterdir():
        files = files_under(env_in(folder).home.shared.sessions)
        assert not [path for path, data in files.items() if path.parent.name != "sample" and b"cache" in data]


def test_an_export_that_fails_leaves_no_stump_in_the_way_of_the_next(tmp_path):
    with refused("write-failed"), full_disk():
        write_new_file(str(tmp_path / "out.md"), b"text")
    assert write_new_file(str(tmp_path / "out.md"), b"text").read_bytes() == b"text"
    with refused("write-failed"):
        write_new_file(str(tmp_path / "out.md"), b"other")
    assert (tmp_path / "out.md").read_bytes() == b"text"
