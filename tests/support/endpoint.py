"""A scripted model on loopback that speaks both Messages and OpenAI streams, chosen by the request's path.

with ScriptedEndpoint() as endpoint:
    endpoint.configure(bench)                     # or endpoint.as_deepseek(bench)
    endpoint.script(Failure(429), Reply("Notes.", gate=(gate := endpoint.gate())))
    ...
    await until(lambda: gate.waiting)             # the first half of the text has been sent
    gate.open()
"""

import asyncio
import dataclasses
import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-scripted-0123456789abcdef"
NOTES = "Notes from the scripted model."
_PATIENCE_SECONDS = 60


class Gate:
    """Holds streams open halfway through their text."""

    def __init__(self):
        self._opened = threading.Event()
        self._arrivals = []

    @property
    def waiting(self):
        """How many streams have reached the gate."""
        return len(self._arrivals)

    def open(self):
        self._opened.set()

    def wait(self):
        self._arrivals.append(None)
        self._opened.wait(_PATIENCE_SECONDS)


@dataclass(frozen=True)
class Reply:
    text: str = NOTES
    ending: str = "finished"
    """Or `length` (out of tokens), or `dropped` (the connection closes with no stop reason)."""
    error: str | None = None
    """Sent as an error event after the text."""
    gate: Gate | None = None


@dataclass(frozen=True)
class Failure:
    status: int
    body: str | tuple[str, ...] = ""
    """A tuple is sent as separate chunks."""
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def system(self):
        return self.body.get("system") or self.body["messages"][0]["content"]

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


class ScriptedEndpoint(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.requests = []
        self.default = Reply()
        """The answer once the script has run out: a Reply, a Failure, or a function from a Request to one."""
        self._script, self._gates, self._lock = deque(), [], threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for gate in self._gates:
            gate.open()
        self.shutdown()
        self.server_close()

    def script(self, *answers):
        self._script.extend(answers)

    def gate(self):
        self._gates.append(Gate())
        return self._gates[-1]

    def configure(self, env, api="messages", key_name=None, **summaries):
        """Names this endpoint in the bench's settings."""
        endpoint = {"api": api, "url": self.url, "model": "scripted", "key_name": key_name}
        write_settings(env, json.dumps({"summaries": {"endpoint": endpoint, **summaries}}))

    def as_deepseek(self, env):
        """A bench in which this endpoint is DSH's own."""
        environ = {**env.environ, "DEEPSEEK_BASE_URL": self.url, "DEEPSEEK_API_KEY": KEY}
        return dataclasses.replace(env, environ=environ)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            answer = self._script.popleft() if self._script else self.default
        return answer(request) if callable(answer) else answer


def write_settings(env, text):
    env.settings_file.parent.mkdir(parents=True, exist_ok=True)
    env.settings_file.write_text(text, "utf-8")


async def until(condition):
    async with asyncio.timeout(_PATIENCE_SECONDS):
        while not condition():
            await asyncio.sleep(0.002)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # the client gave up, as a cancelled summary does
            self.close_connection = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(length := int(self.headers["content-length"]))
        if len(body) < length:
            raise ConnectionAbortedError
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Request(self.path, headers, json.loads(body)))
        if isinstance(answer, Failure):
            chunks = [answer.body] if isinstance(answer.body, str) else answer.body
            self._respond(answer.status, answer.headers, chunks)
        else:
            self._respond(200, {"content-type": "text/event-stream"}, self._stream(answer))

    def _respond(self, status, headers, chunks):
        self.send_response(status)
        for name, value in {**headers, "transfer-encoding": "chunked", "connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()
        for data in (chunk.encode() for chunk in chunks if chunk):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def _stream(self, reply):
        speak = _OpenAI if "/chat/completions" in self.path else _Messages
        half = len(reply.text) // 2
        yield speak.opening + speak.text(reply.text[:half])
        if reply.gate:
            reply.gate.wait()
        yield speak.text(reply.text[half:])
        if reply.error:
            yield _event("error", error={"type": "api_error", "message": reply.error})
        elif reply.ending != "dropped":
            yield speak.closing(reply.ending == "finished")


def _data(**fields):
    return f"data: {json.dumps(fields, ensure_ascii=False)}\n\n"


def _event(kind, **fields):
    return f"event: {kind}\n{_data(type=kind, **fields)}"


class _Messages:
    opening = (
        _event("message_start", message={"role": "assistant", "content": []})
        + _event("ping")
        + _event("content_block_delta", index=0, delta={"type": "thinking_delta", "thinking": "Unspoken."})
    )

    @staticmethod
    def text(text):
        return _event("content_block_delta", index=1, delta={"type": "text_delta", "text": text})

    @staticmethod
    def closing(finished):
        reason = "end_turn" if finished else "max_tokens"
        return _event("message_delta", delta={"stop_reason": reason}) + _event("message_stop")


class _OpenAI:
    opening = ": keep-alive\n\n" + _data(choices=[{"delta": {"content": None, "reasoning_content": "Unspoken."}}])

    @staticmethod
    def text(text):
        return _data(choices=[{"delta": {"content": text}, "finish_reason": None}])

    @staticmethod
    def closing(finished):
        last = _data(choices=[{"delta": {}, "finish_reason": "stop" if finished else "length"}])
        return last + _data(choices=[], usage={"total_tokens": 1}) + "data: [DONE]\n\n"
