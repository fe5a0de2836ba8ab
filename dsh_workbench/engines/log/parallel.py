"""Runs one job for each log, on every core where that is safe."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from dsh_workbench.engines.base import forking
from dsh_workbench.engines.dsh.home import Log

Result = TypeVar("Result")
_WORTH_A_POOL = 4 << 20
_MOST_WORKERS = 4
"""Each may hold a large context, and the disk is the limit soon after."""


def for_each_log(job: Callable[[Log], Result], logs: Sequence[Log]) -> Iterator[Result]:
    """In the order of `logs`. The app, which has threads and so cannot fork, goes through them one by one."""
    workers = min(os.cpu_count() or 1, len(logs), _MOST_WORKERS)
    done = 0
    if workers > 1 and forking.is_allowed() and sum(map(_size, logs)) >= _WORTH_A_POOL:
        for result in _in_pool(job, logs, workers):
            yield result
            done += 1
    yield from map(job, logs[done:])


def _in_pool(job: Callable[[Log], Result], logs: Sequence[Log], workers: int) -> Iterator[Result]:
    """Stops early if the system cannot start a pool, as in some sandboxes, or kills a worker."""
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor  # 14 ms, which only large jobs repay

    with (
        suppress(BrokenExecutor, NotImplementedError, OSError),
        ProcessPoolExecutor(workers, initializer=forking.forbid) as pool,
    ):
        try:
            yield from pool.map(job, logs, chunksize=len(logs) // 64 + 1)
        finally:
            pool.shutdown(cancel_futures=True)


def _size(log: Log) -> int:
    try:
        return log.file.stat().st_size
    except OSError:
        return 0
