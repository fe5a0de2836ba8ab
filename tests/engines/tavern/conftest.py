import pytest

from tests.engines.assembly.support import read
from tests.support.logs import LogBuilder


@pytest.fixture
def session(env):
    return read(env, LogBuilder().turn("The old harbour", "A gull.").turn("Second", "灯塔起雾了。"))
