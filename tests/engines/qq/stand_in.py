"""A stand-in for QQ on loopback: tokens, the gateway and private messages, with faults on request."""

import json
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

APP_ID, SECRET_NAME, SECRET = "1024", "QQ_TRIAL_SECRET", "s3cretOfTheStandIn"
TOKEN_MARK = "tok3n"
MIRA = "MIRA0001"


class Platform(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Http)
        self.tokens, self.valid = [], set()
        self.posts, self.delivered = [], []
        """Every send that was tried, and those that reached the contact."""
        self.faults = deque()
        """For the next sends: None, `expire`, `lose-answer`, or a status and a code."""
        self.frames, self.events, self.sockets = [], [], []
        self.heartbeat_ms, self.acknowledges = 30_000, True
        self._session, self._lock = None, threading.RLock()
        self._gateway = serve(self._talk, "127.0.0.1", 0, close_timeout=0.2)
        self.gateway_url = f"ws://127.0.0.1:{self._gateway.socket.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        threading.Thread(target=self._gateway.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.drop()
        self._gateway.shutdown()
        self.shutdown()
        self.server_close()

    @property
    def settings(self):
        url = f"http://127.0.0.1:{self.server_port}"
        addresses = {"tokenUrl": f"{url}/app/getAppAccessToken", "apiUrl": url}
        return {"appId": APP_ID, "secretRef": SECRET_NAME, "backOffSeconds": [0.05], **addresses}

    @property
    def introductions(self):
        return [{2: "identify", 6: "resume"}[frame["op"]] for frame in self.frames if frame["op"] != 1]

    def texts(self, openid=MIRA):
        return [post["content"] for post in self.delivered if post["to"] == openid]

    def write(self, content, openid=MIRA, message_id=None):
        """A contact writes. With no socket open, the event waits for a resume."""
        data = {"id": message_id or uuid4().hex, "author": {"user_openid": openid}, "content": content}
        with self._lock:
            self.events.append({"op": 0, "s": len(self.events) + 1, "t": "C2C_MESSAGE_CREATE", "d": data})
            self.push(self.events[-1])
        return data["id"]

    def push(self, frame):
        for socket in self.sockets[:]:
            with suppress(ConnectionClosed):
                socket.send(json.dumps(frame))

    def drop(self, code=None):
        """Without a code, the line just goes dead."""
        with self._lock:
            sockets, self.sockets = self.sockets, []
        for socket in sockets:
            with suppress(OSError):
                socket.close(code) if code else socket.socket.shutdown(2)

    def _talk(self, socket):
        with suppress(ConnectionClosed):
            socket.send(json.dumps({"op": 10, "d": {"heartbeat_interval": self.heartbeat_ms}}))
            for frame in map(json.loads, socket):
                self.frames.append(frame)
                if frame["op"] != 1:
                    self._admit(socket, frame["op"], frame["d"])
                elif self.acknowledges:
                    socket.send(json.dumps({"op": 11}))
        with self._lock, suppress(ValueError):
            self.sockets.remove(socket)

    def _admit(self, socket, op, data):
        if data["token"] not in self.valid:
            return socket.close(4004)
        if op == 6 and data["session_id"] != self._session:
            return socket.close(4006)
        with self._lock:
            if op == 2:
                self._session = uuid4().hex
                frames = [{"op": 0, "s": len(self.events), "t": "READY", "d": {"session_id": self._session}}]
            else:
                frames = [*self.events[data["seq"] :], {"op": 0, "s": len(self.events), "t": "RESUMED", "d": ""}]
            for frame in frames:
                socket.send(json.dumps(frame))
            return self.sockets.append(socket)

    def answer(self, path, authorization, body):
        """Errors quote the credentials, as a careless server might."""
        if path == "/app/getAppAccessToken":
            if body != {"appId": APP_ID, "clientSecret": SECRET}:
                return 200, {"code": 100016, "message": f"invalid: {body}"}
            self.tokens.append(f"{TOKEN_MARK}{uuid4().hex}")
            self.valid.add(f"QQBot {self.tokens[-1]}")
            return 200, {"access_token": self.tokens[-1], "expires_in": "7200"}
        fault = self.faults.popleft() if body and self.faults else None
        if fault == "expire":
            self.valid.clear()
        if authorization not in self.valid:
            return 401, {"code": 11244, "message": f"expired: {authorization}"}
        if path == "/gateway":
            return 200, {"url": self.gateway_url}
        self.posts.append(post := {"to": path.split("/")[3], **body})
        if isinstance(fault, tuple):
            return fault[0], {"code": fault[1], "message": f"failed: {authorization}"}
        pair = post.get("msg_id"), post.get("msg_seq")
        if pair[0] and any(pair == (other.get("msg_id"), other.get("msg_seq")) for other in self.delivered):
            return 400, {"code": 40054005, "message": "repeated"}
        self.delivered.append(post)
        return (504, {}) if fault == "lose-answer" else (200, {"id": uuid4().hex})


class _Http(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        status, answer = self.server.answer(self.path, self.headers["Authorization"], body)
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST

    def log_message(self, *arguments):
        """Keeps the test output clean."""
