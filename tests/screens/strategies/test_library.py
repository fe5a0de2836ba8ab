import json

from dsh_workbench.bridge.installation import Installation
from dsh_workbench.engines.assembly.applied import applied_to
from dsh_workbench.engines.assembly.library import Library
from tests.screens.driver import running

CODING = "invoice-rounding"


def own_names(env):
    return [saved.strategy.name for saved in Library(env).read()[0] if not saved.is_builtin]


async def test_a_strategy_is_copied_renamed_exported_deleted_and_imported(demo, tmp_path):
    async with running(demo, CODING) as ui:
        await ui.press("2", "j", "c")
        await ui.type("Mine")
        await ui.press("enter", "r")
        await ui.type("我的")
        await ui.press("enter")
        assert own_names(demo) == ["我的"]
        await ui.press("w")
        await ui.type(str(tmp_path / "out.json"))
        await ui.press("enter", "x", "y")
        assert own_names(demo) == []
        await ui.press("i")
        await ui.type(str(tmp_path / "out.json"))
        await ui.press("enter")
        assert "我的" in ui.row("▌")


async def test_an_invalid_file_is_refused_in_the_form_by_its_field(demo, tmp_path):
    strategy = {"format": "dsh-tavern-request-assembly", "version": 1, "name": "x", "rules": [{"id": "a"}]}
    (tmp_path / "bad.json").write_text(json.dumps(strategy))
    async with running(demo, CODING) as ui:
        await ui.press("2", "i")
        await ui.type(str(tmp_path / "bad.json"))
        await ui.press("enter")
        assert ui.screen_name == "FormScreen"
        assert "kind" in ui.text


async def test_a_built_in_is_read_only_and_editing_it_saves_a_copy(demo):
    async with running(demo, CODING) as ui:
        await ui.press("2", "j", "x")
        assert "read-only" in ui.notices
        await ui.press("enter", "space", "s")
    assert own_names(demo) == ["Lean history (2)"]


async def test_applying_stores_a_snapshot_offers_the_bridge_and_shows_when_the_library_differs(demo):
    async with running(demo, CODING) as ui:
        await ui.press("2", "n")
        await ui.type("Mine")
        await ui.press("enter", "A")
        await ui.sees("Install the bridge")
        await ui.press("i")
        assert Installation(demo).is_installed()
        await ui.press("space", "s", "2")
        assert "applied, differs" in ui.row("● Mine")
        assert applied_to(ui.stored(CODING)).strategy.rules[0].enabled
        await ui.press("o")
        assert applied_to(ui.stored(CODING)) is None
        assert "no strategy in force" in ui.text


async def test_unsaved_changes_survive_a_restart_and_are_not_dropped_unasked(demo):
    async with running(demo, CODING) as ui:
        await ui.press("3", "space")
    async with running(demo, CODING) as ui:
        await ui.press("3")
        assert "unsaved" in ui.text
        await ui.press("2", "j", "enter")
        assert "has unsaved changes" in ui.text
        await ui.press("s")
    assert own_names(demo) == ["DSH default (2)"]


async def test_a_session_starts_with_a_strategy_from_an_empty_home(env, tmp_path):
    async with running(env) as ui:
        await ui.press("f4", "j", "N")
        await ui.type(str(tmp_path))
        await ui.press("enter")
        await ui.sees("Install the bridge")
        await ui.press("n")
        await ui.sees("no messages yet")
        assert applied_to(ui.screen.open_session.session).strategy.name == "Lean history"
        await ui.press("3")
        assert "Lean history · in force" in ui.text


async def test_a_damaged_library_file_is_listed(demo):
    Library(demo).folder.mkdir(parents=True)
    (Library(demo).folder / "broken.json").write_text("{")
    async with running(demo, CODING) as ui:
        await ui.press("2", "G", "x")
        assert "damaged" in ui.row("▌")
    assert (Library(demo).folder / "broken.json").read_text() == "{"
