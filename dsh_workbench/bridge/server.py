"""Answers the plugin's questions, one line each."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO

from dsh_workbench.bridge.live_session import LiveSession
from dsh_workbench.engines.jsontext import Json, dumps, loads
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.refusal import Refusal
from dsh_workbench.engines.workbench import Workbench

if TYPE_CHECKING:
    from dsh_workbench.bridge.characters import Characters


class Server:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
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

    def answer(self, question: Json) -> Json:
        if question["method"] == "scan":
            return {"wakeUps": list(self._wake_ups(question["open"], question["busy"]))}
        session_id = question["session"]
        match question["method"]:
            case "open":  # a head start; a new session has no log yet
                with suppress(Refusal):
                    self._live(session_id).catch_up(0)
            case "close":
                self._sessions.pop(session_id, None)
            case "rows":
                return {"rows": self._live(session_id).rows_to_append(question["seq"])}
            case "request":
                return self._live(session_id).rewrite(question["seq"], question["ids"], question.get("purpose"))
            case "tools":
                return {"tools": self._characters.tools_for(self._read(question))}
            case "tool":
                return self._characters.run_tool(self._read(question), question["name"], question["arguments"])
            case "settle":
                self._characters.settle(self._read(question))
            case "call-off":
                self._characters.call_off(self._read(question), question["failure"])
        return {}

    @cached_property
    def _characters(self) -> "Characters":
        from dsh_workbench.bridge.characters import Characters  # only role-play pays for it

        return Characters(self._bench)

    def _read(self, question: Json) -> Session:
        return self._live(question["session"]).catch_up(question.get("seq", 0))

    def _wake_ups(self, open_here: list[str], busy: list[str]) -> Iterator[Json]:
        for session_id in self._characters.awake_session_ids():
            # One session's trouble, which its screen shows, must not stop the others.
            with suppress(Refusal):
                if session_id not in busy and (session := self._read({"session": session_id})).id == session_id:
                    yield from filter(None, [self._characters.wake_up(session, open_here)])

    def _live(self, session_id: str) -> LiveSession:
        if session_id not in self._sessions:
            self._sessions[session_id] = LiveSession(self._bench, self._bench.home.find(session_id))
        return self._sessions[session_id]
