"""Prints the milliseconds that the bridge takes over its first scan of a home, imports included."""

import sys
import time
from pathlib import Path

from dsh_workbench.bridge.server import Server
from dsh_workbench.engines.dsh.environment import Environment

server = Server(Environment.of_user(Path(sys.argv[1])))
start = time.perf_counter()
assert server.answer({"method": "scan", "open": [], "busy": []}) == {"wakeUps": []}
print((time.perf_counter() - start) * 1000)
