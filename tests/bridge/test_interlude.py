"""A character in the real DSH: its texts, its tools, its wake-ups and what it says."""

import json
import re
import threading
from collections import defaultdict, deque
from uuid import uuid4

import pytest

from dsh_workbench.bridge.characters import Characters
from dsh_workbench.engines.assembly.sources import BLOCK_KIND, RULES_KIND
from dsh_workbench.engines.base.files import save_record
from dsh_workbench.engines.dsh.lock import is_held
from dsh_workbench.engines.interlude import memory, store, todos, tools
from dsh_workbench.engines.interlude.clock import MINUTE
from dsh_workbench.engines.interlude.dsh_hds_interlude import merged
from dsh_workbench.engines.interlude.outbox import load_outbox
from dsh_workbench.engines.interlude.turns import WAKE_UP
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.strategy.format import Rule
from tests.bridge.support import HISTORY, INPUT, SYSTEM, BridgedHome, Chat, off, strategy, wait_until, words_in
from tests.support import dsh
from tests.support.dsh import FLASH, PRO, Dsh, TurnFailed, call, text
from tests.support.trials import comparable

PROFILE = "Keeps the lighthouse."
SETTINGS = {
    "story": {"character": {"name": "Keeper", "profile": PROFILE}},
    "runtime": {"restWindows": [], "autoAdvanceEnabled": False},
}
LOOSE = {"im": {"sayFallback": "loose"}}
REASONING = "It has been a while, and a short line would suit."
QUOTING = f"{REASONING}\n“Have some water.”"
SELF_TALK = "The user has not answered, so there is no need to send anything."
DELEGATING = ("subagent", "subagent_fork")
DONE = [text("Done.")]


def says(words):
    return [call("interlude_say", text=words)]


def interlude_tools(request):
    return {tool["name"] for tool in request["tools"] if tool["name"].startswith("interlude_")}


def results(request):
    entry = next(entry for entry in reversed(request["messages"]) if "tool_result" in json.dumps(entry))
    return [block for block in entry["content"] if block["type"] == "tool_result"]


def is_delegated(request):
    blocks = [block for entry in request["messages"] if entry["role"] == "user" for block in entry["content"]]
    return any(block.get("text", "").startswith("Count as ") for block in blocks)


class Rejected(Exception):
    """Makes the model answer 400."""


class Theatre(BridgedHome):
    """Its bridge scans often, and its model keeps a script for each session, as wake-ups come unasked."""

    def __init__(self, folder, model=FLASH):
        super().__init__(folder, model)
        self.scripts, self.heard = defaultdict(deque), defaultdict(list)
        module = self.home.bridge_module
        source, count = re.subn(r"const SCAN_MS = .*", "const SCAN_MS = 150", module.read_text())
        assert count == 1
        module.write_text(source)

    def run(self, *patches):
        running = super().run(*patches)
        running._answer = self._answer
        return running

    def _answer(self, request):
        name = next(iter(re.findall(r"role-[0-9a-f]{8}", words_in(request))), None)
        self.heard[name].append(request)
        reply = self.scripts[name].popleft() if self.scripts[name] else DONE
        return reply() if callable(reply) else reply

    def plain(self):
        role = Role(self, f"role-{uuid4().hex[:8]}")
        self.dsh.start(role.id)
        role.say(f"Hello, {role.id}.")
        return role

    def role(self, *settings):
        role = self.plain()
        store.start_character(self.env, read_session(role.log))
        role.configure(*settings)
        return role

    def let_scans_pass(self):
        """Two wake-ups in a row show that a whole scan has run since the call."""
        witness = self.role()
        for _ in range(2):
            witness.remind(DONE)
            witness.wait_for("delivered")
        witness.set_wake_ups(False)

    def kill(self):
        for process in [self.process, *self.pythons()]:
            process.kill()


