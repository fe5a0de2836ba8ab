"""The real DSH, with a model that counts its requests with a real tokenizer."""

import json
import sysconfig
import tomllib
from importlib.resources import files
from pathlib import Path
from random import Random
from statistics import median

import pytest

from dsh_workbench.engines.actions.apply import apply_to_branch, undo_change
from dsh_workbench.engines.log.calibration import calibrate
from dsh_workbench.engines.log.reader import read_before, read_session
from dsh_workbench.engines.messages.session_config import USUAL_RATES
from dsh_workbench.engines.messages.tokens import request_tokens
from tests.support import dsh as harness
from tests.support.dsh import Dsh, call, text, thinking
from tests.support.logs import conversation
from tests.support.plans import Messages, apply, edit, mask, plan


@pytest.fixture(scope="module", params=["openai-community/gpt2", "FacebookAI/xlm-roberta-base"])
def tokenizer(request):
    """One spends about two tokens on a Chinese character, the other less than one."""
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
    from tokenizers import Tokenizer

    try:
        return Tokenizer.from_pretrained(request.param).compile()
    except (LocalEntryNotFoundError, HfHubHTTPError) as error:  # no network, or the hub refuses
        pytest.skip(f"the tokenizer cannot be downloaded: {error}")


def rendered(request):
    """As a chat template lays a request out: its words and calls, without the wire's JSON."""

    def words(block):
        if block["type"] == "tool_result":
            return "\n".join(map(words, block["content"]))
        if block["type"] == "tool_use":
            return f"{block['name']} {json.dumps(block['input'], ensure_ascii=False)}"
        return block.get("text") or block.get("thinking", "")

    messages = (f"<{entry['role']}>" + "\n".join(map(words, entry["content"])) for entry in request["messages"])
    return "\n".join([request.get("system", ""), json.dumps(request.get("tools", [])), *messages])


def sentences(language):
    pairs = tomllib.loads((files("dsh_workbench") / "locales/zh_CN.toml").read_text("utf-8")).items()
    return [pair[language == "zh"] for pair in pairs if isinstance(pair[1], str) and len(pair[0]) > 30]


def converse(dsh, language, folder):
    random, pool = Random(1), sentences(language)
    code = Path(sysconfig.get_path("stdlib"), "argparse.py").read_text("utf-8").splitlines()

    def prose(count):
        return "\n".join(random.choices(pool, k=count))

    dsh.start(language)
    for turn in range(6):
        (folder / f"{turn}.txt").write_text(prose(300) if turn % 3 else "\n".join(code[turn * 99 :][:250]), "utf-8")
        look = [thinking(prose(15)), call("read", file_path=f"{turn}.txt")]
        dsh.say(language, prose(20), look, [text(prose(40))])


def size(log):
    session = read_session(log)
    return request_tokens(session.context, session.config)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_estimates_are_within_five_percent_of_the_next_count(env, tmp_path, monkeypatch, tokenizer, language):
    events = harness._events
    with Dsh(env.home.root, cwd=tmp_path) as dsh:
        monkeypatch.setattr(
            harness, "_events", lambda blocks, _: events(blocks, len(tokenizer.encode(rendered(dsh.requests[-1])).ids))
        )
        converse(dsh, language, tmp_path)
    log = env.home.find(language)
    session, errors, uncalibrated = read_session(log), [], []
    for usage in session.timeline.usages[1:]:
        earlier = read_before(session, usage.seq)
        uncalibrated.append(abs(request_tokens(earlier.context, earlier.config) / usage.total - 1))
        calibrate(earlier)
        errors.append(abs(request_tokens(earlier.context, earlier.config) / usage.total - 1))
    print(f"median {median(errors):.1%}, worst {max(errors):.1%}, uncalibrated {median(uncalibrated):.1%}")
    assert len(errors) == 11 and median(errors) < min(0.05, median(uncalibrated))

    before, messages = size(log), Messages(log)
    for operation in (mask(messages.results[1]), edit(messages.replies[1], "Short.")):
        branched = apply_to_branch(env, log, plan(operation))
        outcome = apply(env, log, operation)
        assert (outcome.tokens_before, outcome.tokens_after) == (before, size(log))
        assert branched.tokens_after == size(branched.session.log) == size(log) < before
        assert undo_change(env, log).tokens_after == size(log) == before


@pytest.mark.parametrize("usage", [None, {}, {"inputTokens": "many"}, {"inputTokens": 1}, {"inputTokens": 10**30}, []])
def test_absent_or_absurd_counts_leave_the_usual_rates(env, usage):
    builder = conversation()
    for seq in builder.seqs("assistant/message"):
        builder.rows[seq]["data"]["usage"] = usage
    assert read_session(builder.write(env.home)).config.rates == USUAL_RATES
