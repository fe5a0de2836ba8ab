import subprocess
import sys

from dsh_workbench.screens.common.base import WorkbenchScreen
from dsh_workbench.screens.common.editor import EditorScreen
from dsh_workbench.screens.registry import SCREENS, TABS, screen_class
from dsh_workbench.ui.keymap import all_bindings


def leaves(cls):
    return {leaf for child in cls.__subclasses__() for leaf in leaves(child)} or {cls}


def test_every_screen_but_the_editor_dialog_is_listed():
    all_bindings()  # imports every screen
    assert {screen_class(entry.name) for entry in SCREENS} == leaves(WorkbenchScreen) - {EditorScreen}


def test_a_tab_opens_by_the_number_that_the_title_bar_shows():
    for number, tab in enumerate(TABS, 1):
        assert (tab.tab_key.key, tab.tab_key.action) == (str(number), f"tab('{tab.name}')")


def test_importing_the_app_imports_no_listed_screen():
    code = "import sys, dsh_workbench.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    listed = {screen_class(entry.name).__module__ for entry in SCREENS}
    assert listed.isdisjoint(loaded)