class Role(Chat):
    @property
    def state(self):
        return store.load_state(self.bridged.home, self.id)

    @property
    def entries(self):
        outbox = load_outbox(self.bridged.home, self.id)
        return [(letter.cause, letter.chunks, letter.withheld) for letter in outbox.entries]

    @property
    def wake_ups(self):
        return sum(row["type"] == "user/message" and row["data"]["source"]["kind"] == WAKE_UP for row in self.rows)

    def configure(self, *settings):
        save_record(
            self.bridged.home.shared.session(self.id).interlude_settings, store.OwnSettings(merged(SETTINGS, *settings))
        )

    def changing(self):
        return store.changing(self.bridged.env, read_session(self.log))

    def set_wake_ups(self, on=True):
        store.set_wake_ups(read_session(self.log), on)

    def remind(self, *replies, wake_ups=True):
        self.bridged.scripts[self.id].extend(replies)
        now = self.bridged.env.now()
        with self.changing() as character:
            todos.add_todo(character.state, now, "Drink water", now - 2 * MINUTE, "reminder")
        self.set_wake_ups(wake_ups)

    def advance(self, *replies, settings=None):
        """Makes an advance due, and waits for its outcome."""
        self.bridged.scripts[self.id].extend(replies)
        self.configure({"runtime": {"autoAdvanceEnabled": True}}, settings)
        with self.changing() as character:
            character.state.last_assistant_at = self.bridged.env.now() - 60 * MINUTE
        self.set_wake_ups()
        wait_until(lambda: "sentCount" in (self.state.last_advance_delivery or {}))
        self.wait_until_settled()
        return self.state.last_advance_delivery

    def wait_for(self, status):
        wait_until(lambda: self.state.intents[-1].status == status)
        self.wait_until_settled()

    def wait_until_settled(self):
        def is_settled():
            last = read_session(self.log).timeline.turn_ends[-1]
            return (load_outbox(self.bridged.home, self.id).finished_seq or 0) > last.seq

        wait_until(is_settled)

    def reply(self, *replies):
        requests = self.say(f"Question {len(self.sent)}.", *replies)
        self.wait_until_settled()
        return requests

    def check(self):
        """The block tells the time, so a turn across the change of a minute is run again.

        Not for the turn in which the tools come or go: DSH then adds a note that no preview foresees.
        """
        minute, prompt = self.bridged.env.now() // MINUTE, f"Question {len(self.sent)}."
        foreseen, sent = self.preview(prompt), self.say(prompt)[0]
        if self.bridged.env.now() // MINUTE != minute:
            return self.check()
        assert comparable(sent) == comparable(foreseen)
        return words_in(sent)

    @property
    def rules(self):
        return json.dumps(store.load_character(self.session).prompts.rules(), ensure_ascii=False)[1:-1]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    theatre = Theatre(tmp_path_factory.mktemp("theatre"))
    with theatre.run():
        yield theatre


@pytest.fixture
def live(running):
    yield running
    for flag in running.home.shared.wake_up_flags.glob("*"):
        flag.unlink()


@pytest.fixture
def theatre(tmp_path):
    return Theatre(tmp_path)


def records_a_fact_and_a_reminder(role):
    fact = call("interlude_memory", action="add", content="The exam is on Friday")
    first, second = role.reply([fact, call("interlude_plan", summary="Water", afterMinutes=5, kind="reminder")], DONE)
    assert interlude_tools(first) == set(tools.TOOLS)
    assert [result.get("is_error", False) for result in results(second)] == [False, False]
    assert [(intent.summary, intent.status) for intent in role.state.intents] == [("Water", "pending")]
    sent = role.check()
    assert "f1: The exam is on Friday" in sent
    assert (sent.count(PROFILE), sent.count(role.rules)) == (1, 1)


def test_the_next_request_holds_the_fact_and_equals_the_preview(live):
    records_a_fact_and_a_reminder(live.role())


def test_so_it_does_on_the_other_model(tmp_path):
    theatre = Theatre(tmp_path, PRO)
    with theatre.run():
        records_a_fact_and_a_reminder(theatre.role())


def test_each_tool_takes_effect(live):
    role = live.role()
    block = {"id": "lamp", "start": "09:00", "end": "10:00", "label": "Lamp", "kind": "routine"}
    regime = {"id": "usual", "label": "Usual", "from": "2020-01-01", "weekly": {"monday": [block]}}
    calls = [
        call("interlude_plan", summary="Ask about the exam", afterMinutes=30),
        call("interlude_alter", shift=3, note="Uneasy"),
        call("interlude_memory", action="add", content="Likes tea"),
        call("interlude_agency", activityLoad="occupied", privacy="shared", deviceAccess="limited"),
        call("interlude_preplan", outcome="replace", reason="A new week", regimes=[regime]),
        *says("Good luck! Tell me how it goes."),
    ]
    assert "Likes tea" in json.dumps(results(role.reply(calls, [call("interlude_state")], DONE)[-1]))
    state = role.state
    assert (state.intents[0].kind, state.alter.alter_value, state.agency_window.privacy) == ("followup", 3, "shared")
    assert state.preplan.regimes[0].weekly["monday"][0].label == "Lamp"
    assert role.entries == [("reply", ["Good luck!", "Tell me how it goes."], None)]


