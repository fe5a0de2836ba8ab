"""After every kind of write and undo, the real DSH resumes twice in a row and sends what `request` printed."""

import json
import random
from functools import partial

import pytest

from dsh_workbench.engines.actions.apply import apply_to_branch, undo_change
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.log.backups import Backups
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.restore import restore
from dsh_workbench.engines.messages import editing
from tests.engines.plans.random_plans import random_operations
from tests.support.dsh import CHECKPOINT_TEXT, FLASH, PRO, SIGNATURE, Dsh, call, uncompressed
from tests.support.logs import conversation, frame, stored_rows
from tests.support.plans import Messages, apply, drop, edit, mask, plan, refused, request, summarise
from tests.support.recordings import ODD_TEXT, Recordings
from tests.support.trials import dialogue, run_stories

NEW = "Words of our own."
STORIES = {}


def story(function):
    STORIES[function.__name__] = function
    return function


def says(sent, words):
    return json.dumps(words)[1:-1] in json.dumps(sent)


def append_row(log, kind, data, **envelope):
    row = {"type": kind, "seq": len(stored_rows(log)), "time": 1, "data": data, **envelope}
    with log.path.open("ab") as file:
        file.write(frame(json.dumps(row).encode() + b"\n"))


def branch(recordings, log, *changes):
    return apply_to_branch(recordings.env, log, plan(*changes)).session.log


def everything(m):
    return [
        drop(m.replies[0], m.results[1]),
        summarise(m.prompts[1], m.results[2]),
        edit(m.prompts[0], NEW),
        edit(m.saying("改好了"), NEW),
    ]


# Name: the recording, the operations, text that must then be sent, and text that must not.
CHANGES = {
    "drop": ("coding", lambda m: [drop(*m.turn(2))], "omitted", "改好了"),
    "drop_first_turn": ("coding", lambda m: [drop(*m.turn(1))], "omitted", "swordfish"),
    "summarise": ("coding", lambda m: [summarise(*m.turn(2), NEW)], NEW, "改好了"),
    "summarise_all": ("coding", lambda m: [summarise(m.all[1], m.all[-2], NEW)], NEW, "swordfish"),
    "mask": ("coding", lambda m: [mask(m.results[0]), mask(m.results[1])], "Output omitted", "reorder_level"),
    "edit_prompt": ("coding", lambda m: [edit(m.prompts[0], ODD_TEXT + NEW)], ODD_TEXT + NEW, "swordfish"),
    "edit_time": ("coding", lambda m: [edit(m.of("time-context")[0], NEW)], NEW, "turn 1, step 1"),
    "edit_instructions": ("coding", lambda m: [edit(m.of("agent-instructions")[0], NEW)], NEW, "whole cents"),
    "edit_skill_list": ("coding", lambda m: [edit(m.of("skill-catalog")[0], NEW)], NEW, "Sorts the shelves"),
    "edit_output": ("coding", lambda m: [edit(m.results[0], NEW)], NEW, "reorder_level"),
    "edit_reply": ("coding", lambda m: [edit(m.replies[0], NEW)], NEW, "Reading both"),
    "edit_last_reply": ("coding", lambda m: [edit(m.replies[-1], NEW)], NEW, "twice too much"),
    "edit_reasoning": ("coding", lambda m: [edit(m.saying("改好了"), NEW, 0)], NEW, "A small change"),
    "give_reasoning_a_reply": ("coding", lambda m: [edit(m.saying("comes to mind"), NEW)], NEW, None),
    "give_calls_a_reply": ("coding", lambda m: [edit(m.replies[2], NEW)], NEW, None),
    "everything": ("coding", everything, NEW, "reorder_level"),
    "edit_checkpoint": ("compacted", lambda m: [edit(m.all[1], NEW, 1)], NEW, CHECKPOINT_TEXT),
    "summarise_checkpoint": ("compacted", lambda m: [summarise(m.all[1], m.results[-1], NEW)], NEW, CHECKPOINT_TEXT),
    "mask_pruned_output": ("compacted", lambda m: [mask(m.results[-1])], "Output omitted", "shelf-1,"),
    "edit_goal_round": ("goal", lambda m: [edit(m.of("goal")[0], NEW)], NEW, None),
    "drop_goal_round": ("goal", lambda m: [drop(m.of("goal")[0])], "omitted", None),
}


