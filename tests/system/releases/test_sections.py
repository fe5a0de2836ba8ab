"""System prompts that come in sections, where a later message says only what changed."""

import json
from itertools import permutations

import pytest

from dsh_workbench.engines.actions.apply import apply_to_branch, dry_run_plan, undo_change
from dsh_workbench.engines.actions.redaction import redact_to_branch
from dsh_workbench.engines.actions.strategies import try_strategy
from dsh_workbench.engines.assembly.assembler import Assembler
from dsh_workbench.engines.assembly.builtins import BUILTINS
from dsh_workbench.engines.assembly.preview import Previewer
from dsh_workbench.engines.curation.cost import cache_cost
from dsh_workbench.engines.curation.draft import Draft, Summary
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.curation.review import Review
from dsh_workbench.engines.history.overview import exclusion_plan
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.messages.tokens import breakdown, request_tokens, text_tokens
from dsh_workbench.engines.messages.wire import wire_request
from dsh_workbench.screens.curation.review_text import cache_note
from tests.bridge.support import HISTORY, INPUT, SYSTEM, note, policy, strategy
from tests.engines.doctor.support import doctor
from tests.support.commands import ask
from tests.support.dsh import FLASH, PRO, Dsh
from tests.support.logs import LogBuilder, stored_rows, text, tool_call
from tests.support.plans import Messages, apply, drop, plan, refused, request, summarise
from tests.system.releases import later
from tests.system.releases.later import FIRST_PROMPT, IN_FORCE, UPDATES, sectioned, system_texts, told_in_force

AS_LOGGED = {FLASH: [FIRST_PROMPT, *UPDATES], PRO: ["\n\n".join([FIRST_PROMPT, *UPDATES])]}


@pytest.fixture(params=[FLASH, PRO])
def model(request):
    return request.param


@pytest.fixture
def log(env, model, tmp_path):
    return sectioned(model=model, cwd=tmp_path).write(env.home)


def sent(env, log, chosen):
    session = read_session(log)
    return wire_request(try_strategy(env, session, chosen, "Next.").nodes, session.config)


def test_system_messages_add_up(log, model):
    assert system_texts(request(log)) == AS_LOGGED[model]
    session = read_session(log)
    counted = breakdown(session.context, session.config).by_kind["system"]
    assert counted == pytest.approx(text_tokens("".join(AS_LOGGED[model])), abs=25)
    assert counted > text_tokens("".join(AS_LOGGED[model]))


def test_a_whole_prompt_after_sections_replaces_them(env):
    """As when an older DSH opens the session."""
    builder = sectioned(model=PRO)
    builder.open_turn()
    LogBuilder.system(builder, "Whole.")
    builder.user("More.")
    builder.close_turn()
    assert system_texts(request(builder.write(env.home))) == ["Whole."]


def test_a_summary_makes_dsh_rebuild_the_prompt(env, log, model):
    change = summarise(*Messages(log).turn(1))
    foreseen = dry_run_plan(env, read_session(log), plan(change), branch=False).tokens_after
    outcome = apply(env, log, change)
    session = read_session(log)
    assert system_texts(request(log)) == [IN_FORCE]
    assert foreseen == outcome.tokens_after == session.history.plans[-1].tokens[1]
    assert system_texts(sent(env, log, BUILTINS["builtin-native"])) == [IN_FORCE]
    assert told_in_force(stored_rows(apply_to_branch(env, log, plan()).session.log)) == IN_FORCE
    undo_change(env, log)
    assert system_texts(request(log)) == AS_LOGGED[model]


@pytest.mark.parametrize("mark", ["summarise", "drop"])
def test_the_cost_line_knows_of_the_rebuild(env, log, mark):
    draft = Draft(outline := Outline(read_session(log)))
    draft.mark([outline.position_of[node.seq] for node in Messages(log).turn(3)], mark)
    review = Review(draft)
    for proposal in review.unwritten:
        review.set_summary(proposal, Summary("In short.", ("p", "m")))
    cost = cache_cost(review, 1, 50)
    assert (cost.forfeited == sum(outline.tokens)) == ("rebuilds" in cache_note(cost)) == (mark == "summarise")
    assert review.tokens_after() == apply(env, log, *review.plan("p").changes).tokens_after
    assert review.tokens_after() == request_tokens(review.result(), outline.session.config)


