from dsh_workbench.engines.dsh.lock import locked
from dsh_workbench.engines.dsh.preferences import load_preferences
from tests.engines.log.damage import build_damaged
from tests.screens.driver import running


async def test_a_row_gives_workspace_age_size_model_and_state(demo):
    async with running(demo) as ui:
        row = ui.row("Invoice totals")
    for fact in ("billing", "min ago", "kB", "deepseek-flash", "free"):
        assert fact in row


async def test_a_subagent_is_listed_under_its_parent(demo):
    async with running(demo) as ui:
        lines = ui.text.splitlines()
        assert "└ Check credit notes" in lines[lines.index(ui.row("Invoice totals")) + 1]


async def test_a_damaged_log_gives_its_cause_and_hides_no_other(demo):
    build_damaged("missing-id", demo.home)
    async with running(demo) as ui:
        assert len(ui.screen.listing.rows) == 6
        assert "damaged" in ui.row("bookmarks plugin")
        await ui.type("missing-id")
        assert "damaged" in ui.row("▌")
        assert "has no id" in ui.text
        await ui.press("enter")
        assert "has no id" in ui.text
        await ui.press("D", "e", "enter")
        assert ui.screen_name == "CurationScreen"


async def test_typing_filters_and_enter_opens(demo):
    async with running(demo) as ui:
        await ui.type("灯塔")
        assert [entry.log.id for entry, _ in ui.screen.listing.rows] == ["lighthouse"]
        await ui.press("enter")
        assert ui.screen.open_session.log.id == "lighthouse"
        await ui.press("escape")
        assert ui.screen_name == "SessionsScreen"


async def test_a_filter_without_matches_says_how_to_clear_it(demo):
    async with running(demo) as ui:
        await ui.type("zzz")
        assert "No session matches" in ui.text
        await ui.press("enter", "escape")
        assert "Invoice totals" in ui.text


async def test_a_session_shows_as_held_while_it_is_locked(demo):
    async with running(demo) as ui:
        with locked(demo.home.find("lighthouse")):
            await ui.until(lambda: "held" in ui.row("雾屿灯塔"))
        await ui.until(lambda: "free" in ui.row("雾屿灯塔"))


async def test_an_empty_home_says_what_to_do(env):
    async with running(env) as ui:
        assert "--demo" in ui.text


async def test_language_and_theme_switch_and_are_remembered(demo):
    async with running(demo) as ui:
        await ui.press("f2", "f3")
        assert "工作区" in ui.text
    assert load_preferences(demo).theme == "workbench-light"
    async with running(demo) as ui:
        assert "工作区" in ui.text
        assert not ui.app.current_theme.dark


async def test_the_locale_picks_the_language(demo, monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    async with running(demo) as ui:
        assert "工作区" in ui.text


async def test_help_opens_from_the_filter(demo):
    async with running(demo) as ui:
        await ui.press("question_mark")
        assert "Open the session" in ui.text


async def test_a_double_click_opens(demo):
    async with running(demo) as ui:
        second = ui.screen.listing.rows[1][0].log
        await ui.pilot.click("LineList", offset=(10, 3), times=2)
        await ui.settle()
        assert ui.screen.open_session.log == second
