import asyncio
import re

import pytest

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.messages.session_config import SessionConfig
from dsh_workbench.engines.messages.tokens import span_tokens, text_tokens
from dsh_workbench.engines.summary.digest import DIGEST_WRITER, digest
from dsh_workbench.engines.summary.endpoint import DEEPSEEK, endpoint_choices
from dsh_workbench.engines.summary.summariser import open_summariser
from dsh_workbench.engines.summary.transcript import FILES_HEADING
from tests.engines.summary.spans import call, earlier_summary, prompt, reply, result, turns
from tests.support.endpoint import NOTES, Failure, Reply, until

FACTS = [f"fact-{number}" for number in range(24)]
LONG_SPAN = [prompt(f"{fact} {'and so on ' * 60}") for fact in FACTS]


def facts_in(request):
    """A model that keeps every fact and nothing else."""
    return Reply(" ".join(re.findall(r"fact-\d+", request.prompt)) or "-")


@pytest.fixture
def summarise(env, endpoint):
    env = endpoint.as_deepseek(env)

    async def summarise(nodes, dialogue_only=False, on_text=lambda _: None, window=None):
        config = SessionConfig(provider=DEEPSEEK, model="deepseek-flash", request_context={"contextWindow": window})
        async with open_summariser(env, endpoint_choices(env, config).endpoints[0], config) as summariser:
            return await summariser.summarise(nodes, dialogue_only, on_text)

    return summarise


async def test_the_model_reads_all_but_the_reasoning(summarise, endpoint, sample):
    summary = await summarise(turns(sample(), 3, 3))
    (request,) = endpoint.requests
    assert summary.writer == (DEEPSEEK, "deepseek-flash")
    for part in ("## User\nIs the ledger's", '"pattern": "[Rr]ound"', "## Tool error\nError:", "(time-context)"):
        assert part in request.prompt
    assert "better than guessing" not in request.prompt


async def test_long_tool_output_is_read_at_both_ends(summarise, endpoint):
    await summarise([result(f"started\n{'noise ' * 9000}\n3 failed")])
    sent = endpoint.requests[0].prompt
    assert "started" in sent and sent.endswith("3 failed") and len(sent) < 13_000


async def test_dialogue_only_still_reads_earlier_summaries(summarise, endpoint, sample):
    await summarise(sample("release-notes").context[1:], dialogue_only=True)
    sent = endpoint.requests[0].prompt
    assert set(re.findall(r"^## (User|Assistant|Tool|Injected|Earlier)", sent, re.M)) == {
        "User",
        "Assistant",
        "Earlier",
    }
    assert "with nothing internal" in sent
    assert "old_string" not in sent


async def test_a_span_with_no_dialogue_is_not_sent_for_a_dialogue_summary(summarise, endpoint):
    summary = await summarise([call("read", file_path="a.py"), result("print(1)")], dialogue_only=True)
    assert (summary.writer, endpoint.requests) == (DIGEST_WRITER, [])
    assert summary.text.endswith("- a.py")


@pytest.mark.parametrize(
    ("span", "chinese"),
    [
        ([prompt("把 invoice.py 改成两位小数"), result("all tests passed " * 99)], True),
        ([earlier_summary("阿禾在风暴夜推了六个小时的灯。")], True),
        ([prompt("Rename the product 茉莉花茶 in all of the price files"), result("茉莉花茶" * 99)], False),
        ([prompt("請求書の合計金額を確認して")], False),
    ],
)
async def test_the_summary_is_asked_for_in_the_users_language(summarise, endpoint, span, chinese):
    await summarise(span)
    assert ("write in Chinese" if chinese else "language that the user writes in") in endpoint.requests[0].system


@pytest.mark.parametrize("dialogue_only", [False, True])
async def test_files_come_from_the_calls_and_earlier_lists_not_from_the_model(summarise, endpoint, dialogue_only):
    endpoint.default = Reply(f"{NOTES}\n\n{FILES_HEADING}\n- invented.py")
    span = [
        earlier_summary(f"Before.\n\n{FILES_HEADING}\n- old.py\n- both.py"),
        *(call("read", file_path=path) for path in ("both.py", "新.py", "新.py")),
        call("bash", command="ls"),
    ]
    summary = await summarise(span, dialogue_only)
    assert summary.text == f"{NOTES}\n\n{FILES_HEADING}\n- old.py\n- both.py\n- 新.py"


