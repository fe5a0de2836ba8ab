from tests.screens.conftest import demo, steady_terminal
from tests.summary.conftest import endpoint

__all__ = ["demo", "endpoint", "steady_terminal"]
