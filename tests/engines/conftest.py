import pytest
from click.testing import CliRunner

from dsh_workbench.cli import root


@pytest.fixture
def command(env):
    def invoke(*words, home=env.home, status=0, typed=None):
        result = CliRunner().invoke(root, [*map(str, words), "--home", str(home.root)], typed, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
