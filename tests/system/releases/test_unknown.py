"""What a later DSH adds is unknown, not damaged."""

import json
import pickle
import random

import pytest

from dsh_workbench.engines.actions.apply import apply_to_branch, undo_change
from dsh_workbench.engines.actions.flush import flush_queues
from dsh_workbench.engines.actions.redaction import redact_to_branch
from dsh_workbench.engines.base.files import save_record
from dsh_workbench.engines.log.branch_notes import branch_notes
from dsh_workbench.engines.log.follower import Follower
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.plans.queue import Job, Queue
from tests.engines.doctor.support import codes, doctor
from tests.support.commands import ask, run
from tests.support.logs import LogBuilder, conversation, files_under, frame, stored_lines, stored_rows, text, tool_call
from tests.support.plans import Messages, apply, drop, edit, mask, plan, refused, request, summarise

VALUES = [None, True, 7, -1.5, "句\ud83d", [], [[1, 2]], {"turn": "x", "message": 3, "stream": {}}]
NAMES = ["origin2", "trace-id", "环境", "a b", "_x", "skipped0", 'q"\\']


class Future(LogBuilder):
    """Writes new rows between the usual ones, and new members on any. `plain` writes rows that we know instead."""

    def __init__(self, session_id, seed, plain):
        super().__init__(session_id)
        self._chance, self._plain, self.names = random.Random(seed), plain, set()
        self.header |= self._members()

    def add(self, kind, data, **envelope):
        chance = self._chance
        while chance.random() < 0.15:
            name = (
                f"{chance.choice(['future', 'turn', 'request', 'compaction', 'session'])}/title-{chance.randrange(9)}"
            )
            value, flag = chance.choice(VALUES), {"ignorable": True} if chance.random() < 0.3 else {}
            self.names |= set() if self._plain else {name}
            super().add("feedback/record" if self._plain else name, value, **flag)
        return super().add(kind, data, **envelope, **self._members())

    def _members(self):
        members = {name: self._chance.choice(VALUES) for name in NAMES if self._chance.random() < 0.05}
        self.names |= set() if self._plain else set(members)
        return {} if self._plain else members


def talk(builder):
    for number in range(5):
        builder.turn(f"Question {number}. " * 30, f"Answer {number}. " * 30, thought="Hm.", outputs=["row\n" * 200])
    return builder


@pytest.mark.parametrize("seed", range(25))
def test_unknown_rows_and_members_change_nothing_else(env, seed):
    def observe(is_plain):
        home = type(env.home)(env.home.root / str(is_plain))
        builder = talk(Future("sample", seed, is_plain))
        log = builder.write(home)
        commands = [("request",), ("show",), ("stats",), ("suggest", "--budget", "60%")]
        seen = [ask(home, name, "sample", *rest) for name, *rest in commands] + [ask(home, "search", "answer 3")]
        assert ask(home, "list")[0]["unknown"] == sorted(builder.names)
        assert Follower(log).read().unknown == pickle.loads(pickle.dumps(read_session(log))).unknown

        files = files_under(home.sessions)
        assert all(not problem["is_certain"] for problem in doctor(home, "--fix")["sample"]["problems"])
        assert files_under(home.sessions) == files

        found = Messages(log)
        changes = (
            drop(*found.turn(1)),
            summarise(*found.turn(2)),
            mask(found.results[2]),
            edit(found.replies[5], "New."),
        )
        seen.append(request(apply_to_branch(env, log, plan(*changes)).session.log))
        apply(env, log, *changes)
        seen.append(request(log))
        edited = stored_rows(log)[found.replies[5].seq]
        assert edited.keys() == builder.rows[edited["seq"]].keys()
        undo_change(env, log)
        assert stored_lines(log)[: len(builder.lines())] == builder.lines()
        return [*seen, request(log)]

    assert observe(is_plain=False) == observe(is_plain=True)


def with_novelties(**header):
    builder = conversation(**header)
    builder.add("budget/change", {"cents": 3})
    builder.open_turn()
    builder.user("Said aloud.", {"type": "audio", "clip": "a1"}, kind="voice")
    reply = builder.assistant({"type": "citation", "url": "u"}, text("Heard."))
    builder.rows[reply]["data"]["message"]["source"] = {"kind": "cached-model"}
    builder.rows[reply]["trace"] = "t1"
    builder.close_turn()
    return builder.turn("Next.", "Done.").turn("Last.", "Done.")


