"""Sessions of a later DSH, in the app."""

import json

from dsh_workbench.bridge.installation import Installation
from dsh_workbench.engines.base.files import save_record
from tests.screens.driver import running
from tests.support.logs import conversation, files_under
from tests.support.plans import Messages, apply, drop, request
from tests.system.releases.later import Database, sectioned
from tests.system.releases.test_unknown import with_novelties


async def test_what_is_unknown_gets_a_quiet_note_and_stops_nothing(env):
    log = with_novelties().write(env.home)
    async with running(env) as ui:
        assert "free" in ui.row("▌") and "Unknown to this workbench" in ui.text
        await ui.press("enter")
        assert "budget/change" in ui.row("Unknown to this workbench")
        await ui.press("3", "4", "1", "D", "enter", "a")
        assert "omitted" in json.dumps(request(log))
        await ui.press("D", "enter", "b")
        await ui.sees("Not inherited: what we do not know (budget/change, trace).")


async def test_repair_all_leaves_what_may_be_healthy(env):
    with_novelties().write(env.home)
    files = files_under(env.home.root)
    async with running(env) as ui:
        await ui.press("f6", "F")
        assert "perhaps healthy" in ui.row("▌") and "only by itself" in ui.notices
        assert files_under(env.home.root) == files
        await ui.press("f", "y")
        await ui.sees("repaired")


async def test_an_archived_session_is_marked(env):
    conversation().write(env.home)
    save_record(env.home.workspace_file, {"global": {"archivedSessionIds": ["sample"]}})
    async with running(env) as ui:
        assert "archived" in ui.row("▌")
        await ui.press("enter")
        assert "archived" in ui.text.splitlines()[0]


async def test_the_review_says_that_a_summary_rebuilds_the_prompt(env):
    sectioned().write(env.home)
    async with running(env, "sample") as ui:
        await ui.press("j", "j", "S", "enter")
        await ui.sees("DSH rebuilds its system prompt")


async def test_a_session_in_the_database_is_changed_and_undone_through_branches(env):
    builder = conversation()
    builder.user("In short.", kind="plugin:other", replacing=[builder.seqs("user/message")[1]])
    Database(env.home).take_in(builder)
    async with running(env, "sample") as ui:
        assert "SQLite" in ui.text
        await ui.press("D", "enter", "a")
        assert "only DSH itself can add" in " ".join(ui.text.replace("│", "").split())
        await ui.press("b")
        await ui.sees("(branch)")
        assert "omitted" in json.dumps(request(ui.screen.open_session.log))
    async with running(env, "sample") as ui:
        await ui.press("U", "u", "y")
        await ui.sees("(branch 2)")
        assert "In short." not in json.dumps(request(ui.screen.open_session.log))


async def test_the_bridge_dialog_shows_what_dsh_reported(demo):
    Installation(demo).install()
    report = {"dsh": "0.4.0", "eventTypes": ["a", "b"], "abilities": ["requests", "tools", "wake-ups"], "plugin": "p"}
    save_record(demo.home.shared.past_reports / "0.4.0.json", report)
    async with running(demo, "invoice-rounding") as ui:
        await ui.press("3", "B")
        await ui.sees("DSH 0.4.0: 2 event types")
        assert "takes no records" in ui.text


async def test_the_title_bar_agrees_with_the_list_about_a_log_that_dsh_refuses(env):
    builder = conversation()
    builder.add("plugin:notes/pin", {})
    builder.write(env.home)
    async with running(env) as ui:
        assert "damaged" in ui.row("▌")
        await ui.press("enter")
        assert "damaged" in ui.text.splitlines()[0] and "Nothing was written" not in ui.text


async def test_a_dropped_turn_is_not_named_after_the_system_update_that_stays(env):
    log = sectioned().write(env.home)
    apply(env, log, drop(Messages(log).prompts[1], Messages(log).turn(3)[1]))
    async with running(env, "sample") as ui:
        assert "[Some messages omitted]" in ui.row("▸ 2") and "[Some messages omitted]" in ui.row("▸ 3")