def test_bad_arguments_give_the_model_an_error_and_leave_the_state_alone(live):
    role = live.role()
    role.reply()
    bad = [
        call("interlude_plan", summary=" ", afterMinutes=5),
        call("interlude_plan", summary="Water", afterMinutes="soon"),
        call("interlude_plan", cls=1, self=2),
        call("interlude_alter", shift="up"),
        call("interlude_memory", action="add"),
        call("interlude_memory", action="close", id="f9"),
        call(
            "interlude_agency", activityLoad="free", privacy="private", deviceAccess="limited", nextOpportunityAt="?!"
        ),
        call("interlude_agency", activityLoad="asleep"),
        call("interlude_preplan", outcome="replace", reason="New", regimes="daily"),
        *says(""),
    ]
    path, pythons, during = live.home.interlude_file(role.id), live.pythons(), []
    before = path.read_bytes()
    live.scripts[role.id].extend([bad, lambda: during.append(path.read_bytes()) or DONE])
    assert [result.get("is_error") for result in results(role.reply()[-1])] == [True] * len(bad)
    assert (during, role.entries, live.pythons()) == ([before], [], pythons)


def test_a_reminder_wakes_a_live_session_once_and_only_when_switched_on(live):
    role = live.role()
    role.remind(says("Drink up!"), wake_ups=False)
    live.let_scans_pass()
    assert (len(live.heard[role.id]), role.state.intents[0].status) == (1, "pending")
    role.set_wake_ups()
    role.wait_for("delivered")
    live.let_scans_pass()
    assert (role.wake_ups, role.entries, role.state.reached_out) == (1, [("to-do", ["Drink up!"], None)], 1)
    assert "Drink water" in words_in(live.heard[role.id][1])
    role.check()


@pytest.mark.parametrize(
    ("reply", "settings", "entries"),
    [
        ([text(REASONING)], {}, []),
        ([text(QUOTING)], {}, []),
        (says(SELF_TALK), {}, [([], "self-talk")]),
        ([text(REASONING)], LOOSE, []),
        ([text(QUOTING)], LOOSE, [(["Have some water."], None)]),
        ([text(QUOTING), *says("Hello again.")], LOOSE, [(["Hello again."], None)]),
    ],
    ids=["prose", "quoted", "self-talk", "loose prose", "loose quoted", "loose with the tool"],
)
def test_what_reaches_the_outbox_on_every_path(live, reply, settings, entries):
    role = live.role(settings)
    role.reply(reply)
    role.remind(reply)
    role.wait_for("delivered")
    role.advance(reply, settings=settings)
    causes = ["reply"] * (reply[-1]["type"] == "tool_use") + ["to-do", "advance"]  # a reply is never loose
    assert role.entries == [(cause, *letter) for cause in causes for letter in entries]
    assert role.wake_ups == 2


def test_an_advance_speaks_or_is_story_only(live):
    speaking, silent = live.role(), live.role()
    spoken = speaking.advance(says("The fog lifted."))
    unspoken = silent.advance(says("The fog lifted."), settings={"im": {"autoMessage": False}})
    live.let_scans_pass()
    assert (spoken["mode"], speaking.entries) == ("speak", [("advance", ["The fog lifted."], None)])
    assert (unspoken["reason"], silent.entries) == ("auto-message-disabled", [("advance", [], "story-only")])
    outcomes = [(role.wake_ups, role.state.reached_out, role.state.advance_mode) for role in (speaking, silent)]
    assert outcomes == [(1, 1, None), (1, 0, None)]


PROMISE = "I'll message you in 20 minutes."


@pytest.mark.parametrize(
    ("replies", "kinds"),
    [
        ([[text(PROMISE)]], ["promise"]),
        ([says(PROMISE)], ["promise"]),
        ([says("Back soon."), [text(PROMISE)]], ["promise"]),
        ([[*says(PROMISE), call("interlude_plan", summary="Write", afterMinutes=20)]], ["followup"]),
    ],
    ids=["prose", "said", "prose after speech", "planned"],
)
def test_a_promise_becomes_one_to_do(live, replies, kinds):
    role = live.role()
    role.reply(*replies)
    assert [intent.kind for intent in role.state.intents] == kinds


