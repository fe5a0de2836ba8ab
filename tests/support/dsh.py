"""The real DSH, talking to a scripted Messages model on loopback.

with Dsh(home) as dsh:
    dsh.start("demo")
    dsh.say("demo", "What is here?", [thinking("Look first."), call("glob", pattern="*")], [text("Nothing.")])
    dsh.requests[-1]  # what the model was sent
"""

import json
import threading
from collections import deque
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from deepseek_harness import DeepSeekHarness

FLASH, PRO = "deepseek-flash", "deepseek-v4-pro"
SIGNATURE = "signed"
CHECKPOINT_TEXT = "The work so far, in brief."

TIME_CONTEXT = {"insert": [{"id": "time-context", "name": "@deepseek-ai/dsh-time-context"}]}


def uncompressed(home):
    """The patch for a home that keeps plain logs."""
    return {"id": "session-persistence-jsonl", "config": {"root": str(Path(home, "sessions")), "compression": "none"}}


def text(words):
    return {"type": "text", "text": words}


def thinking(words):
    return {"type": "thinking", "thinking": words}


def call(tool, /, **arguments):
    return {"type": "tool_use", "id": f"call_{uuid4().hex[:10]}", "name": tool, "input": arguments}


class TurnFailed(Exception):
    """DSH opened the session, but its turn did not complete."""


class Dsh:
    """One DSH process. It holds each session that it starts or resumes until the `with` block ends.

    `patches` are entries of a `cordis.patch.yml`. `answer(request)` gives a reply's blocks when none is scripted.
    `program` is another release's executable.
    """

    def __init__(self, home, model=FLASH, *, cwd=None, patches=(), env=None, answer=None, program=None):
        self.home, self.model, self.cwd = Path(home), model, cwd
        self.requests, self._program = [], program and str(program)
        self._patches, self._env = list(patches), env or {}
        self._answer = answer or (lambda request: [text("Noted.")])
        self._prompt, self._script = None, deque()
        self._sessions, self._unconditional = {}, deque()

    def __enter__(self):
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="dsh-")))
            (scratch / "patch.yml").write_text(json.dumps(self._patches))
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _MessagesApi))
            server.reply_to, server.record = self._reply_to, self.requests.append
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            self.home.mkdir(parents=True, exist_ok=True)
            quiet = {"DSH_TELEMETRY_DISABLED": "1", "DSH_AGENTS_HOME": str(scratch), "NO_PROXY": "*", "no_proxy": "*"}
            self._launch(stack, scratch, f"http://127.0.0.1:{server.server_port}", quiet | self._env)
            self._cleanup = stack.pop_all()
        return self

    def _launch(self, stack, scratch, url, env):
        self.sdk = DeepSeekHarness(
            model=self.model,
            dsh_home=None if "DSH_HOME" in env else str(self.home),  # the SDK would resolve its links
            dsh_bin=self._program,
            cwd=str(self.cwd or self.home.parent),
            patches=(str(scratch / "patch.yml"),),
            base_url=url,
            api_key="no-key",
            env=env,
            initialize_timeout_seconds=120,
            request_timeout_seconds=600,
            shutdown_timeout_seconds=20,
        )
        stack.callback(self.sdk.close)
        self.sdk.start()

    def __exit__(self, *error):
        self._cleanup.close()

    def start(self, session_id):
        self._sessions[session_id] = self.sdk.start_session(session_id)

    def resume(self, session_id):
        """Opens the session and holds it. Raises DSH's own error if it refuses the log."""
        if session_id not in self._sessions:
            self._sessions[session_id] = self.sdk.resume_session(session_id)
        return self._sessions[session_id]

    def say(self, session_id, prompt, *replies):
        """Runs a turn in which the model gives `replies`, each a list of blocks. Returns the turn's requests."""
        already = len(self.requests)
        self._prompt, self._script = prompt, deque(replies)
        result = self.resume(session_id).run(prompt)
        if result.finish_reason != "completed":
            raise TurnFailed([event["data"] for event in result.events if event["type"] == "turn/end"])
        return self.requests[already:]

    def answer_in_turn(self, *replies):
        """Scripts the next requests whatever they hold, as a strategy can leave the prompt out."""
        self._unconditional.extend(replies)

    def next_request(self, session_id):
        """Runs a turn. Returns its `system`, the `messages` before the new prompt, and the blocks `added` after it."""
        prompt = text(f"Go on ({uuid4().hex[:8]}).")
        request = next(filter(self._is_for_prompt, self.say(session_id, prompt["text"])))
        entries = request["messages"]
        at = next(index for index, entry in enumerate(entries) if prompt in entry["content"])
        blocks = entries[at]["content"]
        before, added = blocks[: blocks.index(prompt)], blocks[blocks.index(prompt) + 1 :]
        messages = entries[:at] + ([{"role": "user", "content": before}] if before else [])
        added += [block for entry in entries[at + 1 :] for block in entry["content"]]
        return {"system": request.get("system", ""), "messages": messages, "added": added}

    def _reply_to(self, request):
        self.requests.append(request)
        if "compaction engine" in json.dumps(request["messages"][-1]):
            return [text(CHECKPOINT_TEXT)]
        if self._unconditional:
            return self._unconditional.popleft()
        return self._script.popleft() if self._script and self._is_for_prompt(request) else self._answer(request)

    def _is_for_prompt(self, request):
        """Subagents and goal rounds make requests of their own in the background."""
        return any(text(self._prompt) in entry["content"] for entry in request["messages"])


class _MessagesApi(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.path.endswith("/chat/completions"):
            return self._complete(json.loads(body))
        if self.path.rpartition("/")[2] != "messages":
            return self.send_error(404)  # without a Files API, DSH sends images inline
        request = json.loads(body)
        size = sum(len(json.dumps(request.get(part, ""))) for part in ("system", "tools", "messages")) // 4
        events = _events(self.server.reply_to(request), size)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode())
        return None

    def _complete(self, request):
        """DSH 0.1 speaks OpenAI's protocol."""
        self.server.record(request)
        choice = {"index": 0, "delta": {"role": "assistant", "content": "Noted."}, "finish_reason": "stop"}
        chunk = {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *arguments):
        """Keeps the test output clean."""


def _events(blocks, input_tokens):
    usage = {"input_tokens": input_tokens, "output_tokens": 1}
    yield {"type": "message_start", "message": {"id": "reply", "role": "assistant", "content": [], "usage": usage}}
    for index, block in enumerate(blocks):
        empty, deltas = _in_deltas(block)
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if any(block["type"] == "tool_use" for block in blocks) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 1}}
    yield {"type": "message_stop"}


def _in_deltas(block):
    match block["type"]:
        case "tool_use":
            return {**block, "input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        case "thinking":
            signature = {"type": "signature_delta", "signature": SIGNATURE}
            return thinking(""), [{**block, "type": "thinking_delta"}, signature]
    return text(""), [{**block, "type": "text_delta"}]
