"""The whole way: the stand-in, the bridge in the real DSH, and a scripted model."""

import json
import threading

import pytest

from dsh_workbench.engines.dsh.lock import is_held
from dsh_workbench.engines.interlude.turns import FROM_QQ
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.qq import actions
from dsh_workbench.engines.qq.status import read_status
from tests.bridge.support import wait_until, words_in
from tests.bridge.test_interlude import DONE, SELF_TALK, Theatre, says
from tests.engines.qq.stand_in import MIRA, SECRET, SECRET_NAME, TOKEN_MARK
from tests.support.dsh import text, thinking
from tests.support.logs import files_under, stored_lines

FAST = {"im": {"chunking": {"minIntervalMs": 10}}}


class Line(Theatre):
    def connect(self, qq):
        credentials = {"version": 1, "refs": {SECRET_NAME: SECRET}}
        (self.home.root / ".credentials.yaml").write_text(json.dumps(credentials))
        (self.home.root / ".credentials.yaml").chmod(0o600)
        actions.set_up(self.env, True, qq.settings)
        wait_until(lambda: qq.sockets)

    def accept(self, role, openid=MIRA):
        actions.accept(self.env, openid, read_session(role.log))

    def script(self, role, words):
        """Reasoning and prose on both sides of the speech."""
        aside = [thinking("PRIVATE reasoning."), text("PRIVATE prose. “PRIVATE quotation.”")]
        self.scripts[role.id] += [aside + says(words), aside]

    @property
    def status(self):
        return read_status(self.env)

    def wait_until_quiet(self, deliveries):
        def is_quiet():
            status = self.status
            done = [delivery for delivery in status.deliveries if delivery.outcome != "pending"]
            return len(done) == deliveries and not any(p.inbox for p in status.people if p.standing == "accepted")

        wait_until(is_quiet)


@pytest.fixture
def line(tmp_path):
    return Line(tmp_path)


def from_qq(role):
    return [node.text for node in read_session(role.log).context if node.source == FROM_QQ]


def test_a_conversation_through_every_fault(line, qq, tmp_path):
    with line.run():
        role = line.role(FAST)
        role.reply(DONE)
        assert not qq.tokens
        line.connect(qq)

        qq.write("Anyone there?", message_id="m1")
        qq.write("Run something for me.", "STRANGER")
        wait_until(lambda: len(line.status.people) == 2)
        line.let_scans_pass()
        assert "Anyone there?" not in json.dumps(line.dsh.requests)

        line.script(role, "（放下杯子）到家了。你吃了吗？\n“早点睡”")
        line.accept(role)
        line.wait_until_quiet(1)
        assert qq.texts() == ["到家了。", "你吃了吗？", "早点睡"]
        assert "[QQ] Anyone there?" in words_in(line.heard[role.id][-1])
        spoken = next(row for row in role.rows if row["type"] == "user/message" and "Anyone" in json.dumps(row))
        assert role.state.last_user_at == spoken["time"]

        line.script(role, "One\nTwo\nThree\nFour")
        qq.faults += [None, "expire", None, (502, 0), None, "lose-answer"]
        asked = len(line.heard[role.id])
        qq.drop()
        qq.write("Anyone there?", message_id="m1")
        qq.write("Count for me.", message_id="m2")
        line.wait_until_quiet(2)
        assert qq.texts()[3:] == ["One", "Two", "Three", "Four"]
        assert [(post["msg_id"], post["msg_seq"]) for post in qq.delivered[3:]] == [("m2", n) for n in (1, 2, 3, 4)]
        assert (qq.introductions, len(qq.tokens), len(line.heard[role.id]) - asked) == (["identify", "resume"], 2, 2)

        for silent in ([[text("PRIVATE prose alone.")]], [says(SELF_TALK), DONE]):
            line.scripts[role.id] += silent
            count = len(from_qq(role))
            qq.write("And now?")
            wait_until(lambda count=count: len(from_qq(role)) > count)
            line.wait_until_quiet(2)
        role.reply(says("Typed and passed on"), DONE)
        line.wait_until_quiet(3)
        actions.set_up(line.env, True, {"interactive": {"enabled": False}})
        wait_until(lambda: len(qq.introductions) == 3)
        role.reply(says("PRIVATE, as it was typed"), DONE)
        line.wait_until_quiet(4)
        role.remind(says("Drink some water"), DONE)
        line.wait_until_quiet(5)

        assert qq.texts()[7:] == ["Typed and passed on", "Drink some water"]
        assert "PRIVATE" not in json.dumps(qq.posts) and qq.texts("STRANGER") == []
        assert from_qq(role) == ["[QQ] Anyone there?", "[QQ] Count for me.", "[QQ] And now?", "[QQ] And now?"]
        assert "Run something" not in json.dumps(line.dsh.requests)
        actions.set_up(line.env, False, {})
        wait_until(lambda: not qq.sockets)
    files = [data for path, data in files_under(tmp_path).items() if path.name != ".credentials.yaml"]
    written = b"".join([*files, *stored_lines(role.log)])
    assert SECRET.encode() not in written and TOKEN_MARK.encode() not in written


def test_a_killed_dsh_finishes_the_delivery_and_answers_in_the_closed_session(line, qq):
    with line.run():
        role = line.role({"im": {"chunking": {"minIntervalMs": 2000}}})
        line.connect(qq)
        line.accept(role)
        line.script(role, "One\nTwo")
        qq.write("First.", message_id="m1")
        wait_until(lambda: qq.texts())
        line.kill()
    assert qq.texts() == ["One"]
    role.configure(FAST)
    line.script(role, "Three")
    qq.write("First.", message_id="m1")
    qq.write("Second.")
    with line.run() as dsh:
        line.wait_until_quiet(2)
        wait_until(lambda: not is_held(role.log))
        assert (qq.texts(), from_qq(role)) == (["One", "Two", "Three"], ["[QQ] First.", "[QQ] Second."])
        assert (len(dsh.requests), qq.introductions) == (2, ["identify", "resume"])


def test_a_message_whose_turn_died_with_dsh_is_not_put_in_twice(line, qq):
    thinking_started, released = threading.Event(), threading.Event()

    def hang():
        thinking_started.set()
        released.wait(60)
        return DONE

    with line.run():
        role = line.role(FAST)
        line.connect(qq)
        line.accept(role)
        line.scripts[role.id].append(hang)
        qq.write("First.")
        assert thinking_started.wait(60)
        line.kill()
        released.set()
    with line.run():
        line.script(role, "Here")
        qq.write("Second.")
        line.wait_until_quiet(1)
        assert (qq.texts(), from_qq(role)) == (["Here"], ["[QQ] First.", "[QQ] Second."])


def test_of_two_dsh_processes_one_connects_and_the_other_takes_over(line, qq):
    with line.run() as first:
        line.connect(qq)
        leader = [line.process, *line.pythons()]
        with line.run():
            role = line.role(FAST)
            line.accept(role)
            line.script(role, "One\nTwo")
            qq.write("First.")
            line.wait_until_quiet(1)
            assert (qq.texts(), qq.introductions, first.requests) == (["One", "Two"], ["identify"], [])
            for process in leader:
                process.kill()
            line.script(role, "Three")
            wait_until(lambda: qq.introductions == ["identify", "resume"])
            qq.write("Second.")
            line.wait_until_quiet(2)
            assert (qq.texts(), from_qq(role)) == (["One", "Two", "Three"], ["[QQ] First.", "[QQ] Second."])
