"""Answers the plugin's questions, one line each."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO, assert_never

from dsh_workbench.bridge import protocol
from dsh_workbench.bridge.live_session import LiveSession
from dsh_workbench.bridge.protocol import Answer, WakeUp
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.base.jsontext import Json, dumps, loads
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.log.session import Session

if TYPE_CHECKING:
    from dsh_workbench.bridge.characters import Characters
    from dsh_workbench.bridge.qq import QQRelay


class Server:
    def __init__(self, env: Environment) -> None:
        self._env = env
        self._sessions: dict[str, LiveSession] = {}

    def serve(self, questions: BinaryIO, answers: BinaryIO) -> None:
        for line in questions:
            question = loads(line)
            try:
                answer = self.answer(question)
            except Refusal as refusal:
                self._sessions.pop(question.get("session"), None)
                answer = {"error": f"{refusal.code}: {refusal}"}
            # Node's line reader also breaks at U+2028 and U+2029.
            text = (
                dumps({"id": question["id"], **answer})
                .replace(b"\xe2\x80\xa8", b"\\u2028")
                .replace(b"\xe2\x80\xa9", b"\\u2029")
            )
            answers.write(text + b"\n")
            answers.flush()

    def answer(self, fields: Json) -> Answer:
        question = protocol.parse_question(fields)
        match question:
            case protocol.Open():
                with suppress(Refusal):  # a new session has no log yet
                    self._read(question.session)
            case protocol.Close():
                self._sessions.pop(question.session, None)
            case protocol.GetRows():
                return {"rows": self._live(question.session).rows_to_append(question.seq)}
            case protocol.GetRequest():
                return self._live(question.session).rewrite(question)
            case protocol.GetTools():
                return {"tools": self._characters.tools_for(self._read(question.session, question.seq))}
            case protocol.RunTool():
                session = self._read(question.session, question.seq)
                return self._characters.run_tool(session, question.name, question.arguments)
            case protocol.TurnEnded():
                self._characters.finish_turns(self._read(question.session, question.seq))
            case protocol.WakeUpFailed():
                self._characters.call_off(self._read(question.session, question.seq), question.failure)
            case protocol.Scan():
                incoming = list(self._incoming(question.open, question.busy)) if question.channel else []
                busy = [*question.busy, *(wake_up["session"] for wake_up in incoming)]
                return {"wakeUps": [*incoming, *self._wake_ups(question.open, busy)]}
            case _:
                assert_never(question)
        return {}

    @cached_property
    def _characters(self) -> "Characters":
        from dsh_workbench.bridge.characters import Characters  # 30 ms to import, and only role-play needs it

        return Characters(self._env)

    @cached_property
    def _qq_relay(self) -> "QQRelay":
        from dsh_workbench.bridge.qq import QQRelay  # 70 ms to import, and only a channel that is on needs it

        return QQRelay(self._env, self._characters)

    def _incoming(self, open_here: list[str], busy: list[str]) -> Iterator[WakeUp]:
        self._qq_relay.keep_running()
        with suppress(Refusal):  # the channel's status reports it
            for binding in self._qq_relay.bindings():
                with suppress(Refusal):
                    session = self._idle_session(binding.session_id, busy)
                    if session and (wake_up := self._qq_relay.incoming(binding, session, open_here)):
                        yield wake_up

    def _idle_session(self, session_id: str, busy: list[str]) -> Session | None:
        if session_id in busy:
            return None
        session = self._read(session_id)
        return session if session.id == session_id else None

    def _read(self, session_id: str, seq: int = 0) -> Session:
        return self._live(session_id).catch_up(seq)

    def _wake_ups(self, open_here: list[str], busy: list[str]) -> Iterator[WakeUp]:
        due: list[str] = []
        with suppress(Refusal):  # an unreadable configuration, which each character's screen shows
            due += self._characters.due_sessions(open_here)
        for session_id in due:
            # One session's trouble, which its screen shows, must not stop the others.
            with suppress(Refusal):
                session = self._idle_session(session_id, busy)
                if session and (wake_up := self._characters.wake_up(session, open_here)):
                    yield wake_up

    def _live(self, session_id: str) -> LiveSession:
        if session_id not in self._sessions:
            self._sessions[session_id] = LiveSession(self._env, self._env.home.find(session_id))
        return self._sessions[session_id]
