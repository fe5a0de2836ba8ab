"""Keeps the QQ channel running beside the bridge's questions, and gives DSH the messages that came in."""

import asyncio
import os
from collections.abc import Collection
from threading import Thread

import httpx

from dsh_workbench.bridge.characters import Characters, wake_up_for
from dsh_workbench.bridge.protocol import WakeUp
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.lock import is_held
from dsh_workbench.engines.interlude import store
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.qq import inbox
from dsh_workbench.engines.qq.bindings import Binding, accepted_bindings
from dsh_workbench.engines.qq.channel import run_channel
from dsh_workbench.engines.qq.settings import load_settings
from dsh_workbench.engines.qq.state import changing, load_channel_state


class QQRelay:
    def __init__(self, env: Environment, characters: Characters) -> None:
        self._env, self._characters = env, characters
        self._thread = Thread()

    def keep_running(self) -> None:
        """Starts the channel unless it runs. This is also how this process takes over from one that has ended."""
        if not self._thread.is_alive():
            self._thread = Thread(target=lambda: asyncio.run(run_channel(self._env, httpx.AsyncClient)), daemon=True)
            self._thread.start()

    def bindings(self) -> list[Binding]:
        home = self._env.home
        return list(accepted_bindings(home, load_settings(home).bot_id, load_channel_state(home)).values())

    def incoming(self, binding: Binding, session: Session, open_here: Collection[str]) -> WakeUp | None:
        """Only for a session that is idle in this DSH, or that no DSH holds."""
        env, pid = self._env, os.getpid()
        contact = load_channel_state(env.home).contacts.get(binding.openid)
        if not (contact and contact.inbox and session.config.model and store.running_character(session)):
            return None
        if session.id not in open_here and is_held(session.log):
            return None
        session = self._characters.finish_idle_turns(session, open_here)
        settings = load_settings(env.home)
        with changing(env.home) as state:
            if accepted_bindings(env.home, settings.bot_id, state).get(binding.openid) != binding:
                return None
            contact = state.contacts[binding.openid]
            inbox.confirm(contact, session, pid)
            message = inbox.hand_over(contact, settings, session.next_seq, pid, env.now(), env.new_id())
        return wake_up_for(session, message)
