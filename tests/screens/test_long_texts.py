from tests.screens.driver import running
from tests.support.logs import LogBuilder


async def test_a_long_resulting_context_is_laid_out_as_it_is_read_and_reaches_its_end(env):
    builder = LogBuilder()
    for number in range(400):
        builder.turn(f"Question {number}", f"Answer {number}")
    builder.write(env.home)
    async with running(env, "sample") as ui:
        await ui.press("D", "enter", "G", "z")
        assert "Answer 399" not in ui.screen.pane.text
        taken = len(ui.screen.pane.passages)
        ui.screen.pane.scroll_end(animate=False)
        await ui.until(lambda: len(ui.screen.pane.passages) > taken)
        await ui.press("G")
        assert "Answer 399" in ui.text
