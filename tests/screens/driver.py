"""Drives the app by its keys, and reads back what is on the screen."""

import asyncio
from contextlib import asynccontextmanager

from textual.events import Paste

from dsh_workbench.app import WorkbenchApp
from dsh_workbench.engines.log.reader import read_session


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return self.app.screen

    @property
    def screen_name(self):
        return type(self.screen).__name__

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.screen._compositor.render_strips())

    @property
    def notices(self):
        return "\n".join(notification.message for notification in self.app._notifications)

    def row(self, containing):
        return next(line for line in self.text.splitlines() if containing in line)

    def stored(self, session_id):
        return read_session(self.app.env.home.find(session_id))

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def type(self, text):
        await self.pilot.press(*text)
        await self.settle()

    async def paste(self, text):
        self.app.post_message(Paste(text))
        await self.settle()

    async def settle(self):
        """Waits for every worker but those that wait for the user or for a model."""
        await self.pilot.pause()
        await self.until(self._is_idle)
        await self.pilot.pause()
        await self.until(self._is_idle)
        await self.pilot.pause()

    async def until(self, condition):
        for _ in range(2000):
            if condition():
                return
            await asyncio.sleep(0.01)
            await self.pilot.pause(0)
        raise AssertionError(f"never happened; the screen shows:\n{self.text}")

    async def sees(self, text):
        await self.until(lambda: text in self.text)

    def _is_idle(self):
        def is_waiting(worker):
            return (worker.node is not self.screen and worker.group != "save") or (
                worker.group == "summaries" and not self.screen.is_writing
            )

        return not self.app.waiting_keys and all(is_waiting(worker) for worker in self.app.workers)


@asynccontextmanager
async def running(env, session_id=None, size=(140, 40)):
    app = WorkbenchApp(env, session_id and env.home.find(session_id))
    async with app.run_test(size=size) as pilot:
        driver = Driver(pilot)
        await driver.settle()
        yield driver
