"""Which endpoint a session's text may go to. These tests only resolve; none sends."""

import dataclasses

import httpx
import pytest

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.dsh.settings import Settings, load_settings
from dsh_workbench.engines.messages.session_config import SessionConfig
from dsh_workbench.engines.summary.endpoint import DEEPSEEK, Endpoint, approve, endpoint_choices
from tests.support.endpoint import KEY, write_settings

SETUP = SessionConfig(provider=DEEPSEEK, model="deepseek-v4-pro")
SHARED, WEB, CLI = "cordis.patch.yml", "profiles/web/cordis.patch.yml", "profiles/cli/cordis.patch.yml"


def patch(config):
    return f"- id: llm-deepseek\n  config:\n    {config}\n"


def relay(name):
    return patch(f"baseURL: https://{name}.invalid/anthropic")


@pytest.fixture
def choose(env):
    def choose(files=(), session_config=SETUP, **environ):
        for name, text in dict(files).items():
            (env.home.root / name).parent.mkdir(parents=True, exist_ok=True)
            (env.home.root / name).write_text(text)
        return endpoint_choices(dataclasses.replace(env, environ={"DEEPSEEK_API_KEY": KEY, **environ}), session_config)

    return choose


def hosts(choices):
    return sorted(endpoint.host for endpoint in choices.endpoints)


def assert_asks_first(env, choices, host=None):
    with pytest.raises(Refusal) as caught:
        choices.unattended(env, host)
    assert caught.value.code == "ask-first"


def test_the_default_is_the_sessions_own_model_at_deepseek(choose):
    (endpoint,) = choose().endpoints
    assert str(endpoint.url) == "https://api.deepseek.com/anthropic/v1/messages"
    assert (endpoint.provider, endpoint.model, endpoint.key) == (DEEPSEEK, "deepseek-v4-pro", KEY)
    assert KEY not in repr(choose())


def test_the_user_is_asked_once_for_each_host(env, choose):
    choices = choose()
    assert choices.approved(env) is None
    assert_asks_first(env, choices)
    approve(env, choices.endpoints[0])
    assert choose().approved(env) == choose().unattended(env, None) == choices.endpoints[0]
    assert choose(DEEPSEEK_BASE_URL="https://other.invalid").approved(env) is None


@pytest.mark.parametrize(
    ("files", "host"),
    [
        ({}, "variable.invalid"),
        ({SHARED: ""}, "variable.invalid"),
        ({SHARED: relay("shared")}, "shared.invalid"),
        ({WEB: relay("web")}, "web.invalid"),
        ({SHARED: relay("shared"), WEB: "[]", CLI: "[]"}, "shared.invalid"),
        ({WEB: relay("same"), CLI: relay("same"), "profiles/node_modules/index.js": ""}, "same.invalid"),
        ({WEB: relay("same"), CLI: patch("baseURL: https://same.invalid/anthropic/v1/")}, "same.invalid"),
        ({SHARED: "- insert:\n  - {id: llm-deepseek, config: {baseURL: 'https://new.invalid'}}"}, "new.invalid"),
        ({SHARED: relay("shared") + "- id: other\n  config: !!js load()\n"}, "shared.invalid"),
    ],
)
def test_a_patch_comes_before_the_variable(env, choose, files, host):
    assert choose(files, DEEPSEEK_BASE_URL="https://variable.invalid").unattended(env, None).host == host


@pytest.mark.parametrize(
    ("files", "offered"),
    [
        ({WEB: relay("web"), CLI: relay("cli")}, ["cli.invalid", "web.invalid"]),
        ({WEB: relay("web"), SHARED: relay("shared")}, ["shared.invalid", "web.invalid"]),
        ({WEB: relay("web"), CLI: "[]"}, ["api.deepseek.com", "web.invalid"]),
        ({WEB: relay("web"), "profiles/cli/package.json": "{}"}, ["api.deepseek.com", "web.invalid"]),
        ({WEB: relay("web"), CLI: patch("apiKeyEnv: UNSET_KEY")}, ["web.invalid"]),
        ({WEB: relay("web"), CLI: patch("baseURL: !!js process.env.RELAY")}, ["web.invalid"]),
        ({SHARED: "- id: llm-deepseek\n  config: !!js load()\n"}, ["api.deepseek.com"]),
        ({SHARED: "- id: [unclosed"}, ["api.deepseek.com"]),
    ],
)
def test_in_doubt_nothing_is_sent_unasked_even_to_an_approved_host(env, choose, files, offered):
    choices = choose(files)
    assert hosts(choices) == offered
    for endpoint in choices.endpoints:
        approve(env, endpoint)
    assert choices.approved(env) is None
    assert_asks_first(env, choices)
    assert_asks_first(env, choices, "elsewhere.invalid")
    assert choices.unattended(env, offered[0].upper()).host == offered[0]