def change_then_undo(recording, changes, present, absent, recordings):
    log = recordings.copy(recording)
    before = dialogue(request(log)["messages"])
    assert not says(before, present)
    assert absent is None or says(before, absent)
    apply(recordings.env, log, *changes(Messages(log)))
    sent = yield log
    assert says(sent["messages"], present)
    assert absent is None or not says(sent["messages"], absent)
    assert not any(says(sent["added"], words) for words in absent_if_edited(log, absent)), "the edit did not stick"
    undo_change(recordings.env, log)
    sent = yield log
    assert dialogue(sent["messages"])[: len(before)] == before


def absent_if_edited(log, absent):
    (*_, change) = read_session(log).history.plans
    return [absent] if absent and set(change.effects) == {"edit"} else []


def undo_at_once(recording, changes, recordings):
    log = recordings.copy(recording)
    before = request(log)
    apply(recordings.env, log, *changes(Messages(log)))
    undo_change(recordings.env, log)
    assert request(log) == before
    yield log


def branch_with(recording, changes, present, absent, recordings):
    log = recordings.copy(recording)
    new = branch(recordings, log, *changes(Messages(log)))
    rows = stored_rows(new)
    for row in rows:  # DSH compares these with the workspace's skills, and would send its list again without them
        row["data"].get("source", {}).pop("entries", None)
    assert absent is None or not says(rows, absent), "hidden text is left in the branch"
    apply(recordings.env, log, *changes(Messages(log)))
    assert request(new) == request(log)
    sent = yield new
    assert says(sent["messages"], present)


for name, case in CHANGES.items():
    STORIES[name] = partial(change_then_undo, *case)
    STORIES[f"{name}_undone_at_once"] = partial(undo_at_once, *case[:2])
    STORIES[f"{name}_in_a_branch"] = partial(branch_with, *case)


@story
def dropped_injected_text_returns_as_we_warn(recordings):
    log = recordings.copy("coding")
    injected = [node for node in Messages(log).all if node.role == "user" and not node.is_prompt]
    apply(recordings.env, log, *map(drop, injected))
    yield log
    m, lasting = Messages(log), [node for node in injected if node.source != "time-context"]
    assert len(lasting) == 3 and all(editing.returns_when_removed(node) and m.of(node.source) for node in lasting)


@story
def edited_reasoning_alone_loses_its_signature(recordings):
    log = recordings.copy("coding")
    m = Messages(log)
    apply(recordings.env, log, edit(m.replies[0], NEW, 0), edit(m.saying("改好了"), "Done.", 1))
    sent = yield log
    blocks = [block for entry in sent["messages"] for block in entry["content"] if block["type"] == "thinking"]
    assert [block.get("signature") for block in blocks] == [None, SIGNATURE, SIGNATURE]


@story
def curate_patch_made_permanent(recordings):
    log = recordings.copy("coding")
    m = Messages(log)
    targets = [
        {"seq": m.replies[0].seq, "blockIndex": 1, "kind": "text", "text": "Patched reply."},
        {"seq": m.results[0].seq, "blockIndex": 0, "kind": "text", "text": "Patched output."},
        {"seq": m.saying("comes to mind").seq, "append": True, "kind": "text", "text": "Patched in."},
    ]
    append_row(log, "plugin:dsh-curate/patch", {"version": 1, "targets": targets}, ignorable=True)
    assert not says(request(log), "Patched")
    edits = [
        edit(node, text, block) for node in Messages(log).all for block, text in editing.patch_as_edits(node).items()
    ]
    apply(recordings.env, log, *edits)
    assert not any(node.patched for node in Messages(log).all)
    sent = yield log
    assert all(says(sent, target["text"]) for target in targets)
    undo_change(recordings.env, log)
    assert sum(bool(node.patched) for node in Messages(log).all) == 3
    assert not says((yield log), "Patched")


