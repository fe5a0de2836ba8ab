import pytest

pytest.register_assert_rewrite("tests.bridge.support")

from tests.bridge.support import BridgedHome  # noqa: E402
from tests.support.dsh import FLASH, PRO  # noqa: E402


def _running(folder, model):
    bridged = BridgedHome(folder, model)
    with bridged.run():
        yield bridged


@pytest.fixture(scope="package")
def flash(tmp_path_factory):
    yield from _running(tmp_path_factory.mktemp("flash"), FLASH)


@pytest.fixture(scope="package")
def pro(tmp_path_factory):
    yield from _running(tmp_path_factory.mktemp("pro"), PRO)


@pytest.fixture(params=["flash", "pro"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def bridged(tmp_path):
    """For tests that start and stop DSH themselves."""
    return BridgedHome(tmp_path)
