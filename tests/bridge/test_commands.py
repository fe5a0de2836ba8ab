"""The commands, on a session that the real DSH holds."""

import json

from click.testing import CliRunner

from dsh_workbench.cli import root
from tests.bridge.support import words_in
from tests.bridge.test_strategies import NOTED
from tests.support.trials import comparable


def test_a_strategy_and_a_plan_from_the_command_line(flash, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(root, ["--home", *map(str, (flash.home.root, *arguments))], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    chat, exported, plan_file = flash.chat(), tmp_path / "strategy.json", tmp_path / "plan.json"
    exported.write_bytes(NOTED.exported())
    plan_file.write_text(json.dumps({"changes": [{"edit": chat.saying("Third answer.").seq, "text": "Reworded."}]}))
    run("strategy", "import", exported)
    run("strategy", "apply", NOTED.name, chat.id)
    run("apply", chat.id, plan_file)
    assert run("cancel", chat.id) == "Cancelled: 1.\n"
    assert json.loads(run("apply", chat.id, plan_file, "--json"))["status"] == "queued"
    assert chat.id in json.loads(run("bridge", "status", "--json"))["queued"]

    foreseen = json.loads(run("request", chat.id, "--input", "Next."))
    (sent,) = chat.say("Next.", [{"type": "text", "text": "Last answer."}])
    assert comparable(sent) == comparable(foreseen)
    assert ("NOTE" in words_in(sent), "Reworded." in words_in(sent)) == (True, True)

    run("undo", chat.id)
    run("strategy", "off", chat.id)
    restored = chat.check()
    assert ("NOTE" in restored, "Reworded." in restored) == (False, False)
    past = json.loads(run("request", chat.id, "--before", chat.saying("Last answer.").seq))
    assert comparable(past) == comparable(sent)
