"""A home with the bridge installed, and sessions in it whose every request is checked against what we foresaw."""

import json
import shutil
import time
from pathlib import Path
from uuid import uuid4

import psutil

from dsh_workbench.bridge.installation import Installation
from dsh_workbench.engines.actions.reading import read_with_jobs
from dsh_workbench.engines.actions.requests import next_wire_request, past_wire_request
from dsh_workbench.engines.actions.strategies import apply_strategy
from dsh_workbench.engines.assembly.library import Saved
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.history.policy import Policy
from dsh_workbench.engines.log.frames import read_lines
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.plans.projection import read_as_sent
from dsh_workbench.engines.plans.queue import Queue
from dsh_workbench.engines.strategy.format import TEXT_KIND, Rule, Strategy
from tests.support import plans
from tests.support.dsh import FLASH, Dsh, call, text, thinking
from tests.support.trials import comparable

SYSTEM, HISTORY, INPUT = (Rule.validated(id=kind, kind=kind) for kind in ("native-system", "history", "input"))
NOISE = "plugin:noise"
LONG = "Every shelf matches its label. " * 40


def note(role, words="", **fields):
    name = f"{role}-{fields.get('depth', 'listed')}"
    return Rule.validated(id=name, kind=TEXT_KIND, role=role, text=words or f"NOTE {name}", **fields)


def off(kind):
    return Rule.validated(id=kind.replace(".", "-"), kind=kind, enabled=False)


def policy(*excluded, fragments=(), **types):
    sources = [{"kind": kind, "include": False} for kind in excluded]
    return Policy.validated(version=1, enabled=True, sources=sources, content_types=types, fragments=list(fragments))


def strategy(*rules, **options):
    return Strategy.of("Trial", *(rules or (SYSTEM, HISTORY, INPUT)), **options)


def words_in(request):
    return json.dumps([request.get("system"), request["messages"]], ensure_ascii=False)


def look():
    return [thinking("Look first."), call("read", file_path="stock.txt"), call("glob", pattern="*.txt")]


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    raise TimeoutError(condition)


class BridgedHome:
    def __init__(self, folder, model=FLASH):
        self.model, self.workspace, self.home = model, folder / "work", Home(folder / "home")
        self.env = Environment(self.home, {}, root=folder / "workbench")
        self.puppet = self.home.root / "profiles" / "puppet" / "puppet.mjs"
        self.puppet.parent.mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("puppet.mjs"), self.puppet)
        self.workspace.mkdir()
        (self.workspace / "stock.txt").write_text("forty crates of tea\n" * 10)
        self.installation = Installation(self.env)
        self.installation.install()

    def run(self, *patches):
        puppet = {"insert": [{"id": "puppet", "name": str(self.puppet)}]}
        self.dsh = Dsh(self.home.root, self.model, cwd=self.workspace, patches=[puppet, *patches])
        return self.dsh

    @property
    def process(self):
        return psutil.Process(self.dsh.sdk.client._proc.pid)

    def pythons(self):
        return [child for child in self.process.children(recursive=True) if "dsh_workbench.bridge" in child.cmdline()]

    def chat(self, name="chat"):
        """A session of three turns: tools, a long reply with reasoning, and a plain one."""
        chat = Chat(self, f"{name}-{uuid4().hex[:8]}")
        self.dsh.start(chat.id)
        chat.say("First question.", look(), [text("First answer.")])
        chat.say("Second question.", [thinking("Second thought."), text(f"Second answer. <aside>PS</aside>{LONG}")])
        chat.say("Third question.", [text("Third answer.")])
        return chat


class Chat:
    def __init__(self, bridged, session_id):
        self.bridged, self.id, self.sent = bridged, session_id, []

    @property
    def log(self):
        return self.bridged.home.find(self.id)

    @property
    def jobs(self):
        return Queue(self.log).jobs()

    @property
    def session(self):
        return read_as_sent(self.log)

    @property
    def rows(self):
        return [json.loads(line) for line in list(read_lines(self.log))[1:]]

    def is_at_rest(self):
        """DSH writes a turn's last rows a moment after it reports the turn's end."""
        kinds = [row["type"] for row in self.rows]
        return kinds.count("turn/start") == kinds.count("turn/end")

    def saying(self, words):
        return next(node for node in self.session.context if words in node.text)

    def order(self, order, value):
        self.bridged.puppet.with_name(f"{self.id}.{order}").write_text(json.dumps(value))

    def inject(self, *blocks):
        self.order("inject", [{"id": str(uuid4()), "role": "user", "source": {"kind": NOISE}, "content": blocks}])

    def use(self, chosen):
        apply_strategy(self.bridged.env, self.session, Saved("", chosen))

    def apply(self, *changes):
        return plans.apply(self.bridged.env, self.log, *changes)

    def say(self, prompt, *replies):
        requests = self.bridged.dsh.say(self.id, prompt, *replies)
        self.sent += requests
        wait_until(self.is_at_rest)
        return requests

    def preview(self, prompt):
        return next_wire_request(*read_with_jobs(self.log, print), self.bridged.env.now(), prompt, print)

    def check(self, *replies, prompt=None):
        """Runs a turn whose first request must be the preview. Returns that request as text."""
        prompt = prompt or f"Question {len(self.sent)}."
        foreseen = self.preview(prompt)
        first = self.say(prompt, *replies)[0]
        assert comparable(first) == comparable(foreseen)
        return words_in(first)

    def check_past(self):
        session = read_session(self.log)
        answers = [row["seq"] for row in self.rows if row["type"] == "assistant/message"]
        for seq, sent in zip(answers, self.sent, strict=True):
            assert comparable(past_wire_request(session, seq, print)) == comparable(sent), seq
