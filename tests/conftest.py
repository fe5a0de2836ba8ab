import os

import pytest

from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Home

pytest.register_assert_rewrite("tests.support")

from tests.support.logs import CORPUS  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def no_user_environment(tmp_path_factory):
    """Also covers fixtures of a wider scope than one test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("XDG_", "DSH_", "DEEPSEEK_")):
                patch.delenv(name)
        _move_user(patch, tmp_path_factory.mktemp("user"))
        yield


@pytest.fixture(autouse=True)
def user_folder(no_user_environment, tmp_path_factory, monkeypatch):
    """An empty home folder for each test, under which the platform's config, data and cache folders fall."""
    folder = tmp_path_factory.mktemp("user")
    _move_user(monkeypatch, folder)
    return folder


def _move_user(patch, folder):
    for name in ("HOME", "USERPROFILE", "WIN_PD_OVERRIDE_APPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        patch.setenv(name, str(folder))


@pytest.fixture
def env(tmp_path):
    """A workbench on an empty DSH home. Its `environ` is a plain dict that tests may fill."""
    return Environment(Home(tmp_path / "home"), {}, root=tmp_path / "workbench")


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Sessions that the real DSH wrote with `deepseek-flash`. Change only copies of them."""
    from tests.support.recordings import FLASH, Recordings

    return Recordings(tmp_path_factory.mktemp(FLASH), FLASH)


def pytest_terminal_summary(terminalreporter):
    if not CORPUS.is_dir():
        terminalreporter.write_line(
            f"There is no {CORPUS}, so the tests on its logs were skipped. Other tests build logs like them.",
            yellow=True,
        )
