import json
from itertools import groupby

import pytest

from benchmarks.generator import write_session
from dsh_workbench.engines.curation.advice import advise, parse_budget
from dsh_workbench.engines.curation.bulk import Criteria
from dsh_workbench.engines.curation.cost import cache_cost, lost_details, prices_of
from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.curation.review import Review
from dsh_workbench.engines.curation.usage import turn_costs
from dsh_workbench.engines.log.reader import read_session
from tests.support.dsh import Dsh
from tests.support.endpoint import write_settings
from tests.support.logs import LogBuilder, conversation, files_under, text, tool_call
from tests.support.plans import Messages, refused, request
from tests.support.trials import assert_sends_request

BULK = "a line of output\n" * 100


def work(log, name, output=BULK, failed=False, **arguments):
    call = tool_call(f"call-{len(log.rows)}", name, **arguments)
    log.assistant(call)
    log.start_call(call)
    log.rows[log.result(call["id"], text(output))]["data"]["message"]["isError"] = failed
    log.next_step()


def untidy(path="a.py"):
    """Something for every stage, in the opposite of the order in which they should go."""
    log = LogBuilder().turn("Think it over. " * 150, "A long view. " * 300, thought="Pondering. " * 100)
    log.open_turn()
    log.user("Now do it. " * 150)
    work(log, "bash", command="ls")
    work(log, "bash", failed=True, command="make")
    work(log, "bash", "ok", command="make")
    work(log, "read", file_path=path)
    work(log, "edit", "ok", file_path=path)
    log.user("It is noon. " * 20, kind="time-context")
    log.assistant(text("Done. " * 300))
    log.close_turn()
    log.turn("Look again.", "Fine.", outputs=[BULK]).open_turn()
    log.user("Thanks.")
    log.user("It is one. " * 20, kind="time-context")
    log.assistant(text("Welcome."))
    log.close_turn()
    return log


@pytest.fixture
def draft(env):
    return Draft(Outline(read_session(untidy().write(env.home))))


def test_stages_come_cheapest_loss_first(draft):
    stages = [stage for stage, _ in groupby((s.mark, str(s.reason)) for s in advise(draft, 1).suggestions)]
    assert stages == [
        ("drop", "a later copy supersedes it"),
        ("mask", "a.py was changed later"),
        ("mask", "it failed, and was tried again later"),
        ("mask", "old tool output"),
        ("strip", "old reasoning"),
        ("summarise", "the work of an old turn; your own words stay"),
        ("mask", "recent tool output, as nothing else is left"),
        ("summarise", "old turns, prompts included"),
    ]


def test_every_reachable_budget_is_met_with_no_more_than_it_takes(draft):
    everything = advise(draft, 1)
    for budget in range(everything.tokens_after, draft.outline.total + 50, 37):
        advice, trial = advise(draft, budget), Draft(draft.outline)
        assert advice.shortfall is None
        assert all(suggestion in everything.suggestions for suggestion in advice.suggestions[:-1])
        trial.follow(advice.suggestions)
        assert Review(trial).tokens_after() == advice.tokens_after <= budget
        if advice.suggestions:
            trial.undo()
            trial.follow(advice.suggestions[:-1])
            assert trial.tokens_after() > budget


def test_a_long_talk_becomes_one_summary(env):
    log = LogBuilder()
    for _ in range(50):
        log.turn("A long question. " * 30, "No.")
    (suggestion,) = advise(Draft(Outline(read_session(log.write(env.home)))), 1).suggestions
    assert suggestion.positions == range(1, 1 + 48 * 2)


def test_the_users_marks_and_edits_are_left_alone(draft):
    kept, edited = Criteria(tool="read").select(draft.outline)[0], draft.outline.find("Now do it")[0]
    draft.mark([kept], "keep")
    draft.edit(edited, {0: "Do it."})
    touched = {position for suggestion in advise(draft, 1).suggestions for position in suggestion.positions}
    assert touched and not touched & {kept, edited}


def test_a_copy_that_the_user_drops_supersedes_nothing(draft):
    draft.mark(draft.outline.find("It is one"), "drop")
    assert "drop" not in {suggestion.mark for suggestion in advise(draft, 1).suggestions}


def test_another_page_of_a_file_does_not_outdate_a_read(env):
    log = LogBuilder()
    log.open_turn()
    log.user("Read them.")
    for path, more in (("paged", {}), ("paged", {"offset": 100}), ("twice", {}), ("twice", {})):
        work(log, "read", file_path=path, **more)
    log.close_turn()
    draft = Draft(Outline(read_session(log.turn("A", "B").turn("C", "D").write(env.home))))
    reasons = [str(suggestion.reason) for suggestion in advise(draft, 1, may_summarise=False).suggestions]
    assert reasons == ["twice was read again later", *["old tool output"] * 3]


@pytest.mark.parametrize(
    ("typed", "tokens"),
    [
        *[(share, 600) for share in ("60%", " 60 ％", "0.6", ".6")],
        *[(count, 120_000) for count in ("120k", "120K tokens", "120,000", "12万", "0.12m")],
        ("Fit", 8000),
    ],
)
def test_budget_spellings(typed, tokens):
    assert parse_budget(typed, 1000, 10_000) == tokens


@pytest.mark.parametrize("typed", ["", "0", "0%", "-5", "half", "nan", "1e9", "9" * 400, "60%%", "fit"])
def test_what_is_no_budget(typed):
    with refused("invalid-budget"):
        parse_budget(typed, 1000, None)