def test_new_sources_and_blocks_are_kept_and_named(env):
    log = with_novelties(environment="e1").write(env.home)
    shown = run(env.home, "request", "sample")
    assert "kept as it is: audio, budget/change, cached-model, citation, environment, trace (+1)." in shown.stderr
    assert '"clip": "a1"' in shown.stdout and '"url": "u"' in shown.stdout
    apply(env, log, edit(Messages(log).saying("Heard."), "Noted."), edit(Messages(log).saying("aloud"), "Typed."))
    branch = apply_to_branch(env, log, plan()).session
    assert request(branch.log) == request(log)
    assert '"clip": "a1"' in json.dumps(request(log)) and '"url": "u"' in json.dumps(request(log))
    assert str(branch_notes(branch)[-1]) == "Not inherited: what we do not know (budget/change, environment, trace)."


@pytest.mark.parametrize("kind", ["im", "user-question-reply", "voice"])
def test_advice_leaves_what_may_be_a_persons_words(env, kind):
    builder = LogBuilder()
    for _ in range(6):
        builder.open_turn()
        builder.user("Go on, please. " * 60, kind=kind)
        builder.user("A reminder. " * 60, kind="todo-reminder", form="notice")
        builder.assistant(text("Yes."))
        builder.close_turn()
    log = builder.write(env.home)
    dropped = {change["drop"][0] for change in ask(env.home, "suggest", "sample", "--budget", "75%")["changes"]}
    assert dropped == {node.seq for node in Messages(log).of("todo-reminder")[:4]}


@pytest.mark.parametrize(
    ("kind", "operation"),
    [("memory/message", "append"), ("user/message", "prepend"), ("user/message", {"op": "move", "to": 3})],
)
@pytest.mark.parametrize("is_also_damaged", [False, True])
def test_only_a_change_to_the_context_that_we_cannot_follow_stops_us(env, kind, operation, is_also_damaged):
    builder = conversation()
    builder.add(kind, builder.rows[builder.seqs("user/message")[0]]["data"], surfaceOp=operation)
    if is_also_damaged:
        del builder.rows[1]["time"]
    log, files = builder.write(env.home), files_under(env.home.root)
    if not is_also_damaged:
        with refused("new-format", kind):
            read_session(log)
        assert ask(env.home, "list")[0]["state"] == "newer"
    (problem,) = doctor(env.home, "sample", "--fix")["sample"]["problems"]
    assert (problem["repair"], files_under(env.home.root)) == ("Upgrade dsh-workbench.", files)


def test_an_unknown_row_that_cites_a_change_keeps_it_from_being_undone(env):
    log = conversation().write(env.home)
    apply(env, log, drop(*Messages(log).turn(1)))
    cited = Messages(log).saying("omitted").seq
    row = {"type": "pin/add", "seq": len(stored_rows(log)), "time": 1, "data": {}, "sourceEventSeqs": [cited]}
    log.path.write_bytes(log.path.read_bytes() + frame(json.dumps(row).encode() + b"\n"))
    with refused("depends"):
        undo_change(env, log)


def test_the_doctor_changes_what_it_does_not_know_only_in_a_named_session(env):
    builder = with_novelties(environment="e1")
    del builder.rows[builder.seqs("user/message")[0]]["data"]["id"]
    log = builder.write(env.home)
    assert codes(doctor(env.home, "--fix")["sample"]) == ["missing-id", "unknown-event", "unknown-member"]
    changed = [old for old, new in zip(builder.lines(), stored_lines(log), strict=False) if old != new]
    assert len(changed) == 1

    said = run(env.home, "doctor", "--fix", status=1).stdout
    assert "It may refuse" in said and "doctor sample --fix" in said and "With problems remaining: 0." in said
    assert doctor(env.home, "sample", "--fix")["sample"]["result"] == "sample"
    assert {found.part for found in read_session(log).unknown} == {"ignorable-row", "source", "block"}


