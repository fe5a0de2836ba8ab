"""Sessions that the real DSH writes, and copies of them for tests to change."""

import base64
import json
import time
from uuid import uuid4

from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Home
from tests.support.dsh import FLASH, TIME_CONTEXT, Dsh, call, text, thinking
from tests.support.logs import frame, stored_lines

ODD_TEXT = "line\u2028break \x1b[31mred\x1b[0m [/bold] half \ud83d"
_ONE_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
PIXEL = base64.b64decode(_ONE_PIXEL)
_COMPACT_EARLY = {"id": "compaction-basic", "config": {"thresholdRatio": 0.012, "retainTokens": 300}}


class Recordings:
    """A home in a workspace with a Chinese name, holding `coding`, `goal`, `delegating`, `compacted` and `image`."""

    def __init__(self, folder, model):
        self.model, self.workspace = model, folder / "项目 one"
        self.home = Home(folder / "home")
        self.env = Environment(self.home, {}, root=folder / "workbench")
        self._furnish()
        with self.dsh(env={"DSH_PERMISSION_MODE": "read-only"}) as dsh:
            _code(dsh)
            _pursue_goal(dsh)
            _delegate(dsh)
            if model == FLASH:  # the other model reads no images
                dsh.start("image")
                dsh.say("image", "Look at the logo.", [call("read_image", file_path="logo.png")], [text("It is red.")])
                dsh.say("image", "Thanks.")
        with self.dsh(patches=[_COMPACT_EARLY]) as dsh:
            _outgrow_window(dsh)

    def dsh(self, patches=(), **options):
        return Dsh(self.home.root, self.model, cwd=self.workspace, patches=[TIME_CONTEXT, *patches], **options)

    def copy(self, session_id, until=None, home=None, compressed=True):
        """The session under a new id, cut as by a crash after the first row that holds the string `until`."""
        header, *lines = stored_lines(self.home.find(session_id))
        if until:
            lines = lines[: next(seq for seq, line in enumerate(lines) if f'"{until}"'.encode() in line) + 1]
        new_id, home = f"copy-{uuid4().hex[:12]}", home or self.home
        lines = [
            line.replace(b'"sessionId":"%b"' % session_id.encode(), b'"sessionId":"%b"' % new_id.encode())
            for line in lines
        ]
        parts = json.dumps({**json.loads(header), "id": new_id}).encode() + b"\n", b"".join(lines)
        folder = home.folder_for(new_id, str(self.workspace))
        folder.mkdir(parents=True)
        path = folder / f"session.v4.jsonl{'.zstd' if compressed else ''}"
        path.write_bytes(b"".join(map(frame, parts) if compressed else parts))
        return home.find(str(path))

    def _furnish(self):
        skill = self.workspace / ".agents/skills/tidy"
        skill.mkdir(parents=True)
        (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Sorts the shelves.\n---\nSort by code.\n")
        (self.workspace / "AGENTS.md").write_text("Prices are whole cents.\n")
        (self.workspace / "stock.py").write_text("def reorder_level(item):\n    return item.sold * 2\n" * 8)
        (self.workspace / "shelves.csv").write_bytes("".join(f"shelf-{n},货架 {n} 😀\n" for n in range(500)).encode())
        (self.workspace / "logo.png").write_bytes(PIXEL)


def _code(dsh):
    dsh.start("coding")
    reads = [call("read", file_path="stock.py"), call("read", file_path="missing.py")]
    todos = call("todo_write", todos=[{"content": "Halve the level", "status": "in_progress"}])
    dsh.say(
        "coding",
        "Why do we order so much? The password is swordfish.",
        [thinking("Start with the code."), text("Reading both files."), *reads],
        [text("The level is doubled.")],
    )
    dsh.say("coding", "请把它改成一倍。" * 12, [todos], [thinking("A small change."), text(f"改好了 {ODD_TEXT}")])
    dsh.say("coding", "Anything else?", [thinking("Nothing comes to mind.")])
    dsh.say("coding", "Sum it up.", [text("We ordered twice too much.")])


def _pursue_goal(dsh):
    dsh.start("goal")
    dsh.say("goal", "Hello.")
    dsh.say("goal", "Keep at it.", [call("create_goal", objective="Empty the backlog", max_goal_rounds=2)])
    _wait_for(dsh, "goal", b"round-limit")
    dsh.say("goal", "How far are you?")


def _delegate(dsh):
    dsh.start("delegating")
    dsh.say("delegating", "We have forty shelves.")
    dsh.say("delegating", "Have them counted.", [call("subagent_fork", description="Count shelves", prompt="Count.")])
    _wait_for(dsh, "delegating", b"subagent-settled")
    dsh.say("delegating", "Thanks.")


def _wait_for(dsh, session_id, words):
    """For work that DSH does in the background."""
    for _ in range(1200):
        if any(words in line for line in stored_lines(Home(dsh.home).find(session_id))):
            return
        time.sleep(0.05)
    raise TimeoutError(f"{session_id} never logged {words}")


def _outgrow_window(dsh):
    dsh.start("compacted")
    for number in range(4):
        reply = [text(f"Pass {number} is done. " + "Every shelf matches its label. " * 200)]
        dsh.say("compacted", f"Audit the shelves, pass {number}.", [call("read", file_path="shelves.csv")], reply)
