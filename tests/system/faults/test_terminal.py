"""The app in a real terminal that is resized, then closed, in the middle of an edit."""

import os
import select
import signal
import struct
import subprocess
import sys
from contextlib import contextmanager

import pytest

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.dsh.environment import Environment
from tests.support.logs import conversation, files_under
from tests.system.faults.support import posix_only

pytestmark = posix_only
_IN_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.executable, [sys.executable, *sys.argv[1:]])"


class Terminal:
    def __init__(self, descriptor):
        self.descriptor, self.output = descriptor, b""

    def type(self, text):
        os.write(self.descriptor, text.encode())

    def resize(self, columns, rows):
        import fcntl
        import termios

        fcntl.ioctl(self.descriptor, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def until(self, condition):
        for _ in range(3000):
            if condition():
                return
            if select.select([self.descriptor], [], [], 0.02)[0]:
                try:
                    self.output += os.read(self.descriptor, 1 << 16)
                except OSError:  # the app has gone
                    break
        pytest.fail(f"never happened; the terminal got {self.output[-2000:]}")

    def sees(self, text):
        self.until(lambda: text.encode() in self.output)
        self.output = b""


@contextmanager
def app_in_terminal(home):
    ours, theirs = os.openpty()
    terminal = Terminal(ours)
    terminal.resize(120, 40)
    command = [sys.executable, "-c", _IN_TERMINAL, "-m", "dsh_workbench", "--home", home.root, "sample"]
    environ = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    with subprocess.Popen(command, stdin=theirs, env=environ | {"TERM": "xterm-256color"}) as app:
        os.close(theirs)
        try:
            yield terminal, app
        finally:
            app.kill()


def test_what_was_typed_is_back_after_resizes_and_a_hang_up(env):
    log = conversation().write(env.home)
    before, env = log.path.read_bytes(), Environment.of_user(env.home.root)

    def is_saved(text):
        return any(text.encode() in path.read_bytes() for path in env.data_folder.glob("drafts/*/*.json"))

    with app_in_terminal(env.home) as (terminal, app):
        terminal.sees("faster")
        terminal.type("e")
        terminal.sees("staged as you type")
        typed = ""
        for columns, rows in ((80, 24), (20, 5), (1, 1), (200, 50)):
            terminal.resize(columns, rows)
            terminal.type(word := f"宽{columns} ")
            typed += word
            terminal.until(lambda typed=typed: is_saved(typed))
        os.close(terminal.descriptor)
        assert app.wait(60) == -signal.SIGHUP
    open_session = OpenSession(env, log)
    open_session.adopt(open_session.read())
    ((text,),) = (texts.values() for texts in open_session.draft.marks.edits.values())
    assert text.startswith(typed)
    assert files_under(env.home.sessions) == {log.path: before}
