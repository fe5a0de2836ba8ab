"""Runs the channel for as long as it is on. Of the processes on one home, only the one with the lock does."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec

import httpx
from filelock import FileLock, Timeout

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.dsh.credentials import find_key
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.interlude.dsh_hds_interlude import owns_state
from dsh_workbench.engines.qq.api import Api
from dsh_workbench.engines.qq.sender import Sender
from dsh_workbench.engines.qq.settings import load_settings
from dsh_workbench.engines.qq.status import report

_WATCH_SECONDS = 0.5


async def run_channel(env: Environment, new_client: Callable[[], httpx.AsyncClient]) -> None:
    """Returns once the channel is switched off or set up anew, and at once if another process runs it."""
    with suppress(Timeout), FileLock(env.home.shared.qq_owner_lock, timeout=0, mode=0o600):
        try:
            await _run(env, new_client)
        except Refusal as refusal:
            reason = phrase("{cause} {way_out}", cause=refusal.cause, way_out=refusal.way_out or "")
            report(env.home, "stopped", reason)
        except Exception as error:  # nobody reads this process's stderr, and the error's text could hold the token
            report(env.home, "stopped", phrase("It failed ({kind}), and starts again.", kind=type(error).__name__))


async def _run(env: Environment, new_client: Callable[[], httpx.AsyncClient]) -> None:
    switched_on = _switched_on_at(env)
    if not switched_on:
        return
    if owns_state(env.home):
        raise Refusal(Code.NOT_RUN, phrase("dsh-hds-interlude is installed, and the channel is its to run."))
    if not find_spec("websockets"):
        cause = phrase("The websockets package is missing.")
        raise Refusal(Code.NO_EXTRA, cause, phrase("Install dsh-workbench[qq], then restart DSH."))
    from dsh_workbench.engines.qq.gateway import Gateway  # it needs the optional websockets package

    settings = load_settings(env.home)
    client = new_client()
    api = Api(client, settings, lambda: find_key(env, settings.secret_ref), env.now)
    jobs = Gateway(env, settings, api), Sender(env, settings, api)
    tasks = [asyncio.create_task(job.run()) for job in jobs]
    try:
        while _switched_on_at(env) == switched_on:
            await asyncio.sleep(_WATCH_SECONDS)
            for task in filter(asyncio.Task.done, tasks):
                task.result()
        report(env.home, "connecting")
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await client.aclose()


def _switched_on_at(env: Environment) -> int:
    with suppress(OSError):
        return env.home.shared.qq_switch.stat().st_mtime_ns
    return 0
