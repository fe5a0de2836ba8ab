"""Summaries that a plan file leaves to the summariser, through `dsh-workbench apply`."""

import json

import pytest
from click.testing import CliRunner

from dsh_workbench.cli.root import root
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.lock import is_held
from dsh_workbench.engines.messages.wire import wire_request
from dsh_workbench.engines.summary.transcript import FILES_HEADING
from tests.engines.summary.spans import turns
from tests.support.dsh import Dsh
from tests.support.endpoint import KEY, NOTES, Failure, Reply


class Applier:
    def __init__(self, env, session, plan_file):
        self.env, self.session, self._plan_file = env, session, plan_file
        self._bytes = session.log.path.read_bytes()

    def __call__(self, *options):
        spans = [turns(self.session, 1, 2), turns(self.session, 4, 6)]
        self._plan_file.write_text(json.dumps({"changes": [{"summarise": [s[0].seq, s[-1].seq]} for s in spans]}))
        arguments = ["apply", self.session.id, str(self._plan_file), *options]
        return CliRunner().invoke(root, arguments, catch_exceptions=False)

    @property
    def wrote(self):
        return self.session.log.path.read_bytes() != self._bytes

    def assert_refuses(self, code, *options):
        result = self(*options)
        assert (result.exit_code, result.stderr.splitlines()[-1].partition(":")[0], self.wrote) == (1, code, False)
        return result.stderr


@pytest.fixture
def apply(env, endpoint, sample, tmp_path, monkeypatch):
    applier = Applier(endpoint.as_deepseek(env), sample(), tmp_path / "plan.json")
    monkeypatch.setattr(Environment, "of_user", lambda _home: applier.env)
    return applier


@pytest.fixture
def summaries(sample):
    return lambda: [node.text for node in sample().context if node.effect == "summarise"]


def test_the_sessions_own_model_writes_them_and_its_host_is_named(apply, endpoint, summaries):
    assert f"deepseek-flash at {endpoint.host}" in apply().stderr
    assert [request.headers["x-api-key"] for request in endpoint.requests] == [KEY, KEY]
    first, second = summaries()
    assert first.endswith(f"{NOTES}\n\n{FILES_HEADING}\n- billing/invoice.py\n- billing/money.py\n- data/march.csv")
    assert second.endswith(f"{NOTES}\n\n{FILES_HEADING}\n- billing/money.py\n- billing/invoice.py")


def test_dsh_resumes_twice_and_sends_the_models_summaries(apply, sample, tmp_path):
    (tmp_path / "billing").mkdir()
    apply()
    session = sample()
    expected = wire_request(session.context, session.config)["messages"]
    for _ in range(2):
        with Dsh(apply.env.home.root) as dsh:
            sent = dsh.next_request(session.id)["messages"]
        assert sent[: len(expected)] == expected
        assert (str(sent).count(NOTES), "CUST-" in str(sent)) == (2, False)


def test_a_configured_endpoint_takes_the_place_of_dshs(apply, endpoint, other_endpoint):
    other_endpoint.configure(apply.env, api="openai")
    assert apply("--dialogue-only").exit_code == 0
    assert (endpoint.requests, len(other_endpoint.requests)) == ([], 2)
    for request in other_endpoint.requests:
        assert KEY not in str(request)
        assert "## Tool output" not in request.prompt


def test_with_two_profiles_only_the_named_host_is_sent_to(apply, endpoint, other_endpoint):
    for name, server in (("web", endpoint), ("relay", other_endpoint)):
        (folder := apply.env.home.root / "profiles" / name).mkdir(parents=True)
        (folder / "cordis.patch.yml").write_text(f"- id: llm-deepseek\n  config:\n    baseURL: {server.url}\n")
    assert f"{other_endpoint.host}, {endpoint.host}" in apply.assert_refuses("ask-first")
    apply.assert_refuses("ask-first", "--send-to", "127.0.0.1")  # it could mean either
    assert endpoint.requests == other_endpoint.requests == []
    assert apply("--send-to", endpoint.host).exit_code == 0
    assert (len(endpoint.requests), other_endpoint.requests) == (2, [])


def test_offline_sends_nothing_and_labels_its_digests(apply, endpoint, summaries):
    assert "extractive digests" in apply("--offline").stderr
    assert [text.splitlines()[1][:4] for text in summaries()] == ["Extr", "离线摘录"]
    assert endpoint.requests == []


def test_with_no_key_the_digest_is_used(apply, endpoint, summaries):
    del apply.env.environ["DEEPSEEK_API_KEY"]
    assert "extractive digests" in apply().stderr
    assert (len(summaries()), endpoint.requests) == (2, [])


def test_a_dry_run_sends_and_writes_nothing(apply, endpoint):
    result = apply("--dry-run", "--send-to", endpoint.host, "--json")
    assert (json.loads(result.stdout)["status"], endpoint.requests, apply.wrote) == ("dry-run", [], False)


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (Reply(ending="length"), "cut-off"),
        (Reply(""), "empty-text"),
        (Reply("padding " * 40_000), "not-smaller"),
        (Failure(401, f"{KEY} is not valid"), "bad-key"),
        (Failure(429, f"{KEY} is too busy", {"Retry-After": "0"}), "endpoint-failed"),
    ],
)
def test_one_bad_summary_stops_the_whole_plan(apply, endpoint, answer, code):
    endpoint.default = lambda request: answer if "test baseline" in request.prompt else Reply()
    assert KEY not in apply.assert_refuses(code)


def test_the_log_is_not_locked_while_the_model_writes(apply, endpoint, summaries):
    endpoint.default = lambda _: Reply(f"Held: {is_held(apply.session.log)}")
    apply()
    assert ["Held: False" in text for text in summaries()] == [True, True]