def test_the_doctor_never_flags_a_row_that_the_users_dsh_knows(env):
    builder = conversation()
    builder.add("budget/change", {})
    builder.write(env.home)
    files = files_under(env.home.sessions)
    save_record(env.home.shared.past_reports / "0.3.0.json", {"eventTypes": ["turn/start"]})
    assert codes(doctor(env.home, "--fix")["sample"]) == ["unknown-event"]  # that DSH may have been upgraded since
    save_record(env.home.shared.past_reports / "0.5.0.json", {"eventTypes": ["budget/change"]})
    assert codes(doctor(env.home, "sample", "--fix")["sample"]) == []
    assert files_under(env.home.sessions) == files


def with_state(**options):
    builder = conversation(**options)
    builder.add("environment/change", {"id": "first"})
    builder.add("environment/change", {"id": "second", "more": [1]}, ignorable=True)
    builder.add("working-directory/change", {"cwd": "/ignored"})
    builder.add("workspace-root/change", {"cwd": "/trees/fix"})
    builder.add("subagent/model-selection-policy", {"allowedModels": [{"provider": "p", "model": "m"}]})
    builder.add("subagent/catalog", {})
    builder.add("plugin:notes/pin", {}, ignorable=True)
    return builder


@pytest.mark.parametrize("how", ["branch", "redact", "rescue"])
def test_every_kind_of_branch_carries_the_boundary_and_the_environment(env, how):
    builder = with_state()
    if how == "rescue":
        builder.assistant(text("Outside any step."), tool_call("lost"))
    log = builder.write(env.home)
    branch = {
        "branch": lambda: apply_to_branch(env, log, plan()).session,
        "redact": lambda: redact_to_branch(env, log, "cache")[0],
        "rescue": lambda: read_session(env.home.find(doctor(env.home, "--fix")["sample"]["result"])),
    }[how]()
    rows = {row["type"]: (row["data"], row.get("ignorable")) for row in stored_rows(branch.log)}
    assert rows["environment/change"] == ({"id": "second", "more": [1]}, True)
    assert rows["workspace-root/change"] == ({"cwd": "/trees/fix"}, None)
    assert ("subagent/model-selection-policy" in rows, branch.cwd) == (True, "/trees/fix")
    assert str(branch_notes(branch)[-1]) == "Not inherited: subagents; what we do not know (plugin:notes/pin)."


def test_redaction_never_moves_the_boundary(env):
    with refused("cannot-redact"):
        redact_to_branch(env, with_state().write(env.home), "trees/fix")


def test_a_later_row_may_have_no_data(env):
    builder = conversation()
    del builder.rows[builder.add("idle/mark", {})]["data"]
    log, files = builder.write(env.home), files_under(env.home.sessions)
    assert codes(doctor(env.home, "--fix")["sample"]) == ["unknown-event"]
    assert (len(read_session(log).context), files_under(env.home.sessions)) == (10, files)


def test_a_job_waits_for_a_workbench_that_can_read_its_session(env):
    builder = conversation()
    log = builder.write(env.home)
    Queue(log).put(job := Job(1, plan(drop(*Messages(log).turn(1)))))
    builder.add("memory/message", {}, surfaceOp="append")
    builder.write(env.home)
    assert [flushed.refusal.code for flushed in flush_queues(env)] == ["new-format"]
    assert Queue(log).waiting() == [job]


@pytest.mark.parametrize("before", range(52, 72))
def test_cutting_a_redacted_title_leaves_no_piece_of_the_text(env, before):
    builder = conversation()
    builder.add(
        "session/title", {"title": "t" * before + "QZXJKVWY-secret", "messageSeqs": [], "source": {"kind": "user"}}
    )
    title = redact_to_branch(env, builder.write(env.home), "QZXJKVWY-secret")[0].title
    assert ("Q" in title, title.endswith(" (redacted)"), len(title.encode()) <= 80) == (False, True, True)


@pytest.mark.parametrize("is_cleared", [False, True])
def test_a_branch_has_the_todo_list_as_its_parent_has(env, is_cleared):
    builder, todos = conversation(), {"todos": [{"content": "Ship", "status": "pending"}]}
    builder.open_turn()
    builder.user("Plan it.")
    builder.add("todo/write", todos)
    builder.close_turn()
    if is_cleared:
        builder.turn("Something else.", "Fine.")
    branch = apply_to_branch(env, builder.write(env.home), plan()).session
    assert (branch.config.modes["todo/write"], branch.is_todo_list_cleared) == (todos, is_cleared)
