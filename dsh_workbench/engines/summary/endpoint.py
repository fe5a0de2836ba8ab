"""Where a session's text may be sent to be summarised, and whether the user must be asked first."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import httpx
from pydantic import HttpUrl, TypeAdapter

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.dsh.credentials import deepseek_routes, find_key
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.preferences import load_preferences, remember
from dsh_workbench.engines.dsh.settings import EndpointSettings, load_settings
from dsh_workbench.engines.messages.session_config import SessionConfig

DEEPSEEK = "deepseek-official"


@dataclass(frozen=True)
class Endpoint:
    api: Literal["messages", "openai"]
    base: httpx.URL = field(repr=False)
    provider: str
    model: str
    key: str | None = field(repr=False)

    @property
    def host(self) -> str:
        return self.base.netloc.decode()

    @property
    def url(self) -> httpx.URL:
        path = self.base.path.rstrip("/")
        if self.api == "messages":
            return self.base.copy_with(path=path.removesuffix("/messages").removesuffix("/v1") + "/v1/messages")
        return self.base.copy_with(path=(path or "/v1").removesuffix("/chat/completions") + "/chat/completions")


@dataclass(frozen=True)
class Choices:
    endpoints: list[Endpoint]
    """Empty when only the offline digest is left."""
    is_only_one: bool = False
    """Whether the configuration points to one endpoint and no other."""
    is_stated: bool = False
    """Whether the configuration names that endpoint, rather than leaving it to DSH's default."""

    def approved(self, env: Environment) -> Endpoint | None:
        """The endpoint that the user has already agreed to, if there is no doubt that it is this session's."""
        if self.is_only_one and self.endpoints[0].host in load_preferences(env).approved_hosts:
            return self.endpoints[0]
        return None

    def unattended(self, env: Environment, host: str | None) -> Endpoint | None:
        """For commands, which cannot ask: `host` is the user's answer given in advance."""
        named = [
            endpoint for endpoint in self.endpoints if host and host.lower() in (endpoint.host, endpoint.base.host)
        ]
        if len({endpoint.host for endpoint in named}) == 1:  # a name without its port can mean several
            approve(env, named[0])
            return named[0]
        if not host:
            if not self.endpoints:
                return None
            if self.is_stated:
                return self.endpoints[0]
            if approved := self.approved(env):
                return approved
        raise Refusal(
            Code.ASK_FIRST,
            phrase(
                "Nothing was sent, as this session's endpoint is not certain. Those with a key: {hosts}.",
                hosts=", ".join(endpoint.host for endpoint in self.endpoints) or "-",
            ),
            phrase("Agree to one with --send-to HOST, or pass --offline for a digest."),
        )


def approve(env: Environment, endpoint: Endpoint) -> None:
    hosts = load_preferences(env).approved_hosts
    if endpoint.host not in hosts:
        remember(env, approved_hosts=(*hosts, endpoint.host))


def endpoint_choices(env: Environment, config: SessionConfig) -> Choices:
    if configured := load_settings(env).summaries.endpoint:
        return Choices([_configured(env, configured)], is_only_one=True, is_stated=True)
    if config.provider != DEEPSEEK:  # other providers sign in their own way, and DeepSeek must not get their text
        return Choices([])
    routes = deepseek_routes(env)
    usable = []
    for route in routes:
        with suppress(ValueError, httpx.InvalidURL):
            if route.base and (key := find_key(env, route.key_name)):
                base = httpx.URL(str(TypeAdapter(HttpUrl).validate_python(route.base)))
                usable.append(Endpoint("messages", base, DEEPSEEK, config.model, key))
    endpoints = list({(endpoint.url, endpoint.key): endpoint for endpoint in usable}.values())
    is_only_one = len(usable) == len(routes) and len(endpoints) == 1
    return Choices(endpoints, is_only_one, is_only_one and all(route.is_stated for route in routes))


def _configured(env: Environment, settings: EndpointSettings) -> Endpoint:
    key = find_key(env, settings.key_name) if settings.key_name else None
    if settings.key_name and not key:
        raise Refusal(
            Code.NO_KEY,
            phrase("The settings name the key {name}, which is not set.", name=settings.key_name),
            phrase("Set it in the environment or in DSH's credentials."),
        )
    url = httpx.URL(str(settings.url))
    return Endpoint(settings.api, url, url.host, settings.model, key)
