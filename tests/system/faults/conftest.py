from tests.engines.summary.conftest import endpoint
from tests.screens.conftest import demo, steady_terminal

__all__ = ["demo", "endpoint", "steady_terminal"]