async def test_a_file_list_alone_is_an_empty_summary(summarise, endpoint):
    endpoint.default = Reply(f"{FILES_HEADING}\n- a.py")
    with pytest.raises(Refusal, match="empty"):
        await summarise([prompt("Read it"), call("read", file_path="a.py")])


@pytest.mark.parametrize("span", [LONG_SPAN, [prompt(" ".join(node.text for node in LONG_SPAN))]])
async def test_a_long_span_goes_in_pieces_that_fit_and_is_merged_in_order(env, summarise, endpoint, span):
    endpoint.configure(env, piece_tokens=500)
    endpoint.default = facts_in
    assert (await summarise(span)).text.split() == FACTS
    *pieces, merge = endpoint.requests
    assert len(pieces) > 8 and "Join them" in merge.system
    assert max(text_tokens(request.prompt) for request in pieces) <= 500


async def test_a_long_message_is_split_between_words(env, summarise, endpoint):
    endpoint.configure(env, piece_tokens=500, concurrency=1)
    paths = [f"billing/module_{number}.py" for number in range(400)]
    await summarise([prompt(" ".join(paths)), prompt("灯" * 3000)])
    sent = " ".join(request.prompt for request in endpoint.requests)
    assert [word for word in sent.split() if "module" in word] == paths
    assert sent.count("灯") == 3000


async def test_pieces_fit_the_sessions_window(summarise, endpoint):
    await summarise(LONG_SPAN, window=2000)
    assert 500 < max(text_tokens(request.prompt) for request in endpoint.requests) <= 1000


async def test_a_piece_that_is_too_large_is_halved(summarise, endpoint):
    endpoint.default = lambda request: Failure(413) if text_tokens(request.prompt) > 1500 else facts_in(request)
    assert (await summarise(LONG_SPAN)).text.split() == FACTS


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (Failure(413), "too-large"),
        (lambda request: Reply(request.prompt), "not-smaller"),
        (lambda request: Reply(ending="length" if "fact-9 " in request.prompt else "finished"), "cut-off"),
    ],
)
async def test_a_span_fails_whole(env, summarise, endpoint, answer, code):
    endpoint.configure(env, piece_tokens=2000)
    endpoint.default = answer
    with pytest.raises(Refusal) as caught:
        await summarise(LONG_SPAN)
    assert caught.value.code == code


async def test_pieces_stream_side_by_side_up_to_the_limit(env, summarise, endpoint):
    endpoint.configure(env, piece_tokens=500, concurrency=3)
    endpoint.default = Reply("onetwo", gate=(gate := endpoint.gate()))
    shown = []
    work = asyncio.create_task(summarise(LONG_SPAN, on_text=shown.append))
    await until(lambda: "one\n\none\n\none" in shown)
    assert len(endpoint.requests) == 3
    gate.open()
    assert (await work).text == "onetwo"


async def test_a_redirect_is_not_followed(summarise, endpoint, other_endpoint):
    endpoint.default = Failure(307, headers={"Location": f"{other_endpoint.url}/v1/messages"})
    with pytest.raises(Refusal, match="307"):
        await summarise([prompt("Private")])
    assert other_endpoint.requests == []


async def test_unusable_certificate_variables_are_named(summarise, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    with pytest.raises(Refusal, match="SSL_CERT_FILE"):
        await summarise([prompt("Hello")])


def test_a_digest_is_labelled_and_quotes_each_prompt_and_its_last_reply():
    span = [prompt("Fix it"), reply("Looking."), call("edit", file_path="a.py"), result("ok"), reply("Fixed.")]
    assert digest([*span, prompt("Thanks")]).text.splitlines() == [
        "Extractive digest (quotes, not written by a model):",
        "- User: Fix it",
        "- Assistant: Fixed.",
        "- User: Thanks",
        "",
        FILES_HEADING,
        "- a.py",
    ]


def test_a_digest_of_a_digest_loses_and_repeats_nothing():
    first, second = [prompt("One"), call("read", file_path="a.py")], [prompt("Two"), call("read", file_path="b.py")]
    assert digest([earlier_summary(digest(first).text), *second]) == digest([*first, *second])


@pytest.mark.parametrize("name", ["invoice-rounding", "lighthouse"])
def test_a_digest_saves_over_half(sample, name):
    span = turns(sample(name), 1, 10)
    assert text_tokens(digest(span).text) < span_tokens(span) / 2