def interrupted(recording, until, write, recordings):
    log = recordings.copy(recording, until)
    if write:
        m = Messages(log)
        apply(recordings.env, log, edit(m.of("time-context")[0], NEW) if m.of("time-context") else edit(m.all[1], NEW))
        if m.results[:-1]:
            apply(recordings.env, log, mask(m.results[0]))
        if m.replies:
            apply(recordings.env, log, edit(m.replies[0], NEW))
    yield log
    if write:
        undo_change(recordings.env, log)
        yield log


def interrupted_branch(recording, until, recordings):
    yield branch(recordings, recordings.copy(recording, until))


CRASHES = {
    "coding": ["request/context", "assistant/message", "tool/call", "tool/result", "step/end"],
    "compacted": ["compaction/prune", "compaction/start", "compaction/summary", "compact-checkpoint"],
}
for recording, kinds in CRASHES.items():
    for kind in kinds:
        STORIES[f"crash_after_{kind}"] = partial(interrupted, recording, kind, False)
        STORIES[f"crash_after_{kind}_then_write"] = partial(interrupted, recording, kind, True)
        STORIES[f"crash_after_{kind}_then_branch"] = partial(interrupted_branch, recording, kind)


def offloaded(recordings):
    log = recordings.copy("image")
    append_row(log, "image/offload", {"targets": [{"seq": Messages(log).results[0].seq, "imageIndexes": [0]}]})
    return log


def has_image_bytes(sent):
    return '"type": "base64"' in json.dumps(sent)


@story
def image_survives_an_edit_beside_it(recordings):
    log = recordings.copy("image")
    apply(recordings.env, log, edit(Messages(log).results[0], NEW))
    assert has_image_bytes((yield log))
    assert has_image_bytes((yield branch(recordings, log)))


@story
def image_stays_offloaded_after_an_edit_and_its_undo(recordings):
    log = offloaded(recordings)
    apply(recordings.env, log, edit(Messages(log).results[0], NEW))
    assert not has_image_bytes((yield log))
    undo_change(recordings.env, log)
    assert not has_image_bytes((yield log))


@story
def image_stays_offloaded_in_a_branch(recordings):
    assert not has_image_bytes((yield branch(recordings, offloaded(recordings))))


@story
def image_offloaded_then_masked(recordings):
    log = offloaded(recordings)
    apply(recordings.env, log, mask(Messages(log).results[0]))
    assert not says((yield log), "sha256:")


def old_format(version, recordings):
    log = conversation(f"format-{version}", version=version, cwd=recordings.workspace, model=recordings.model).write(
        recordings.home
    )
    new = branch(recordings, log, mask(Messages(log).results[0]))
    assert request(new)["system"] == "You are a careful assistant."
    sent = yield new
    assert says(sent, "Output omitted") and says(sent, "by half")
    apply(recordings.env, new, drop(*Messages(new).turn(2)))
    yield new


for version in (0, 3):
    STORIES[f"branch_from_format_{version}"] = partial(old_format, version)


@story
def branch_of_a_subagent(recordings):
    (log,) = (log for log in recordings.home.logs() if read_session(log).header.get("origin"))
    assert says((yield branch(recordings, log)), "forty shelves")


@story
def branch_stays_read_only_in_its_workspace(recordings):
    log = recordings.copy("coding")
    new = branch(recordings, log, drop(*Messages(log).turn(1)))
    assert new.path.parents[1] == recordings.home.find("coding").path.parents[1]
    (todos,) = (row["data"]["todos"] for row in stored_rows(new) if row["type"] == "todo/write")
    assert todos == [{"content": "Halve the level", "status": "in_progress"}]
    sent = yield new
    assert says(sent["added"], "policy: read-only") and says(sent["added"], "项目 one")


@story
def restore_of_a_backup(recordings):
    log = recordings.copy("coding")
    before = request(log)
    apply(recordings.env, log, *everything(Messages(log)))
    yield log
    restore(recordings.env, log, Backups(recordings.env, log).newest_first()[0])
    assert request(log) == before
    yield log


