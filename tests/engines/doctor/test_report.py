"""What `doctor` and `list` say of a home."""

import shutil

from click.testing import CliRunner

from dsh_workbench.cli import root
from tests.engines.doctor.support import build, codes, doctor
from tests.support.logs import conversation


def printed(env, *words):
    return CliRunner().invoke(root, ["--home", str(env.home.root), *words], catch_exceptions=False).stdout


def test_a_copied_folder_points_to_the_original(env):
    folder = conversation().write(env.home).path.parent
    shutil.copytree(folder, folder.with_name("sample - Copy"))
    assert "Resume sample\n" in printed(env, "doctor", "--fix")


def test_an_empty_log_is_one_problem_and_no_repair_is_promised(env):
    conversation().write(env.home).path.write_bytes(b"")
    assert codes(doctor(env.home)["sample"]) == ["unreadable"]
    assert "--fix" not in printed(env, "doctor")


def test_a_loose_file_is_reported_once(env):
    logs = [conversation(name).write(env.home) for name in "abc"]
    shutil.copy(logs[0].path, logs[0].path.parent.with_name("backup.jsonl.zstd"))
    assert list(map(codes, doctor(env.home).values())) == [["stray-file"], [], []]


def test_a_rescued_original_is_listed_so(env, tmp_path):
    build("orphan-call", env.home, tmp_path)
    assert "  damaged  " in printed(env, "list")
    doctor(env.home, "--fix")
    assert "  rescued  " in printed(env, "list")
