import json

import pytest

from dsh_workbench.engines.actions.redaction import MARK, redact_to_branch
from dsh_workbench.engines.assembly.applied import Applied, applied_to, set_applied
from dsh_workbench.engines.assembly.builtins import BUILTINS
from dsh_workbench.engines.assembly.library import stored_strategy
from dsh_workbench.engines.base.files import save_record
from dsh_workbench.engines.interlude import memory, store
from dsh_workbench.engines.log.reader import read_session
from tests.support.logs import LogBuilder, conversation, files_under, stored_lines, text, tool_call
from tests.support.plans import Messages, apply, mask, refused, request
from tests.support.trials import assert_sends_request

KEY = "sk-0123456789abcdefghijklmnopqrstuvwxyz"


def with_call(env, prompt="Go.", output="Done. " * 50, **arguments):
    log, call = LogBuilder(), tool_call("one", "bash", **arguments)
    log.open_turn()
    log.user(prompt)
    log.assistant(call)
    log.start_call(call)
    log.result("one", text(output))
    log.close_turn()
    return log.turn("Thanks.", "Welcome.").write(env.home)


def stored(session):
    return b"".join(stored_lines(session.log)).decode().lower()


def sent_input(session):
    return request(session.log)["messages"][1]["content"][0]["input"]


def holders_of(word, *folders):
    return {path for folder in folders for path, data in files_under(folder).items() if word in data.lower()}


@pytest.fixture
def character(env):
    """A session whose strategy, state and settings all name the swordfish."""
    session = read_session(conversation().turn("It is swordfish.", "Noted.").write(env.home))
    brief = json.dumps(BUILTINS["builtin-brief"].as_json()).replace("Lead with", "Swordfish: lead with")
    set_applied(session, Applied(stored_strategy(session.log.path, json.loads(brief)), None))
    store.start_character(env, session)
    with store.changing(env, session) as changing:
        memory.add_fact(changing.state, env.now(), "The password is SWORDFISH.", "general", 0.5)
    save_record(
        env.home.shared.session(session.id).interlude_settings,
        store.OwnSettings({"story": {"perspective": "Swordfish"}}),
    )
    return session


def test_dsh_resumes_redacted_branches(recorded):
    branches = {}
    for name, word in (("coding", "SwordFish"), ("coding", "货架"), ("goal", "backlog"), ("image", "logo.png")):
        log = recorded.copy("compacted" if word == "货架" else name)
        before = log.path.read_bytes()
        branches[word], count = redact_to_branch(recorded.env, log, word)
        assert count and word.lower() not in stored(branches[word]) and log.path.read_bytes() == before
    with recorded.dsh() as dsh:
        for word, branch in branches.items():
            assert_sends_request(dsh, branch.log)
            assert word.lower() not in json.dumps(dsh.requests[-1], ensure_ascii=False).lower()


def test_no_new_file_holds_the_text(env, character, tmp_path):
    before = holders_of(b"swordfish", tmp_path)
    branch, count = redact_to_branch(env, character.log, "swordfish")
    assert count == 4 and holders_of(b"swordfish", tmp_path) == before and "swordfish" not in stored(branch)
    assert MARK in json.dumps(applied_to(branch).strategy.as_json())
    assert MARK in json.dumps(store.load_character(branch).state.as_json())
    assert MARK in json.dumps(store.own_settings(env.home, branch.id).config)


def test_the_strategy_is_clean_even_if_the_character_cannot_follow(env, character):
    env.home.interlude_file(character.id).write_text("{")
    before = holders_of(b"swordfish", env.home.root)
    with refused("unreadable", "without the character"):
        redact_to_branch(env, character.log, "swordfish")
    assert holders_of(b"swordfish", env.home.root) == before


@pytest.mark.parametrize("word", ["native-system", "facts"])
def test_a_word_that_the_strategy_or_state_needs_is_refused(env, character, word):
    before = files_under(env.home.root)
    with refused("cannot-redact"):
        redact_to_branch(env, character.log, word)
    assert files_under(env.home.root) == before


@pytest.mark.parametrize("secret", ['pa"ss\\word', "口令😀", "two\nlines", "a.*b"])
def test_escaped_spellings_go_too(env, secret):
    log = with_call(env, secret, json.dumps({"key": secret}), command=f"echo {secret}", id=secret)
    branch, _ = redact_to_branch(env, log, secret)
    assert sent_input(branch) == {"command": f"echo {MARK}", "id": MARK}
    assert json.loads(Messages(branch.log).results[0].text) == {"key": MARK}


def test_a_number_in_a_call_leaves_its_other_arguments(env):
    branch, _ = redact_to_branch(env, with_call(env, pin=987654, tries=3), "987654")
    assert sent_input(branch) == {"pin": MARK, "tries": 3}


def test_a_shortened_title_or_label_keeps_no_start_of_the_text(env):
    log = with_call(env, f"{'x' * 55} {KEY}", command=f"{'y' * 55} {KEY}")
    apply(env, log, mask(Messages(log).results[0]))
    assert KEY[:10] not in stored(redact_to_branch(env, log, KEY)[0])


@pytest.mark.parametrize("word", ["assistant", "bash", "initial", "append", "sample", "deepseek", "content"])
def test_structure_is_refused_and_nothing_is_written(env, word):
    log = with_call(env, word, command="ls")
    before = files_under(env.home.root)
    with refused("cannot-redact"):
        redact_to_branch(env, log, word)
    assert files_under(env.home.root) == before


@pytest.mark.parametrize("version", [0, 3, 4])
def test_the_command_asks_unseen_and_says_that_the_original_keeps_it(env, command, version):
    conversation(version=version).turn(f"Use {KEY}", "Yes.").write(env.home)
    result = command("redact", "sample", "--json", typed=f"{KEY}\n")
    assert KEY not in result.output and "still hold" in result.stderr
    assert json.loads(result.stdout)["removed"] == 1
    assert "invalid" in command("redact", "sample", " ", status=1).stderr


def test_an_absent_text_is_refused_and_nothing_is_written(env):
    log = conversation().write(env.home)
    before = files_under(env.home.root)
    with refused("not-found"):
        redact_to_branch(env, log, KEY)
    assert files_under(env.home.root) == before
