import time

import pytest
from pytest_textual_snapshot import SVGImageExtension

from dsh_workbench import app
from dsh_workbench.demo import demo_environment
from dsh_workbench.ui import i18n
from tests.support.logs import PROJECT

NOW = 1_790_000_000_000
SNAPSHOTS = PROJECT / "snapshots"

SVGImageExtension.dirname = classmethod(lambda cls, *, test_location: str(SNAPSHOTS / test_location.basename))


@pytest.fixture(autouse=True)
def steady_terminal(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(app, "POLL_SECONDS", 0.1)
    time.tzset()
    yield
    i18n.set_language("en")


@pytest.fixture
def demo(tmp_path):
    return demo_environment(tmp_path, lambda: NOW)
