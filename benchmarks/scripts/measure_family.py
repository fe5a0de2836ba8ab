"""Runs a command, then prints its milliseconds, its processor's, and the peak megabytes of it and its children.

Memory is the sum of resident sizes, sampled, so pages that forks share count more than once.
"""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

sizes = [0]


def sample(parent: psutil.Process) -> None:
    while True:
        with suppress(psutil.Error):
            sizes.append(sum(process.memory_info().rss for process in (parent, *parent.children(recursive=True))))
        time.sleep(0.1)


start = time.perf_counter()
command = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
threading.Thread(target=sample, args=[psutil.Process(command.pid)], daemon=True).start()
_, status, usage = os.wait4(command.pid, 0)
print((time.perf_counter() - start) * 1000, (usage.ru_utime + usage.ru_stime) * 1000, max(sizes) / 1e6)
sys.exit(os.waitstatus_to_exitcode(status))