def test_a_rebuild_that_changes_nothing_costs_nothing(env):
    builder = later.SectionedLog()
    for number in range(3):
        builder.turn(f"Question {number}. " * 30, "Answer. " * 30)
    builder.rows[2]["data"]["message"]["content"][1] = text(later.RULE)
    draft = Draft(outline := Outline(read_session(builder.write(env.home))))
    draft.mark(outline.turns[1].positions, "summarise")
    assert cache_cost(Review(draft), 1, 50).forfeited == sum(outline.tokens[3:])


@pytest.mark.parametrize("name", BUILTINS)
def test_no_built_in_strategy_loses_or_repeats_a_section(env, log, name):
    told = "\n\n".join(system_texts(sent(env, log, BUILTINS[name])))
    assert [told.count(words) for words in (later.IDENTITY, later.RULE, later.NEW_READ)] == [1, 1, 1]
    assert (later.PLAN in told, later.OLD_READ in told) == (later.RETIRED in told, later.NOTICE in told)


@pytest.mark.parametrize("filtered", [None, policy("system-prompt"), policy("user"), policy("model", "system-prompt")])
@pytest.mark.parametrize("depth", [None, 0, 2, 5, 99])
def test_nor_does_any_order_depth_or_filter(env, log, depth, filtered):
    added = note("system", "ADDED", **({} if depth is None else {"depth": depth}))
    for rules in permutations([SYSTEM, HISTORY, INPUT, added]):
        told = "\n\n".join(system_texts(sent(env, log, strategy(*rules, policy=filtered))))
        assert [told.count(words) for words in (later.IDENTITY, later.RULE, later.NEW_READ, "ADDED")] == [1] * 4
        assert told.find(later.OLD_READ) < told.find(later.NEW_READ) and told.find(later.PLAN) <= told.find(
            later.RETIRED
        )


def test_later_system_text_holds_only_the_addition(env):
    log = sectioned().write(env.home)
    chosen = strategy(SYSTEM, HISTORY, INPUT, note("system", "ADDED", depth=0))
    assert system_texts(sent(env, log, chosen)) == [*AS_LOGGED[FLASH], "ADDED"]


def test_lean_history_leaves_the_sections_in_force_also_when_written_once(env, log, model):
    lean, context = BUILTINS["builtin-lean"], read_session(log).context
    assert system_texts(sent(env, log, lean)) == [IN_FORCE]
    assert Assembler().filter_for(lean).decide(context)[0].reasons == ("SECTIONS_IN_FORCE",)
    apply(env, log, *exclusion_plan("p", context, Assembler().filter_for(lean).decide(context)).changes)
    assert (system_texts(request(log)), told_in_force(stored_rows(log))) == ([IN_FORCE], IN_FORCE)
    undo_change(env, log)
    assert system_texts(request(log)) == AS_LOGGED[model]


def test_a_replacement_in_words_leaves_only_its_own_sections(env):
    builder = sectioned()
    builder.open_turn()
    builder.sections([later.active("all", 0, 1)], "This replaces everything.", "Be brief.", reset=True, complete=True)
    builder.user("More.")
    builder.close_turn()
    log = builder.write(env.home)
    assert system_texts(request(log))[-1] == "This replaces everything.\n\nBe brief."
    assert system_texts(sent(env, log, BUILTINS["builtin-lean"])) == ["Be brief."]