def test_a_failing_model_causes_no_storm_of_wake_ups(live, monkeypatch):
    def reject():
        raise Rejected

    def post(handler, answer=dsh._MessagesApi.do_POST):
        try:
            answer(handler)
        except Rejected:
            handler.send_error(400)

    monkeypatch.setattr(dsh._MessagesApi, "do_POST", post)
    patient, eager, advancing = live.role(), live.role({"proactive": {"checkIntervalMinutes": 0}}), live.role()
    for role in (patient, eager):
        role.remind(*[reject] * 9)
    advancing.advance(*[reject] * 9)
    eager.wait_for("failed")
    live.let_scans_pass()
    assert [role.wake_ups for role in (patient, eager, advancing)] == [1, todos.ATTEMPTS, 1]
    assert (patient.state.intents[0].status, patient.state.intents[0].failure) == ("pending", "turn-error")


def test_other_sessions_get_no_tools_and_never_wait_for_python(live):
    role = live.role()
    role.reply([call(tool, description="Count", prompt=f"Count as {tool}.") for tool in DELEGATING], DONE)

    def delegated():
        return [request for request in live.dsh.requests if is_delegated(request)]

    wait_until(lambda: len(delegated()) >= len(DELEGATING))
    assert [(interlude_tools(sent), PROFILE in words_in(sent)) for sent in delegated()] == [(set(), False)] * 2
    role.set_wake_ups()
    (python,) = live.pythons()
    python.suspend()
    try:
        plain = live.plain()
        # The character may send a request of its own meanwhile, on hearing from a subagent.
        assert interlude_tools(next(sent for sent in plain.sent if plain.id in words_in(sent))) == set()
        assert live.pythons() == [python]
    finally:
        python.resume()


def test_edits_made_while_dsh_runs_are_seen_at_the_next_request(live):
    role = live.role()
    assert PROFILE in words_in(role.reply()[0])
    with role.changing() as character:
        memory.add_fact(character.state, live.env.now(), "Afraid of gulls", "general", 0.5)
    role.configure({"story": {"character": {"profile": "Sails the ferry."}}})
    sent = role.check()
    assert [words in sent for words in ("Afraid of gulls", "Sails the ferry.", PROFILE)] == [True, True, False]
    role.configure({"enabled": False})
    assert "Sails the ferry." not in words_in(role.say("And now?")[0])
    assert interlude_tools(role.sent[-1]) == set()


def test_the_interlude_rules_can_be_moved_and_switched_off(live):
    role = live.role({"alwaysReportTime": True})
    role.reply()
    moved = Rule.validated(id="moved", kind=RULES_KIND, role="user", depth=0)
    role.use(strategy(SYSTEM, HISTORY, INPUT, moved))
    sent = role.check()
    assert sent.index(PROFILE) < sent.rindex("Question") < sent.index(role.rules)
    role.use(strategy(SYSTEM, HISTORY, INPUT, off(RULES_KIND), off(BLOCK_KIND)))
    sent = role.check()
    assert [words in sent for words in (PROFILE, role.rules, "<interlude>")] == [True, False, False]


def test_canon_that_the_original_logged_is_not_sent_twice(live):
    role = live.plain()
    source = {
        "kind": "hds-interlude",
        "form": "snapshot",
        "sections": [{"name": "hds-interlude:canon", "text": PROFILE}],
    }
    role.order("inject", [{"id": str(uuid4()), "role": "user", "source": source, "content": [text(PROFILE)]}])
    assert PROFILE in words_in(role.say("Who are you?")[0])
    store.start_character(live.env, read_session(role.log))
    role.configure()
    assert words_in(role.reply()[0]).count(PROFILE) == role.check().count(PROFILE) == 1


def test_an_unreadable_state_fails_the_turn_and_loses_nothing(live):
    role = live.role()
    role.reply()
    path = live.home.interlude_file(role.id)
    sound, heard = path.read_bytes(), len(live.heard[role.id])
    path.write_bytes(sound[:20])
    with pytest.raises(TurnFailed, match=r"nothing was sent.*cannot be read.*left alone"):
        role.say("Are you there?")
    assert (path.read_bytes(), len(live.heard[role.id])) == (sound[:20], heard)
    path.write_bytes(sound)
    assert "Are you there?" in words_in(role.reply()[0])


