import re
from collections import Counter

import pytest
from click.testing import CliRunner

from dsh_workbench.cli import root
from dsh_workbench.ui.keymap import Rebindable, all_bindings
from tests.screens.driver import running
from tests.support.logs import PROJECT


def configure(env, text):
    env.settings_file.parent.mkdir(parents=True, exist_ok=True)
    env.settings_file.write_text(text)


async def test_the_settings_give_an_action_other_keys(demo):
    configure(demo, "keys:\n  Curation.Drop: [d, Ctrl+T]\n  list.down: ';'\n")
    async with running(demo, "invoice-rounding") as ui:
        await ui.sees("d drop")
        await ui.press("D")
        assert not ui.screen.draft.marks.by_seq
        await ui.press("d", "semicolon", "ctrl+t")
        assert [change.word for change in ui.screen.draft.changes()] == ["drop"]
        assert "drop" in ui.row("▸  2")
        assert not ui.screen.turns.dialogue_only


@pytest.mark.parametrize(("line", "cause"), [("curation.dorp: d", "curation.drop?"), ("app.quit: Strg+Q", "is no key")])
async def test_a_wrong_line_is_explained_and_the_others_apply(demo, line, cause):
    configure(demo, f"keys:\n  curation.keep: ','\n  {line}\n")
    async with running(demo, "invoice-rounding") as ui:
        await ui.until(lambda: cause in ui.notices)
        await ui.sees(", keep")
        assert "D drop" in ui.text


def test_no_two_actions_share_a_name():
    def family(cls):
        return [cls, *(descendant for child in cls.__subclasses__() for descendant in family(child))]

    all_bindings()
    declared = {(b.id, b.action) for cls in family(Rebindable) for b in vars(cls).get("BINDINGS", ())}
    assert [name for name, count in Counter(name for name, _action in declared).items() if count > 1] == []
    assert [name for name, _action in declared if not re.fullmatch(r"[a-z-]+\.[a-z-]+", name)] == []


def test_the_key_reference_is_current():
    page = PROJECT / "docs" / "keys.md"
    assert page.read_text("utf-8") == CliRunner().invoke(root, ["keys"]).output, "run `make docs`"


def test_the_shell_completes_commands_and_sessions(demo):
    def complete(words):
        request = {"_DSH_WORKBENCH_COMPLETE": "bash_complete", "COMP_WORDS": words, "DSH_HOME": str(demo.home.root)}
        request["COMP_CWORD"] = str(words.count(" "))
        return CliRunner().invoke(root, prog_name="dsh-workbench", env=request).output.split()

    assert complete("dsh-workbench doc") == ["plain,doctor"]
    assert complete("dsh-workbench stats ligh") == ["plain,lighthouse"]
    assert complete("dsh-workbench li") == ["plain,list", "plain,lighthouse"]
    assert "_DSH_WORKBENCH_COMPLETE" in CliRunner().invoke(root, ["completion", "zsh"]).output