@pytest.mark.parametrize("change", [drop, summarise])
def test_a_span_may_cross_updates_which_stay(env, log, model, change):
    found = Messages(log)
    operation = change(found.prompts[0], found.turn(4)[1])
    branch = apply_to_branch(env, log, plan(operation)).session.log
    apply(env, log, operation)
    assert system_texts(request(branch)) == AS_LOGGED[model]
    assert system_texts(request(log)) == (AS_LOGGED[model] if change is drop else [IN_FORCE])
    for result in (log, branch):
        words = json.dumps(request(result))
        assert [f"Answer {number}" in words for number in range(1, 6)] == [False] * 4 + [True]
        assert (words.count("In short."), told_in_force(stored_rows(result))) == (change is summarise, IN_FORCE)


def test_the_head_or_an_update_alone_cannot_be_cut(env, log):
    head, update, *_ = Messages(log).of("system-prompt")
    for operation in (drop(head, Messages(log).prompts[0]), drop(update)):
        with refused("fixed"):
            apply(env, log, operation)


def test_redaction_keeps_the_sections(env, log, model):
    branch, _count = redact_to_branch(env, log, "200 lines")
    assert system_texts(request(branch.log)) == [words.replace("200 lines", "[redacted]") for words in AS_LOGGED[model]]
    assert told_in_force(stored_rows(branch.log)) == IN_FORCE.replace("200 lines", "[redacted]")
    with refused("cannot-redact"):
        redact_to_branch(env, log, "active")


def test_a_rescue_keeps_the_sections(env, model):
    builder = sectioned(model=model)
    builder.assistant(text("Outside any step."), tool_call("lost"))
    builder.write(env.home)
    rescued = env.home.find(doctor(env.home, "--fix")["sample"]["result"])
    assert (system_texts(request(rescued)), told_in_force(stored_rows(rescued))) == ([IN_FORCE], IN_FORCE)


def test_the_real_dsh_opens_what_we_write_to_such_logs(env, tmp_path):
    """It is from before sections, so it judges the rows and the dialogue, and brings its own prompt."""
    cut, lean = (sectioned(name, cwd=tmp_path).write(env.home) for name in ("cut", "lean"))
    apply(env, cut, summarise(Messages(cut).prompts[0], Messages(cut).turn(4)[1]))
    context = read_session(lean).context
    decisions = Assembler().filter_for(BUILTINS["builtin-lean"]).decide(context)
    apply(env, lean, *exclusion_plan("p", context, decisions).changes)
    with Dsh(env.home.root) as dsh:
        for log in (cut, lean, apply_to_branch(env, cut, plan()).session.log):
            foreseen = dialogue_blocks(request(log))
            assert dialogue_blocks(dsh.next_request(log.id)) == foreseen


def dialogue_blocks(request):
    return [block for entry in request["messages"] if entry["role"] != "system" for block in entry["content"]]


def test_a_section_keeps_a_block_and_members_that_we_do_not_know(env):
    builder, diagram = sectioned(), {"type": "diagram", "ref": "d1"}
    builder.open_turn()
    seq = builder.sections([{"name": "map", "state": "active", "contentIndex": 0, "audience": "all"}], "replaced")
    builder.rows[seq]["data"]["message"]["content"] = [diagram]
    builder.user("More.")
    builder.close_turn()
    log = builder.write(env.home)
    head = try_strategy(env, read_session(log), BUILTINS["builtin-lean"], "Next.").nodes[0].message
    (entry,) = (entry for entry in head["source"]["sections"] if entry["name"] == "map")
    assert (entry["audience"], head["content"][entry["contentIndex"]]) == ("all", diagram)
    assert doctor(env.home)["sample"]["problems"] == []


def test_the_default_strategy_previews_no_change(env, log):
    session = read_session(log)
    preview = Previewer().preview(BUILTINS["builtin-native"], session, env.now())
    assert preview.tokens == request_tokens(session.context, session.config)
    assert not any(item.is_added for item in preview.messages)


def test_a_rebuild_fills_a_first_system_message_that_was_empty(env):
    builder = sectioned()
    builder.rows[2]["data"]["message"] |= {"content": [], "source": {"kind": "system-prompt", "sections": []}}
    log = builder.write(env.home)
    apply(env, log, summarise(*Messages(log).turn(1)))
    assert system_texts(ask(env.home, "request", "sample")) == [later.NEW_READ]