def test_an_unreachable_budget_is_said_so_and_still_gives_a_plan(env, command, tmp_path):
    untidy('odd: "名" \x1b\x7f\x85\u2028 #😀\ud83d').write(env.home)
    before = files_under(env.home.root)
    result = command("suggest", "sample", "--budget", "101", status=1)
    assert "cannot be reached" in result.stderr and files_under(env.home.root) == before
    (tmp_path / "plan.yaml").write_text(result.stdout, "utf-8")
    outcome = json.loads(command("apply", "sample", tmp_path / "plan.yaml", "--offline", "--json").stdout)
    assert outcome["tokens_after"] < outcome["tokens_before"] / 2


def test_a_budget_already_met_gives_a_plan_that_changes_nothing(env, command, tmp_path):
    log = untidy().write(env.home)
    before = log.path.read_bytes()
    (tmp_path / "plan.yaml").write_text(command("suggest", "sample", "--budget", "fit").stdout, "utf-8")
    command("apply", "sample", tmp_path / "plan.yaml")
    assert log.path.read_bytes() == before


def test_suggested_plans_apply_and_dsh_sends_what_was_previewed(env, command, tmp_path):
    def words(log):
        return [node.text for node in Messages(log).all if node.is_prompt or node.role == "assistant"]

    for seed in range(3):
        write_session(env.home, f"coding-{seed}", 1, seed, tmp_path)
    talk = LogBuilder("talk", cwd=tmp_path)
    for number in range(6):
        talk.turn(f"Question {number}?", f"Answer {number}.", thought="Weighing it up. " * 100)
    talk.write(env.home)
    for log in env.home.logs():
        spoken, plan = words(log), command("suggest", log.id, "--budget", "60%", "--json").stdout
        changes = json.loads(plan)["changes"]
        assert all(change["reason"] != "None" and "summarise" not in change for change in changes)
        assert any("strip" in change for change in changes) == (log.id == "talk")
        (tmp_path / "plan.json").write_text(plan, "utf-8")
        outcome = json.loads(command("apply", log.id, tmp_path / "plan.json", "--json").stdout)
        assert 0.4 < outcome["tokens_after"] / outcome["tokens_before"] <= 0.6
        assert words(log) == spoken
    assert json.dumps(request(env.home.find("talk"))).count('"type": "thinking"') == 3
    with Dsh(env.home.root) as dsh:
        for log in env.home.logs():
            assert_sends_request(dsh, log)


@pytest.mark.parametrize(
    ("criteria", "count"),
    [
        (Criteria(tool="bash"), 3),
        (Criteria(tool="bash", least_tokens=100), 2),
        (Criteria(tool="read"), 2),
        (Criteria(tool="read", older_than_turns=2), 1),
        (Criteria(source="time-context"), 2),
        (Criteria(source="time-context", text="NOON"), 1),
    ],
)
def test_bulk_criteria_all_apply(draft, criteria, count):
    assert len(criteria.select(draft.outline)) == count


def test_bulk_criteria_as_typed(draft):
    assert Criteria.typed(None, None, " 1,000 ", "", "") == Criteria(least_tokens=1000)
    with refused("invalid"):
        Criteria.typed(None, None, "-1", "", "")
    with refused("empty"):
        Criteria(tool="bash", source="user").select(draft.outline)


def test_a_plan_has_paid_for_the_cache_when_its_running_cost_is_lower(env, draft):
    assert cache_cost(Review(draft), 1, 10) == (0, None, False)
    position = Criteria(tool="bash").select(draft.outline)[0]
    draft.mark([position], "mask")
    write_settings(env, "prices: {cached: 0.5, uncached: 20}")
    review = Review(draft)
    forfeited, requests, _rebuilds = cache_cost(review, *prices_of(env))
    prefix, before, after = sum(draft.outline.tokens[:position]), draft.outline.total, review.tokens_after()

    def extra(count):
        return prefix * 0.5 + (after - prefix) * 20 + (count - 1) * after * 0.5 - count * before * 0.5

    assert forfeited == before - prefix
    assert extra(requests) <= 0 < extra(requests - 1)


def test_details_that_a_summary_lost(env):
    prompt = "Use port 80 in src/app.py, and call round_half. 看看prices.csv里的JIRA-12"
    log = LogBuilder().turn(prompt, "Set maxRetries.", thought="Try secret_idea.", outputs=["noise_word"])
    lost = lost_details(Messages(log.write(env.home)).all[1:], "Port 8080; 改了src/app.py和maxRetries。")
    assert lost == ["80", "round_half", "prices.csv", "JIRA-12", "file0.txt"]


def test_turn_costs_mark_where_dsh_compacted(env, recorded):
    costs = turn_costs(read_session(recorded.copy("compacted")))
    assert [(cost.turn, cost.requests) for cost in costs] == [(turn, 2) for turn in range(1, 5)]
    assert any(cost.follows_compaction for cost in costs)
    assert not any(cost.follows_compaction for cost in turn_costs(read_session(recorded.copy("coding"))))
    assert turn_costs(read_session(conversation().write(env.home))) == []


def test_a_small_bare_number_is_taken_for_a_share_without_its_sign(env, command):
    conversation().write(env.home)
    result = command("suggest", "sample", "--budget", "60", status=1)
    assert "Did you mean 60%?" in result.stderr and not result.stdout


def test_escapes_and_tags_are_no_details(env):
    log = LogBuilder().turn("Print \\033[31m, \x1b[1;32m, \\007 and [bold]it[/bold] </div> in /etc/motd.", "Port 80.")
    assert lost_details(Messages(log.write(env.home)).all[1:], "") == ["/etc/motd", "80"]
