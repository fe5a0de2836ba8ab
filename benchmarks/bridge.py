"""What the bridge adds to a request of the real DSH. Each case has a DSH of its own, and they take turns."""

import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from random import Random
from statistics import median
from time import perf_counter, sleep
from typing import Any

import click
from deepseek_harness import DeepSeekHarness  # type: ignore[import-untyped]

from benchmarks.figure import Figure
from benchmarks.lab import MESSAGES, SESSION, Lab
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.interlude import memory, store
from dsh_workbench.engines.log.reader import read_session

_ALONE, _UNTOUCHED, _TEXT, _FILTER = "no bridge", "untouched session", "text strategy", "history filter"
_ROLE_PLAY, _FACTS = "role-play", 200
_STRATEGIES = {_TEXT: "builtin-brief", _FILTER: "builtin-lean"}
_TARGETS = {_UNTOUCHED: 1.05, _TEXT: 1.25, _FILTER: 1.25, _ROLE_PLAY: 1.25}
_ROUNDS, _WARM_UPS = 4, 4
_REQUESTS_IN_A_REPEAT = 6
_REST_SECONDS = 0.1
_REPLY: list[dict[str, Any]] = [
    {"type": "message_start", "message": {"id": "reply", "role": "assistant", "usage": {"input_tokens": 1}}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Noted."}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}},
    {"type": "message_stop"},
]


class _Model(BaseHTTPRequestHandler):
    """Parses nothing: time spent here would count as DSH's, and flatter the ratio."""

    received: list[bytes] = []

    def do_POST(self) -> None:
        self.received.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _REPLY).encode())

    def log_message(self, *_: object) -> None:
        """Keeps the table clean."""


def bridge_against_dsh(lab: Lab) -> Iterator[Figure]:
    """One DSH process can be a fifth slower than the next throughout, so each case has several."""
    rounds = [_round(replace(lab, folder=lab.folder / f"round-{number}")) for number in range(_ROUNDS)]
    medians = {case: median(time for times in rounds for time in times[case][_WARM_UPS:]) for case in rounds[0]}
    for case, target in _TARGETS.items():
        name = f"A request of {MESSAGES:,} messages through the bridge, {case}"
        yield Figure(name, medians[case], "DSH without the bridge", medians[_ALONE], target=target)


def _round(lab: Lab) -> dict[str, list[float]]:
    lab.folder.mkdir()
    times: dict[str, list[float]] = {case: [] for case in (_ALONE, *_TARGETS)}
    requests, random = {}, Random(lab.seed)
    with ExitStack() as stack:
        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), _Model))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        sessions = {case: stack.enter_context(_session(lab, case, server.server_port)) for case in times}
        for _ in range(_WARM_UPS + lab.repeats * _REQUESTS_IN_A_REPEAT):
            for case in random.sample(list(times), len(times)):
                sleep(_REST_SECONDS)  # for the previous DSH to finish writing
                _Model.received.clear()
                start = perf_counter()
                result = sessions[case].run("Go on.")
                times[case].append((perf_counter() - start) * 1000)
                if result.finish_reason != "completed":
                    raise click.ClickException(f"A turn failed ({case}): {result.events[-2:]}")
                requests[case] = _Model.received[-1]
    _require_effects({case: json.dumps(json.loads(body)["messages"]) for case, body in requests.items()})
    return times


@contextmanager
def _session(lab: Lab, case: str, port: int) -> Iterator[Any]:
    lab = replace(lab, folder=lab.folder / case.replace(" ", "-"))
    lab.reset_to_context()
    if case != _ALONE:
        lab.workbench("bridge", "install")
    if case in _STRATEGIES:
        lab.workbench("strategy", "apply", _STRATEGIES[case], SESSION)
    if case == _ROLE_PLAY:
        _start_character(lab)
    with DeepSeekHarness(
        dsh_home=str(lab.home.root),
        cwd=str(lab.folder),
        model="deepseek-flash",
        base_url=f"http://127.0.0.1:{port}",
        api_key="unused",
        env={**lab.environ, "DSH_TELEMETRY_DISABLED": "1", "NO_PROXY": "*", "no_proxy": "*"},
        initialize_timeout_seconds=120,
        request_timeout_seconds=600,
    ) as dsh:
        yield dsh.resume_session(SESSION)


def _start_character(lab: Lab) -> None:
    env, session = Environment(lab.home, {}, root=lab.folder / "workbench"), read_session(lab.home.find(SESSION))
    store.start_character(env, session)
    with store.changing(env, session) as character:
        for number in range(_FACTS):
            memory.add_fact(character.state, env.now(), f"Remembers ferry {number}.", "general", 0.5)


def _require_effects(sent: dict[str, str]) -> None:
    """A bridge that did nothing would be fast, and so would a compacted context."""
    if sent[_ALONE].count('"role"') < MESSAGES / 2:
        raise click.ClickException("DSH compacted the context.")
    if "Lead with the answer." not in sent[_TEXT] or len(sent[_FILTER]) > len(sent[_ALONE]) - MESSAGES:
        raise click.ClickException("A strategy did not reach the request.")
    if "Remembers ferry" not in sent[_ROLE_PLAY]:
        raise click.ClickException("The character's facts did not reach the request.")
