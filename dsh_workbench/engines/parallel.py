"""Runs one job for each log, on every core where that is safe."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from dsh_workbench.engines.log import second_core
from dsh_workbench.engines.log.home import Log

Result = TypeVar("Result")
_WORTH_A_POOL = 4 << 20
_MOST_WORKERS = 4
"""Each may hold a large context, and the disk is the limit soon after."""


def for_each_log(job: Callable[[Log], Result], logs: Sequence[Log]) -> Iterator[Result]:
    """In the order of `logs`. The app, which has threads and so cannot fork, goes through them one by one."""
    workers = min(os.cpu_count() or 1, len(logs), _MOST_WORKERS)
    if workers < 2 or threading.active_count() > 1 or sum(map(_size, logs)) < _WORTH_A_POOL:
        yield from map(job, logs)
        return
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(workers, initializer=second_core.switch_off) as pool:
        try:
            yield from pool.map(job, logs, chunksize=len(logs) // 64 + 1)
        finally:
            pool.shutdown(cancel_futures=True)


def _size(log: Log) -> int:
    try:
        return log.path.stat().st_size
    except OSError:
        return 0
