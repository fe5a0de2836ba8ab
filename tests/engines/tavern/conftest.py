import pytest

from tests.engines.assembly.support import read
from tests.support.logs import LogBuilder


@pytest.fixture
def session(bench):
    return read(bench, LogBuilder().turn("The old harbour", "A gull.").turn("Second", "灯塔起雾了。"))
