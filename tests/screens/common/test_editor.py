import sys
from contextlib import nullcontext

from tests.screens.driver import running

CODING = "invoice-rounding"


async def test_an_edit_is_staged_badged_diffed_and_undone_in_one_step(demo):
    before = demo.home.find("lighthouse").path.read_bytes()
    async with running(demo, "lighthouse") as ui:
        await ui.press("e")
        await ui.type("清晨")
        await ui.press("escape")
        assert "✎" in ui.row("▌")
        assert "清晨（我提着" in ui.screen.pane.text
        await ui.press("t")
        assert "清晨" not in ui.screen.pane.text
        await ui.press("u")
        assert ui.screen.draft.marks.edits == {}
    assert demo.home.find("lighthouse").path.read_bytes() == before


async def test_applying_only_edits_compacts_nothing_and_keeps_the_original_in_view(demo):
    async with running(demo, CODING) as ui:
        before = ui.stored(CODING).context
        await ui.press("e")
        await ui.type("Note: ")
        await ui.press("escape", "enter", "a")
        after = ui.stored(CODING).context
    assert [node.text for node in after] == [before[0].text, f"Note: {before[1].text}", *(n.text for n in before[2:])]
    async with running(demo, CODING) as ui:
        await ui.press("t")
        assert "Note: " not in ui.screen.pane.text
        await ui.press("t")
        assert "Note: " in ui.screen.pane.text
        assert "edited by dsh-workbench" in ui.screen.pane.text


async def test_tab_reaches_the_reasoning_and_calls_stay_untouched(demo):
    async with running(demo, CODING) as ui:
        outline = ui.screen.draft.outline
        reply = next(n for n in outline.nodes if n.calls and n.text and n.content[0]["type"] == "reasoning")
        ui.screen.turns.reveal(outline.position_of[reply.seq])
        await ui.press("e", "tab")
        await ui.type("Hm. ")
        await ui.press("escape", "enter", "a")
        edited = ui.stored(CODING).surface.get(reply.seq)
    assert edited.content[0]["text"] == "Hm. " + reply.content[0]["text"]
    assert edited.content[1:] == reply.content[1:]


async def test_control_characters_survive_an_edit(demo):
    async with running(demo, CODING) as ui:
        outline = ui.screen.draft.outline
        result = next(node for node in outline.nodes if "\x1b" in node.text)
        ui.screen.turns.reveal(outline.position_of[result.seq])
        await ui.press("e", "x")
        assert "\x1b" not in ui.text
        await ui.press("escape")
        assert ui.screen.draft.marks.edits == {result.seq: {0: "x" + result.text}}


async def test_revert_takes_the_edit_back(demo):
    async with running(demo, CODING) as ui:
        await ui.press("e", "x", "ctrl+r", "escape")
        assert ui.screen.draft.marks.edits == {}


async def test_the_external_editor_edits_and_its_failure_changes_nothing(demo, tmp_path):
    script = tmp_path / "editor.py"
    script.write_text("import sys; open(sys.argv[1], 'wb').write('\\ufeff新的\\r\\n提示\\r\\n'.encode())")
    async with running(demo, CODING) as ui:
        ui.app.suspend = nullcontext
        demo.environ["VISUAL"] = str(tmp_path / "missing-editor")
        await ui.press("E")
        assert "Set EDITOR" in ui.notices
        await ui.until(lambda: ui.screen_name == "CurationScreen")
        demo.environ["VISUAL"] = f"{sys.executable} {script}"
        await ui.press("E")
        await ui.until(lambda: ui.screen_name == "CurationScreen")
        assert list(ui.screen.draft.marks.edits.values()) == [{0: "新的\n提示"}]
