import pytest
from textual.widgets import Input, TextArea

from dsh_workbench.app import WorkbenchApp
from dsh_workbench.engines.dsh.preferences import remember
from tests.engines.log.damage import build_damaged
from tests.screens.driver import Driver
from tests.support.logs import LogBuilder
from tests.system.releases.test_unknown import with_novelties

CODING, BLANK = "invoice-rounding", "blank"
MARKS = ["S", "j", "space", "j", "j", "j", "j", "M", "j", "j", "D"]
SCENES = {
    "sessions": (None, []),
    "damaged": ("plugin-trial", []),
    "unreadable": ("missing-id", []),
    "later-release": ("later", ["j", "S"]),
    "later-doctor": ("later", ["f5"]),
    "branch": ("later", ["D", "enter", "b", "j"]),
    "curation": (CODING, [*MARKS, "j"]),
    "role-play": ("lighthouse", ["space", "j", "j"]),
    "editor": (CODING, ["e", *"Urgent:", "space"]),
    "review": (CODING, [*MARKS, "enter"]),
    "changes": ("release-notes", ["U", "G"]),
    "confirm": ("release-notes", ["U", "G", "u"]),
    "strategies": (CODING, ["2", "j", "j", "j", "j"]),
    "assembly": (CODING, ["2", "j", "j", "j", "j", "enter", "G"]),
    "assembly-error": (CODING, ["3", "j", "space"]),
    "past-requests": (CODING, ["3", "p", "j", "d"]),
    "history": (CODING, ["4", "j", "j", "j", "space"]),
    "fragment": ("lighthouse", ["4", "f"]),
    "interlude": ("lighthouse", ["5"]),
    "interlude-later": ("lighthouse", ["5", "l", "l", "l"]),
    "interlude-empty": (CODING, ["5"]),
    "week": ("lighthouse", ["5", "w"]),
    "story": ("lighthouse", ["5", "g", "enter"]),
    "suggest": (CODING, ["b", "enter", "space"]),
    "bulk": (CODING, ["B"]),
    "pictures": ("release-notes", ["i"]),
    "search": (None, ["ctrl+f", *"round", "enter"]),
    "search-empty": (None, ["ctrl+f"]),
    "doctor": (None, ["f6"]),
    "doctor-empty": (CODING, ["f5"]),
    "tavern": (CODING, ["3", "t", "j"]),
    "tavern-error": (CODING, ["3", "t", "i", "x", "enter"]),
    "positions": (CODING, ["3", "t", "space", "escape", *["j", "space"] * 3, "escape", "o", "j", "j"]),
    "channel": ("lighthouse", ["5", "Q"]),
    "channel-set-up": ("lighthouse", ["5", "Q", "s"]),
    "sessions-empty": (None, [*"nothing"]),
    "curation-empty": (BLANK, []),
    "curation-error": (CODING, ["b", "ctrl+u", "x", "enter"]),
    "review-error": (CODING, ["D", "enter", "x", "a"]),
    "changes-empty": (BLANK, ["U"]),
    "strategies-error": (CODING, ["2", "r"]),
    "assembly-empty": (BLANK, ["3", "x", "x", "x"]),
    "past-requests-empty": (BLANK, ["3", "p"]),
    "history-empty": (BLANK, ["4"]),
    "history-error": (CODING, ["4", "f", "enter"]),
    "pictures-empty": (BLANK, ["i"]),
    "positions-error": (CODING, ["3", "o", "J"]),
    "tavern-empty": (BLANK, ["3", "t", *"xy" * 4]),
    "interlude-error": ("lighthouse", ["5", "t", *"soon", "enter"]),
    "week-empty": (CODING, ["5", "s", "escape", "w"]),
    "week-error": ("lighthouse", ["5", "w", "a", "enter"]),
    "channel-error": ("lighthouse", ["5", "Q", "b", "enter"]),
    "doctor-error": (CODING, ["f5", "f"]),
    "help": (CODING, ["question_mark"]),
}
LOOKS = {"en": ("en", "workbench-dark", (130, 34)), "zh": ("zh_CN", "workbench-light", (80, 24))}


@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize("scene", SCENES)
def test_screen(snap_compare, demo, scene, look, monkeypatch):
    # A cursor that had just blinked off would be missing from the picture.
    monkeypatch.setattr(TextArea, "_toggle_cursor_blink_visible", lambda _self: None)
    monkeypatch.setattr(Input, "_toggle_cursor", lambda _self: None)
    (session, keys), (language, theme, size) = SCENES[scene], LOOKS[look]
    if session == BLANK:
        LogBuilder(BLANK).write(demo.home)
    elif session == "missing-id":
        build_damaged(session, demo.home)
    elif session == "later":
        with_novelties(session_id=session).write(demo.home)
    remember(demo, language=language, theme=theme)

    async def play(pilot):
        ui = Driver(pilot)
        await ui.settle()
        await ui.press(*keys)
        await ui.until(lambda: not any(worker.group == "summaries" for worker in ui.app.workers))
        await pilot.pause(0.3)  # the editor's diff trails the keys
        await ui.settle()

    assert snap_compare(WorkbenchApp(demo, session and demo.home.find(session)), terminal_size=size, run_before=play)