def test_a_scan_with_nothing_due_takes_no_lock_and_writes_nothing(live, monkeypatch):
    role = live.role()
    role.reply([call("interlude_plan", summary="Water", afterMinutes=60)], DONE)
    role.set_wake_ups()
    stamp = store.change_stamp(live.home, role.id)
    live.let_scans_pass()
    monkeypatch.setattr(store, "locked", lambda *_: pytest.fail("The scan took the lock."))
    assert Characters(live.env).wake_up(read_session(role.log), [role.id]) is None
    assert store.change_stamp(live.home, role.id) == stamp


def test_nothing_of_ours_runs_while_the_original_is_installed(live):
    role = live.role()
    role.reply()
    role.remind(wake_ups=False)
    manifest = live.puppet.with_name("package.json")
    manifest.write_text(json.dumps({"dependencies": {"dsh-hds-interlude": "1.0.0"}}))
    try:
        stamp = store.change_stamp(live.home, role.id)
        assert PROFILE not in words_in(role.say("And now?")[0])
        assert interlude_tools(role.sent[-1]) == set()
        assert store.change_stamp(live.home, role.id) == stamp
        role.set_wake_ups()
        assert Characters(live.env).wake_up(read_session(role.log), [role.id]) is None
    finally:
        role.set_wake_ups(False)
        manifest.unlink()


def test_closed_sessions_wake_once_with_two_dsh_running_and_then_resume_on_stock_dsh(theatre):
    with theatre.run():
        roles, asleep = [theatre.role() for _ in range(3)], theatre.role({"proactive": {"wakeIdleSessions": False}})
        for role in roles:
            role.reply([call("interlude_plan", summary="Water", afterMinutes=5, kind="reminder")], DONE)
            role.set_wake_ups()
    asleep.remind()
    with theatre.run(), theatre.run():
        theatre.let_scans_pass()
        for role in roles:
            theatre.scripts[role.id].append(says("Drink up!"))
            with role.changing() as character:
                character.state.intents[0].due_at -= 7 * MINUTE
        for role in roles:
            role.wait_for("delivered")
            wait_until(lambda role=role: not is_held(role.log))
        theatre.let_scans_pass()
    assert [(role.wake_ups, role.entries) for role in roles] == [(1, [("to-do", ["Drink up!"], None)])] * 3
    assert asleep.wake_ups == 0
    theatre.installation.remove()
    with Dsh(theatre.home.root, cwd=theatre.workspace) as stock:
        assert "Drink up!" in json.dumps(stock.next_request(roles[0].id))


def test_python_killed_in_a_wake_up_changes_nothing(live):
    def kill_python():
        for python in live.pythons():
            python.kill()
        return says("Drink up!")

    role = live.role()
    role.remind(kill_python)
    role.wait_for("delivered")
    live.let_scans_pass()
    assert (role.wake_ups, role.entries) == (1, [("to-do", ["Drink up!"], None)])


def test_dsh_killed_in_a_wake_up_speaks_once_after_the_restart(theatre):
    arrived, may_end, killed = threading.Semaphore(0), threading.Event(), threading.Event()

    def held_until(event):
        return lambda: arrived.release() or (event.wait(60) and DONE)

    with theatre.run():
        roles = unspoken, spoken, unsettled = [theatre.role({"proactive": {"checkIntervalMinutes": 0}}) for _ in "123"]
        unspoken.remind(held_until(killed), says("Drink up!"))
        spoken.remind(says("Drink up!"), held_until(killed), says("Drink up, again!"))
        unsettled.remind(says("Drink up!"), held_until(may_end), says("Drink up, again!"))
        assert all(arrived.acquire(timeout=60) for _ in roles)
        theatre.pythons()[0].suspend()
        may_end.set()
        wait_until(unsettled.is_at_rest)
        theatre.kill()
        killed.set()
    for role in roles:
        with role.changing() as character:
            assert character.state.intents[0].status == "delivering"
            character.state.intents[0].delivering_at -= 10 * MINUTE
    with theatre.run():
        for role in roles:
            role.wait_for("delivered")
        theatre.let_scans_pass()
        assert [role.entries for role in roles] == [[("to-do", ["Drink up!"], None)]] * 3
        assert [role.wake_ups for role in roles] == [2, 1, 1]
        spoken.reply(says("Still here."), DONE)
        assert spoken.entries[1:] == [("reply", ["Still here."], None)]
