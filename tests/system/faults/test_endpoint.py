"""Broken streams and error statuses are in `tests/engines/summary/test_client.py`."""

import asyncio

import httpx
import pytest

from dsh_workbench.engines.summary import client
from dsh_workbench.engines.summary.endpoint import Endpoint
from tests.support.endpoint import Failure, Reply
from tests.support.logs import conversation, files_under
from tests.support.plans import Messages, refused
from tests.system.faults.support import run, write_json

PAGE = "<!DOCTYPE html><html><head><style>body { margin: 0 }</style></head><body>Sign in</body></html>"
AT_ONCE = {"Retry-After": "0"}


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda endpoint: Reply(gate=endpoint.gate()), "it stopped answering"),
        (lambda _: Reply(ending="length"), "cut off"),
        (lambda _: Failure(200, PAGE), "something other than a model's stream"),
        (lambda _: Failure(404, PAGE), "a web page (404)"),
        (lambda _: Failure(502, PAGE, AT_ONCE), "a web page (502)"),
    ],
)
def test_apply_writes_nothing_and_offers_the_digest(env, endpoint, tmp_path, monkeypatch, answer, words):
    log = conversation().write(env.home)
    plan = write_json(tmp_path / "plan.json", {"changes": [{"summarise": [n.seq for n in Messages(log).turn(1)]}]})
    endpoint.configure(env)
    endpoint.default = answer(endpoint)
    if getattr(endpoint.default, "gate", None):
        monkeypatch.setattr(client, "_TIMEOUT", httpx.Timeout(60, read=0.2))
    before = files_under(env.home.root)
    result = run(env, "apply", "sample", plan, "--send-to", endpoint.host)
    assert result.exit_code == 1
    assert words in result.stderr and "offline digest" in result.stderr and "<" not in result.stderr
    assert files_under(env.home.root) == before


async def ask_endless(chunk):
    async def chunks():
        while True:
            yield chunk
            await asyncio.sleep(0)

    transport = httpx.MockTransport(lambda _request: httpx.Response(200, content=chunks()))
    async with httpx.AsyncClient(transport=transport) as http:
        endpoint = Endpoint("messages", httpx.URL("http://127.0.0.1"), "relay", "a-model", None)
        await client.Client(http, endpoint, 100).complete("Condense", "Transcript", print)


async def test_keep_alives_do_not_keep_us_for_ever(monkeypatch):
    monkeypatch.setattr(client, "_DEADLINE_SECONDS", 0.05)
    with refused("stalled"):
        await ask_endless(b": keep-alive\n\n")


async def test_a_line_without_end_is_given_up():
    with refused("endpoint-failed"):
        await ask_endless(b"x" * (1 << 20))
