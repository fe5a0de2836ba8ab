from dsh_workbench.engines.dsh.lock import locked
from dsh_workbench.engines.log.backups import Backups
from tests.screens.driver import running

CODING = "invoice-rounding"


def messages(session):
    return [node.message for node in session.context]


async def test_an_earlier_change_is_undone_and_a_later_one_stays(demo):
    async with running(demo, CODING) as ui:
        first_prompt = ui.stored(CODING).context[1].message
        await ui.press("D", "enter", "a", "j", "j", "D", "enter", "a", "U", "j", "u", "y")
        context = ui.stored(CODING).context
        assert context[1].message == first_prompt
        assert [node.turn for node in context if node.effect == "drop"] == [3]
        assert "undone" in ui.text
        await ui.press("escape")
        assert "Finance says" in ui.text


async def test_enter_alone_does_not_confirm(demo):
    async with running(demo, CODING) as ui:
        await ui.press("D", "enter", "a")
        applied = messages(ui.stored(CODING))
        await ui.press("U", "enter", "enter")
        assert messages(ui.stored(CODING)) == applied


async def test_a_change_that_a_later_one_builds_on_says_so(demo):
    async with running(demo, CODING) as ui:
        await ui.press("M", "enter", "a", "D", "enter", "a", "U", "j")
        assert "built on" in ui.row("▌")
        await ui.press("u")
        assert "Undo that one first" in ui.notices


async def test_a_checkpoint_of_dsh_is_listed_and_undone(demo):
    async with running(demo, "release-notes") as ui:
        await ui.press("U", "G")
        assert "DSH" in ui.row("▌")
        await ui.press("u", "y")
        assert all(node.source != "compact-checkpoint" for node in ui.stored("release-notes").context)


async def test_undo_on_a_held_session_says_so(demo):
    async with running(demo, CODING) as ui:
        await ui.press("D", "enter", "a", "U")
        with locked(demo.home.find(CODING)):
            await ui.press("u", "y")
            assert "DSH has this session open" in ui.notices + ui.text


async def test_restoring_says_what_is_lost_and_is_itself_backed_up(demo):
    async with running(demo, CODING) as ui:
        original = messages(ui.stored(CODING))
        await ui.press("D", "enter", "a", "U", "G", "u")
        assert "Changes lost: 1" in ui.text
        await ui.press("y")
        assert messages(ui.stored(CODING)) == original
    assert [backup.before for backup in Backups(demo, demo.home.find(CODING)).newest_first()] == ["restore", "apply"]


async def test_a_backup_brings_a_ruined_log_back(demo):
    async with running(demo, CODING) as ui:
        original = messages(ui.stored(CODING))
        await ui.press("D", "enter", "a")
    demo.home.find(CODING).path.write_bytes(b"ruined")
    async with running(demo, CODING) as ui:
        await ui.press("U", "u")
        assert "cannot be read" in ui.text
        await ui.press("y", "escape")
        assert messages(ui.stored(CODING)) == original
        assert "Finance says" in ui.text