@pytest.mark.parametrize(
    "config",
    [
        "baseURL: !!js process.env.RELAY",
        "apiKeyEnv: !!js pick()",
        "baseURL: relay.invalid/anthropic",
        "baseURL: http://relay.invalid:99999",
        "baseURL: 8080",
    ],
)
def test_a_base_that_cannot_be_followed_does_not_become_the_default(choose, config):
    assert hosts(choose({SHARED: patch(config)})) == []


@pytest.mark.parametrize("provider", ["deepseek-account", "openrouter", ""])
def test_another_providers_session_is_not_offered_to_deepseek(env, choose, provider):
    choices = choose(session_config=SessionConfig(provider=provider, model="deepseek-flash"))
    assert choices.unattended(env, None) is None
    assert_asks_first(env, choices, "api.deepseek.com")


def test_keys_are_found_in_dshs_order(env, choose):
    def keys(in_environment):
        return [endpoint.key for endpoint in choose(RELAY_KEY=in_environment).endpoints]

    credentials, working, home = env.home.root / ".credentials.yaml", env.root / ".env", env.home.root / ".env"
    choose({SHARED: patch("apiKeyEnv: RELAY_KEY")})
    env.root.mkdir(exist_ok=True)
    assert keys("") == []
    home.write_text("\ufeffexport RELAY_KEY='from-home'\r\n", "utf-8")
    assert keys("") == ["from-home"]
    working.write_text("RELAY_KEY=from-${working}\n")
    assert keys("") == ["from-${working}"]
    credentials.write_text("refs: [unclosed")
    assert keys(" from-environment\n") == ["from-environment"]
    credentials.write_text("version: 1\nrefs:\n  RELAY_KEY: from-credentials\n")
    assert keys("from-environment") == ["from-credentials"]


@pytest.mark.parametrize(
    ("api", "base", "path"),
    [
        ("messages", "", "/v1/messages"),
        ("messages", "/anthropic/v1/", "/anthropic/v1/messages"),
        ("messages", "/v1/messages", "/v1/messages"),
        ("openai", "/", "/v1/chat/completions"),
        ("openai", "/api/v4", "/api/v4/chat/completions"),
        ("openai", "/v1/chat/completions", "/v1/chat/completions"),
        ("openai", "/chat/completions", "/chat/completions"),
    ],
)
def test_a_base_may_be_given_with_or_without_its_ending(api, base, path):
    endpoint = Endpoint(api, httpx.URL(f"https://me:secret@relay.invalid:8443{base}"), "relay", "model", None)
    assert (endpoint.host, endpoint.url.path) == ("relay.invalid:8443", path)


def configured(more=""):
    return f"summaries:\n  endpoint:\n    api: OpenAI\n    url: https://own.invalid/v1\n    model: small\n    {more}\n"


def test_a_configured_endpoint_serves_any_provider_and_never_gets_dshs_key_unasked(env, choose):
    write_settings(env, configured())
    endpoint = choose(session_config=SessionConfig(provider="openrouter")).unattended(env, None)
    assert (endpoint.api, endpoint.host, endpoint.model, endpoint.key) == ("openai", "own.invalid", "small", None)


def test_a_configured_key_must_be_set(env, choose):
    write_settings(env, configured("key-name: OWN_KEY"))
    assert choose(OWN_KEY="own").endpoints[0].key == "own"
    with pytest.raises(Refusal, match="OWN_KEY, which is not set"):
        choose()


@pytest.mark.parametrize("line", [f"key_name: {KEY}", f"key: {KEY}", f"key: '{KEY}"])
def test_a_key_pasted_into_the_settings_is_refused_and_not_repeated(env, line):
    write_settings(env, configured(line))
    with pytest.raises(Refusal) as caught:
        load_settings(env)
    assert caught.value.code == "invalid-settings"
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "summaries:\n  # concurrency: 2\n"])
def test_settings_that_are_commented_out_leave_the_defaults(env, text):
    write_settings(env, text)
    assert load_settings(env) == Settings()
