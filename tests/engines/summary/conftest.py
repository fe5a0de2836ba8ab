import pytest

from dsh_workbench.demo.script import write_samples
from dsh_workbench.engines.log.reader import read_session
from tests.support.endpoint import ScriptedEndpoint


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ScriptedEndpoint() as server:
        yield server


@pytest.fixture
def other_endpoint():
    with ScriptedEndpoint() as server:
        yield server


@pytest.fixture
def sample(env, tmp_path):
    """Reads one of the demo's sessions from the test's home."""
    write_samples(env.home, env.now(), str(tmp_path))
    return lambda name="invoice-rounding": read_session(env.home.find(name))
