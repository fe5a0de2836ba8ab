import socket
import traceback

import httpx
import pytest

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.summary.client import ATTEMPTS, Client
from dsh_workbench.engines.summary.endpoint import DEEPSEEK, Endpoint
from tests.support.endpoint import KEY, NOTES, Failure, Reply

both_apis = pytest.mark.parametrize("api", ["messages", "openai"])


class Asker:
    def __init__(self, url):
        self.url, self.waits, self.shown = url, [], []

    async def __call__(self, api="messages", provider="relay", key=KEY, prompt="Transcript"):
        async def sleep(seconds):
            self.waits.append(seconds)

        async with httpx.AsyncClient(verify=False) as http:  # plain HTTP; loading certificates takes most of a test
            client = Client(http, Endpoint(api, httpx.URL(self.url), provider, "a-model", key), 777, sleep)
            return await client.complete("Condense", prompt, self.shown.append)

    async def refusal(self, *arguments, **options):
        with pytest.raises(Refusal) as caught:
            await self(*arguments, **options)
        return caught.value


@pytest.fixture
def ask(endpoint):
    return Asker(endpoint.url)


async def test_messages_request(ask, endpoint):
    await ask(provider=DEEPSEEK)
    (request,) = endpoint.requests
    assert request.path == "/v1/messages"
    assert (request.headers["x-api-key"], request.headers["anthropic-version"]) == (KEY, "2023-06-01")
    assert request.body == {
        "model": "a-model",
        "max_tokens": 777,
        "stream": True,
        "thinking": {"type": "disabled"},
        "system": "Condense",
        "messages": [{"role": "user", "content": "Transcript"}],
    }


async def test_openai_request(ask, endpoint):
    await ask("openai")
    (request,) = endpoint.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert request.body == {
        "model": "a-model",
        "max_tokens": 777,
        "stream": True,
        "messages": [{"role": "system", "content": "Condense"}, {"role": "user", "content": "Transcript"}],
    }


@both_apis
async def test_a_local_model_needs_no_key(ask, endpoint, api):
    assert await ask(api, key=None) == NOTES
    assert not {"authorization", "x-api-key"} & endpoint.requests[0].headers.keys()


@both_apis
async def test_text_is_streamed_without_the_reasoning(ask, endpoint, api):
    endpoint.script(Reply("灯\u2028塔 ok"))
    assert await ask(api) == "灯\u2028塔 ok"
    assert ask.shown == ["灯\u2028塔", "灯\u2028塔 ok"]


async def test_a_lone_surrogate_is_not_sent(ask, endpoint):
    await ask(prompt="half \ud83d")
    assert endpoint.requests[0].prompt == "half \ufffd"


async def test_empty_keep_alive_events_are_skipped(ask, endpoint):
    stream = 'data:\r\n\r\ndata: {"delta": {"text": "Notes", "stop_reason": "end_turn"}}\r\n\r\n'
    endpoint.default = Failure(200, stream)
    assert await ask() == "Notes"


async def test_429_and_5xx_are_retried_after_the_wait_that_they_name(ask, endpoint):
    endpoint.script(
        Failure(429, headers={"Retry-After": "7"}), Failure(503), Failure(500, headers={"Retry-After": "86400"})
    )
    assert await ask() == NOTES
    assert ask.waits == [7, 2, 60]


async def test_retries_end(ask, endpoint):
    endpoint.default = Failure(529, "overloaded")
    refusal = await ask.refusal()
    assert (len(endpoint.requests), ask.waits) == (ATTEMPTS, [1, 2, 4])
    assert f"{endpoint.host}: it answered “529 overloaded”" in str(refusal)


@both_apis
@pytest.mark.parametrize("broken", [Reply("Half a thought", error="overloaded"), Reply("Half", ending="dropped")])
async def test_a_stream_that_breaks_after_200_starts_over(ask, endpoint, api, broken):
    endpoint.script(broken)
    assert await ask(api) == NOTES
    assert ask.shown[-2:] == [NOTES[: len(NOTES) // 2], NOTES]


@both_apis
@pytest.mark.parametrize(
    ("answer", "code", "attempts"),
    [
        (Failure(401), "bad-key", 1),
        (Failure(403), "bad-key", 1),
        (Failure(402), "no-balance", 1),
        (Failure(404), "endpoint-failed", 1),
        (Failure(413), "too-large", 1),
        (Failure(400, ('{"error": ', '"maximum context length is 8192 tokens"}')), "too-large", 1),
        (Reply("", error="prompt is too long"), "too-large", 1),
        (Failure(200, "<html>Sign in</html>"), "endpoint-failed", 1),
        (Failure(200, "data: {nonsense\n\n"), "endpoint-failed", ATTEMPTS),
        (Reply(error="overloaded"), "endpoint-failed", ATTEMPTS),
        (Reply(ending="length"), "cut-off", 1),
        (Reply(ending="dropped"), "cut-off", ATTEMPTS),
        (Reply(" \n"), "empty-text", 1),
    ],
)
async def test_failures_name_their_cause(ask, endpoint, api, answer, code, attempts):
    endpoint.default = answer
    assert ((await ask.refusal(api)).code, len(endpoint.requests)) == (code, attempts)


@pytest.mark.parametrize(
    "answer",
    [
        Failure(400, f"bad header {KEY}"),
        Failure(500, (f"bad header {KEY[:20]}", KEY[20:])),
        Failure(400, "." * 180 + KEY),
        Reply(error=f"no quota for {KEY}"),
        Failure(200, f'data: {{"delta": {{"stop_reason": "{KEY}"}}}}\n\n'),
    ],
)
async def test_a_key_that_the_server_repeats_is_not_shown(ask, endpoint, answer):
    endpoint.default = answer
    shown = "".join(traceback.format_exception(await ask.refusal()))
    assert "***" in shown
    assert KEY[:12] not in shown


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"{KEY}é"])
async def test_a_key_that_no_header_can_hold_is_refused_and_not_shown(ask, endpoint, key):
    refusal = await ask.refusal(key=key)
    assert (refusal.code, endpoint.requests) == ("bad-key", [])
    assert KEY not in "".join(traceback.format_exception(refusal))


async def test_an_endpoint_that_is_down(ask):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ask.url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert (await ask.refusal()).code == "unreachable"
