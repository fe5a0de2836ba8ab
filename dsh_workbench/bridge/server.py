"""Answers the plugin's questions, one line each."""

from contextlib import suppress
from typing import BinaryIO

from dsh_workbench.bridge.live_session import LiveSession
from dsh_workbench.engines.jsontext import Json, dumps, loads
from dsh_workbench.engines.refusal import Refusal
from dsh_workbench.engines.workbench import Workbench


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
                self._sessions.pop(question["session"], None)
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
        return {}

    def _live(self, session_id: str) -> LiveSession:
        if session_id not in self._sessions:
            self._sessions[session_id] = LiveSession(self._bench, self._bench.home.find(session_id))
        return self._sessions[session_id]
