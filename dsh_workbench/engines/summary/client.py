"""Streams one completion from a Messages or OpenAI-compatible endpoint."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from itertools import count

import httpx

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json, dumps, loads
from dsh_workbench.engines.messages.describe import one_line
from dsh_workbench.engines.summary.endpoint import DEEPSEEK, Endpoint
from dsh_workbench.engines.summary.transcript import without_file_list

ATTEMPTS = 4
_MAX_WAIT_SECONDS = 60
_MAX_REPLY_CHARACTERS = 1_000_000
_MAX_ERROR_CHARACTERS = 16_000
_TIMEOUT = httpx.Timeout(120, connect=15)
_DEADLINE_SECONDS = 900
"""The limit on a whole answer, as keep-alive lines could hold off the read timeout for ever."""
_MAX_LINE_BYTES = 8 << 20
_WEB_PAGE = re.compile(r"\s*<(!doctype|html)", re.IGNORECASE)
_OVERFLOW = re.compile(r"context.{0,20}(length|window)|too (long|large)", re.IGNORECASE)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_TRY_AGAIN = phrase("Try again, or use the offline digest.")

OnText = Callable[[str], None]
"""Called with all the text so far. A retry starts the text over."""


class _TemporaryFailure(Exception):
    """A failure worth another attempt."""

    def __init__(self, refusal: Refusal, retry_after: str = "") -> None:
        self.refusal = refusal
        self.wait = min(int(retry_after), _MAX_WAIT_SECONDS) if retry_after.isdecimal() else None


@dataclass(frozen=True)
class Client:
    http: httpx.AsyncClient
    endpoint: Endpoint
    output_tokens: int
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep

    async def complete(self, system: str, prompt: str, on_text: OnText) -> str:
        key = self.endpoint.key
        if key and not (key.isascii() and key.isprintable()):
            raise self._refusal(Code.BAD_KEY, phrase("the key holds a character that cannot be sent"))
        for attempt in count(1):
            try:
                return await self._attempt(system, _LONE_SURROGATE.sub("�", prompt), on_text)
            except _TemporaryFailure as failure:
                if attempt == ATTEMPTS:
                    raise failure.refusal from None
                await self.sleep(2 ** (attempt - 1) if failure.wait is None else failure.wait)
        raise AssertionError

    async def _attempt(self, system: str, prompt: str, on_text: OnText) -> str:
        headers, body = self._request(system, prompt)
        try:
            async with (
                asyncio.timeout(_DEADLINE_SECONDS),
                self.http.stream(
                    "POST", self.endpoint.url, headers=headers, content=dumps(body), timeout=_TIMEOUT
                ) as response,
            ):
                if response.status_code != 200:
                    raise self._status_failure(response, await _error_body(response))
                return await self._read(response, on_text)
        except (httpx.ReadTimeout, TimeoutError):
            raise self._refusal(Code.STALLED, phrase("it stopped answering")) from None
        except (httpx.HTTPError, UnicodeError) as error:
            # The error's own text can quote a header, and so the key.
            refusal = self._refusal(
                Code.UNREACHABLE, phrase("it could not be reached ({error})", error=type(error).__name__)
            )
            if isinstance(error, httpx.ReadError | httpx.RemoteProtocolError):
                raise _TemporaryFailure(refusal) from None
            raise refusal from None

    def _request(self, system: str, prompt: str) -> tuple[dict[str, str], Json]:
        endpoint = self.endpoint
        headers = {"content-type": "application/json"}
        messages = [{"role": "user", "content": prompt}]
        body: Json = {"model": endpoint.model, "max_tokens": self.output_tokens, "stream": True}
        if endpoint.api == "openai":
            if endpoint.key:
                headers["authorization"] = f"Bearer {endpoint.key}"
            return headers, {**body, "messages": [{"role": "system", "content": system}, *messages]}
        headers["anthropic-version"] = "2023-06-01"
        if endpoint.key:
            headers["x-api-key"] = endpoint.key
        if endpoint.provider == DEEPSEEK:
            body["thinking"] = {"type": "disabled"}
        return headers, {**body, "system": system, "messages": messages}

    async def _read(self, response: httpx.Response, on_text: OnText) -> str:
        text, stop = "", None
        async for event in _events(response):
            match event:
                case {"error": error} if error:
                    if _OVERFLOW.search(str(error)):
                        raise self._refusal(Code.TOO_LARGE, self._quote(str(error)))
                    raise _TemporaryFailure(self._refusal(Code.ENDPOINT_FAILED, self._quote(str(error))))
                case {"delta": {"text": str(part)}} | {"choices": [{"delta": {"content": str(part)}}, *_]}:
                    text += part
                    on_text(text)
            match event:
                case {"delta": {"stop_reason": str(reason)}} | {"choices": [{"finish_reason": str(reason)}, *_]}:
                    stop = reason or stop
            if len(text) > _MAX_REPLY_CHARACTERS:
                break
        if stop is None and not text and "event-stream" not in response.headers.get("content-type", ""):
            raise self._refusal(Code.ENDPOINT_FAILED, phrase("it answered with something other than a model's stream"))
        if stop not in ("end_turn", "stop", "stop_sequence"):
            cause = phrase("the summary was cut off ({reason})", reason=self._showable(stop or "…"))
            refusal = self._refusal(Code.CUT_OFF, cause)
            raise refusal if stop else _TemporaryFailure(refusal)
        if not without_file_list(text):  # a file list that the model wrote is discarded, so it does not count
            raise self._refusal(Code.EMPTY_TEXT, phrase("the summary was empty"))
        return text.strip()

    def _status_failure(self, response: httpx.Response, detail: str) -> Exception:
        status = response.status_code
        if status in (401, 403):
            return self._refusal(Code.BAD_KEY, phrase("it refused the key ({status})", status=status))
        if status == 402:
            return self._refusal(Code.NO_BALANCE, phrase("the account has no balance (402)"))
        too_large = status == 413 or (status == 400 and _OVERFLOW.search(detail))
        reason = self._quote(f"{status} {detail}")
        if _WEB_PAGE.match(detail):
            reason = phrase("it answered with a web page ({status}); check the address and any proxy", status=status)
        refusal = self._refusal(Code.TOO_LARGE if too_large else Code.ENDPOINT_FAILED, reason)
        if status == 429 or status >= 500:
            return _TemporaryFailure(refusal, response.headers.get("retry-after", ""))
        return refusal

    def _quote(self, answer: str) -> Phrase:
        return phrase("it answered “{answer}”", answer=self._showable(answer))

    def _showable(self, answer: str) -> str:
        return one_line(answer.replace(self.endpoint.key, "***") if self.endpoint.key else answer, 200)

    def _refusal(self, code: Code, reason: Phrase) -> Refusal:
        return Refusal(
            code, phrase("No summary from {host}: {reason}.", host=self.endpoint.host, reason=reason), _TRY_AGAIN
        )


async def _error_body(response: httpx.Response) -> str:
    """Reads more than the first chunk, which could end inside a quoted key and so leave part of the key unmasked."""
    body = ""
    async for chunk in response.aiter_text():
        body += chunk
        if len(body) > _MAX_ERROR_CHARACTERS:
            break
    return body


async def _events(response: httpx.Response) -> AsyncIterator[object]:
    # Not `aiter_lines`, which also breaks at U+2028 inside a JSON string.
    rest = b""
    async for chunk in response.aiter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        if len(rest) > _MAX_LINE_BYTES:
            return
        for line in lines:
            if line.startswith(b"data:") and line[5:].strip() not in (b"", b"[DONE]"):
                try:
                    yield loads(line[5:])
                except (ValueError, RecursionError):
                    yield {"error": "a stream that is not JSON"}
