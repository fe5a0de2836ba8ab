"""QQ's WebSocket: identifying or resuming, heartbeats, and reconnecting after every kind of drop."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from dsh_workbench.engines.base.errors import Phrase, phrase
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.qq import inbox
from dsh_workbench.engines.qq.api import Api, ApiError, unreachable
from dsh_workbench.engines.qq.settings import Settings
from dsh_workbench.engines.qq.state import Resumption, changing, load_channel_state
from dsh_workbench.engines.qq.status import State, report

_DISPATCH, _HEARTBEAT, _IDENTIFY, _RESUME, _RECONNECT, _INVALID_SESSION, _ACKNOWLEDGED = 0, 1, 2, 6, 7, 9, 11
_PRIVATE_MESSAGES = 1 << 25
_BAD_TOKEN, _SESSION_GONE, _TOO_FAST, _FATAL = 4004, (4006, 4007), 4008, (4914, 4915)
_TOO_FAST_SECONDS = 60
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)
"""Given to `websockets`, whose debug log would show frames, and so the token."""


class Gateway:
    def __init__(
        self, env: Environment, settings: Settings, api: Api, rest: Callable[[float], Awaitable[None]] = asyncio.sleep
    ) -> None:
        self._env, self._settings, self._api, self._rest = env, settings, api, rest
        self._failures, self._is_acknowledged = 0, True
        stored = load_channel_state(env.home).gateway
        self._resumption = stored if stored.app_id == settings.app_id else Resumption(settings.app_id)

    async def run(self) -> None:
        """Returns only if the platform bars the bot."""
        self._report("connecting")
        while True:
            code = None
            try:
                reason = await self._listen()
            except ConnectionClosed as closed:
                code = closed.rcvd.code if closed.rcvd else 1006
                reason = phrase("The connection was closed ({code}).", code=code)
            except ApiError as error:
                reason = error.reason
            except (OSError, WebSocketException) as error:
                reason = unreachable(error)
            except (ValueError, LookupError, TypeError, AttributeError):
                reason = phrase("QQ sent something that cannot be read.")
            if code in _FATAL:
                self._report(
                    "stopped", phrase("QQ has barred this bot ({code}). See its developer console.", code=code)
                )
                return
            if code == _BAD_TOKEN:
                self._api.forget_token()
            elif code in _SESSION_GONE:
                self._resumption = Resumption(self._settings.app_id)
            self._failures += 1
            self._report("reconnecting", reason)
            await self._rest(_TOO_FAST_SECONDS if code == _TOO_FAST else self._settings.back_off(self._failures))

    async def _listen(self) -> Phrase:
        url, timeout = await self._api.gateway_url(), self._settings.timeout_ms / 1000
        async with connect(url, open_timeout=timeout, close_timeout=1, ping_interval=None, logger=_SILENT) as socket:
            hello = json.loads(await asyncio.wait_for(socket.recv(), timeout))
            interval = max(hello["d"]["heartbeat_interval"] / 1000, 0.01)
            await self._identify_or_resume(socket)
            clock = asyncio.get_running_loop().time
            beat_at, self._is_acknowledged = clock() + interval, True
            while True:
                if clock() >= beat_at:
                    if not self._is_acknowledged:
                        return phrase("QQ stopped answering heartbeats.")
                    await _send(socket, _HEARTBEAT, self._resumption.seq)
                    beat_at, self._is_acknowledged = clock() + interval, False
                try:
                    async with asyncio.timeout_at(beat_at):
                        frame = json.loads(await socket.recv())
                except TimeoutError:
                    continue
                self._is_acknowledged = True  # any frame shows that the line is alive
                if frame["op"] == _DISPATCH:
                    self._dispatch(frame)
                elif frame["op"] == _ACKNOWLEDGED:
                    self._failures = 0  # only now, so that a line that drops at once still backs off
                elif frame["op"] == _HEARTBEAT:
                    await _send(socket, _HEARTBEAT, self._resumption.seq)
                elif frame["op"] in (_RECONNECT, _INVALID_SESSION):
                    if frame["op"] == _INVALID_SESSION:
                        self._resumption = Resumption(self._settings.app_id)
                    return phrase("QQ asked for a new connection.")

    async def _identify_or_resume(self, socket: ClientConnection) -> None:
        token, resumption = await self._api.authorization(), self._resumption
        if resumption.session_id:
            await _send(socket, _RESUME, {"token": token, "session_id": resumption.session_id, "seq": resumption.seq})
        else:
            await _send(socket, _IDENTIFY, {"token": token, "intents": _PRIVATE_MESSAGES, "shard": [0, 1]})

    def _dispatch(self, frame: Json) -> None:
        kind, event = frame.get("t"), frame.get("d")
        if kind == "READY":
            self._resumption.session_id = str(frame["d"]["session_id"])
        if isinstance(frame.get("s"), int):
            self._resumption.seq = frame["s"]
        with changing(self._env.home) as state:
            state.gateway = self._resumption
            if kind == "C2C_MESSAGE_CREATE" and isinstance(event, dict):
                inbox.receive(state, self._settings, event, self._env.now())
        if kind in ("READY", "RESUMED"):
            self._report("connected")

    def _report(self, state: State, reason: Phrase | None = None) -> None:
        report(self._env.home, state, reason)


async def _send(socket: ClientConnection, op: int, data: object) -> None:
    await socket.send(json.dumps({"op": op, "d": data}))
