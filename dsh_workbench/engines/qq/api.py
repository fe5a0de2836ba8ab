"""QQ's HTTP API. The text of its errors is never shown, as it could quote the secret or the token."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from dsh_workbench.engines.base.errors import Phrase, phrase
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.qq.settings import Settings, private_url

if TYPE_CHECKING:
    import httpx

_RATE_LIMITED, _REPEATED = 22009, 40054005
_REFRESH_AT = 0.9
"""The share of a token's lifetime after which a new one is fetched."""


class ApiError(Exception):
    def __init__(self, reason: Phrase, is_temporary: bool = True, code: int = 0) -> None:
        super().__init__(str(reason))
        self.reason, self.is_temporary, self.is_repeat = reason, is_temporary, code == _REPEATED


class Api:
    def __init__(
        self, client: "httpx.AsyncClient", settings: Settings, secret: Callable[[], str | None], now: Callable[[], int]
    ) -> None:
        self._client, self._settings, self._secret, self._now = client, settings, secret, now
        self._token, self._fresh_until, self._refreshing = "", 0.0, asyncio.Lock()

    async def authorization(self) -> str:
        async with self._refreshing:
            if self._now() >= self._fresh_until:
                await self._refresh()
        return f"QQBot {self._token}"

    def forget_token(self) -> None:
        self._fresh_until = 0

    async def gateway_url(self) -> str:
        answer = await self._call("GET", "/gateway")
        try:
            return private_url(str(answer.get("url")))
        except ValueError:
            raise ApiError(phrase("QQ named a gateway that is not encrypted.")) from None

    async def send(self, openid: str, text: str, message_id: str, seq: int) -> None:
        reply = {"msg_id": message_id, "msg_seq": seq} if message_id else {}
        await self._call("POST", f"/v2/users/{openid}/messages", {"content": text, "msg_type": 0, **reply})

    async def _refresh(self) -> None:
        name = self._settings.secret_ref
        if not (secret := self._secret()):
            raise ApiError(phrase("The secret {name} is not in DSH's credentials or environment.", name=name))
        body = {"appId": self._settings.app_id, "clientSecret": secret}
        status, answer = await self._request("POST", self._settings.token_url, body, {})
        if status >= 500 or status == 429:
            raise _error(status, answer)
        token, life = answer.get("access_token"), _number(answer.get("expires_in"))
        if not (isinstance(token, str) and token and token.isascii() and token.isprintable() and life > 0):
            raise ApiError(phrase("QQ does not accept this app id with the secret {name}.", name=name))
        self._token, self._fresh_until = token, self._now() + life * 1000 * _REFRESH_AT

    async def _call(self, method: str, path: str, body: Json | None = None) -> Json:
        for _ in range(2):
            headers = {"Authorization": await self.authorization()}
            status, answer = await self._request(method, self._settings.api_url + path, body, headers)
            if status not in (401, 403):
                break
            self.forget_token()
        if status >= 300 or _code(answer):
            raise _error(status, answer)
        return answer

    async def _request(self, method: str, url: str, body: Json | None, headers: dict[str, str]) -> tuple[int, Json]:
        import httpx  # 40 ms to import, and the screen and the commands need only ApiError

        try:
            response = await self._client.request(
                method,
                url,
                content=None if body is None else json.dumps(body),
                headers={"Content-Type": "application/json", **headers},
                timeout=self._settings.timeout_ms / 1000,
            )
        except httpx.HTTPError as error:
            raise ApiError(unreachable(error)) from None
        with suppress(ValueError):
            if isinstance(answer := response.json(), dict):
                return response.status_code, answer
        return response.status_code, {}


def unreachable(error: BaseException) -> Phrase:
    return phrase("QQ cannot be reached ({kind}).", kind=type(error).__name__)


def _number(value: object) -> int:
    with suppress(ValueError):
        return int(str(value))
    return 0


def _code(answer: Json) -> int:
    return _number(answer.get("code")) or _number(answer.get("err_code"))


def _error(status: int, answer: Json) -> ApiError:
    code = _code(answer)
    is_temporary = code != _REPEATED and (status >= 500 or status in (401, 429) or code == _RATE_LIMITED)
    return ApiError(phrase("QQ answered {status}, code {code}.", status=status, code=code), is_temporary, code)
