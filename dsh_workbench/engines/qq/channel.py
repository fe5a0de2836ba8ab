"""Runs the channel for as long as it is on. Of the processes on one home, only the one with the lock does."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec

import httpx
from filelock import FileLock, Timeout

from dsh_workbench.engines.base.errors import Refusal, say
from dsh_workbench.engines.dsh.credentials import find_key
from dsh_workbench.engines.dsh.environment import Workbench
from dsh_workbench.engines.interlude.dsh_hds_interlude import owns_state
from dsh_workbench.engines.qq.api import Api
from dsh_workbench.engines.qq.sender import Courier
from dsh_workbench.engines.qq.settings import folder, load_settings, switch_flag
from dsh_workbench.engines.qq.status import report

_WATCH_SECONDS = 0.5


async def run_channel(bench: Workbench, new_client: Callable[[], httpx.AsyncClient]) -> None:
    """Returns once it is switched off or set up anew, and at once if another process runs it."""
    with suppress(Timeout), FileLock(folder(bench.home) / "channel.lock", timeout=0, mode=0o600):
        try:
            await _run(bench, new_client)
        except Refusal as refusal:
            reason = say("{cause} {way_out}", cause=refusal.cause, way_out=refusal.way_out or "")
            report(bench.home, "stopped", reason)
        except Exception as error:  # nobody reads this process's stderr, and the error's text could hold the token
            report(bench.home, "stopped", say("It failed ({kind}), and starts again.", kind=type(error).__name__))


async def _run(bench: Workbench, new_client: Callable[[], httpx.AsyncClient]) -> None:
    if not (switched_on := _switched_on_at(bench)):
        return
    if owns_state(bench.home):
        raise Refusal("not-run", say("dsh-hds-interlude is installed, and the channel is its to run."))
    if not find_spec("websockets"):
        cause = say("The websockets package is missing.")
        raise Refusal("no-extra", cause, say("Install dsh-workbench[qq], then restart DSH."))
    from dsh_workbench.engines.qq.gateway import Gateway

    settings = load_settings(bench.home)
    api = Api(client := new_client(), settings, lambda: find_key(bench, settings.secret_ref), bench.now)
    jobs = Gateway(bench, settings, api), Courier(bench, settings, api)
    tasks = [asyncio.create_task(job.run()) for job in jobs]
    try:
        while _switched_on_at(bench) == switched_on:
            await asyncio.sleep(_WATCH_SECONDS)
            for task in filter(asyncio.Task.done, tasks):
                task.result()
        report(bench.home, "connecting")
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await client.aclose()


def _switched_on_at(bench: Workbench) -> int:
    with suppress(OSError):
        return switch_flag(bench.home).stat().st_mtime_ns
    return 0