@story
def undo_of_dsh_checkpoints_and_prunes(recordings):
    log = recordings.copy("compacted")
    changes = read_session(log).history.plans
    assert {effect for change in changes for effect in change.effects} == {"prune", "summarise"}
    with refused("depends", "by DSH builds on this one"):
        undo_change(recordings.env, log, changes[0].seq)
    undo_change(recordings.env, log, changes[-1].seq)
    yield log
    for change in reversed(changes[:-1]):
        undo_change(recordings.env, log, change.seq)
    sent = yield log
    assert says(sent, "pass 0") and not says(sent, CHECKPOINT_TEXT)
    assert json.dumps(sent).count("shelf-250,") == 4


@story
def undo_of_a_checkpoint_that_a_command_cites(recordings):
    log = recordings.copy("compacted")
    summary = [row["seq"] for row in stored_rows(log) if row["type"] == "compaction/summary"][-1]
    append_row(log, "command/run", {"commandId": "c", "name": "compact", "source": {"kind": "user"}})
    append_row(log, "command/done", {"commandId": "c", "kind": "success", "sourceEventSeq": summary})
    undo_change(recordings.env, log, Messages(log).all[1].seq)
    yield log


@story
def undo_of_an_earlier_plan_keeps_a_later_one(recordings):
    log = recordings.copy("coding")
    apply(recordings.env, log, drop(*Messages(log).turn(2)))
    apply(recordings.env, log, mask(Messages(log).results[0]))
    undo_change(recordings.env, log, read_session(log).history.plans[0].seq)
    sent = yield log
    assert says(sent, "改好了") and says(sent, "Output omitted")


@story
def drop_of_the_prompt_before_a_system_update(recordings):
    log = conversation("updated", cwd=recordings.workspace, model=recordings.model).write(recordings.home)
    yield log
    m = Messages(log)
    apply(recordings.env, log, drop(m.prompts[3]), summarise(*m.turn(1)))
    yield log
    yield branch(recordings, log)


def random_plans(seed, recordings):
    dice = random.Random(seed)
    log = recordings.copy(dice.choice(["coding", "coding", "goal", "compacted"]))
    before = dialogue(request(log)["messages"])
    for _ in range(3):
        apply(recordings.env, log, *random_operations(dice, read_session(log).context))
    yield log
    for _ in range(3):
        undo_change(recordings.env, log)
    assert dialogue((yield log)["messages"])[: len(before)] == before


for seed in range(6):
    STORIES[f"random_plans_{seed}"] = partial(random_plans, seed)


def names_for(model):
    return [name for name in STORIES if model == FLASH or not name.startswith("image")]


@pytest.fixture(scope="module")
def verdicts(request, recorded, tmp_path_factory):
    recordings = recorded if request.param == FLASH else Recordings(tmp_path_factory.mktemp(PRO), PRO)
    return run_stories({name: STORIES[name](recordings) for name in names_for(recordings.model)}, recordings.dsh)


@pytest.mark.parametrize(
    ("verdicts", "name"),
    [(model, name) for model in (FLASH, PRO) for name in names_for(model)],
    indirect=["verdicts"],
    scope="module",
)
def test_dsh_sends_what_request_printed(verdicts, name):
    if verdicts[name]:
        raise verdicts[name]


def test_a_plain_home_stays_plain(recorded, tmp_path):
    home = Home(tmp_path / "plain")

    def changed():
        log = recorded.copy("coding", home=home, compressed=False)
        apply(recorded.env, log, mask(Messages(log).results[0]))
        apply(recorded.env, log, *everything(Messages(log)))
        yield log

    def branched():
        yield branch(recorded, recorded.copy("coding", home=home, compressed=False))

    start = partial(Dsh, home.root, patches=[uncompressed(home.root)])
    assert run_stories({"changed": changed(), "branched": branched()}, start) == {"changed": None, "branched": None}
    assert {log.path.name for log in home.logs()} == {"session.v4.jsonl"}


def test_dsh_finds_the_goal_in_a_branch(recorded):
    new = branch(recorded, recorded.copy("goal"))
    with recorded.dsh() as dsh:
        *_, last = dsh.say(new.id, "What is the goal?", [call("get_goal")])
    assert says(last["messages"][-1], "Empty the backlog")
