"""Runs a command, then adds its milliseconds and peak megabytes to stderr.

A process of its own, and a small one, because a child's peak starts at the size of its parent.
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
milliseconds = (time.perf_counter() - start) * 1000
print("\n", milliseconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
