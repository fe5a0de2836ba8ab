"""Sends bound sessions' outboxes to QQ, a chunk at a time. It reads nothing else of a session."""

import asyncio
from contextlib import suppress

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.interlude import store
from dsh_workbench.engines.interlude.outbox import load_outbox
from dsh_workbench.engines.qq import dispatch
from dsh_workbench.engines.qq.api import Api, ApiError
from dsh_workbench.engines.qq.bindings import Binding, accepted_bindings
from dsh_workbench.engines.qq.settings import Settings
from dsh_workbench.engines.qq.state import ChannelState, changing

_IDLE_SECONDS = 0.5


class Sender:
    def __init__(self, env: Environment, settings: Settings, api: Api) -> None:
        self._env, self._settings, self._api = env, settings, api
        self._stamps: dict[Binding, object] = {}

    async def run(self) -> None:
        while True:
            step = asyncio.create_task(self.step())
            try:
                await asyncio.sleep(await asyncio.shield(step))
            finally:
                await step  # a chunk under way is recorded before stopping, or it could be sent twice

    async def step(self) -> float:
        """Sends one chunk if one is due. Returns how many seconds can pass before the next step."""
        home, settings, now = self._env.home, self._settings, self._env.now()
        # The ticket is on disk before the chunk leaves, so a crash repeats the ticket rather than take another.
        with changing(home) as state:
            bound = accepted_bindings(home, settings.bot_id, state)
            for binding in bound.values():
                self._collect(state, binding)
            delivery = dispatch.next_chunk(state, settings, bound, now)
        if not (delivery and delivery.ticket):
            waits = [(other.not_before - now) / 1000 for other in state.pending() if other.not_before > now]
            return min([_IDLE_SECONDS, *waits])
        failure, ticket = None, delivery.ticket
        try:
            await self._api.send(delivery.openid, delivery.chunks[delivery.sent], ticket.message_id, ticket.seq)
        except ApiError as error:
            failure = error
        with changing(home) as state:
            dispatch.record(state, settings, delivery.id, failure, self._env.now())
        return 0

    def _collect(self, state: ChannelState, binding: Binding) -> None:
        home, session_id = self._env.home, binding.session_id
        stamp = store.change_stamp(home, session_id)
        if stamp != self._stamps.get(binding):
            # One session's trouble, which its own screen shows, must not stop the others.
            with suppress(Refusal):
                own = store.own_settings(home, session_id) or store.OwnSettings()
                pace = store.checked_config(home, own.config).im.chunking.min_interval_ms
                dispatch.collect(state, self._settings, binding.openid, load_outbox(home, session_id).entries, pace)
                self._stamps[binding] = stamp
