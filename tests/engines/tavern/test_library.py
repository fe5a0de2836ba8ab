import json

import pytest

from dsh_workbench.engines.actions import tavern
from dsh_workbench.engines.actions.apply import apply_to_branch
from dsh_workbench.engines.actions.redaction import redact_to_branch
from dsh_workbench.engines.assembly.applied import applied_to
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.interlude.store import load_character
from dsh_workbench.engines.tavern import importing
from dsh_workbench.engines.tavern.attached import attached_to
from dsh_workbench.engines.tavern.importing import read_resources
from dsh_workbench.engines.tavern.library import ResourceLibrary, named
from dsh_workbench.engines.tavern.resources import Card, Persona
from tests.engines.tavern.support import BOOK_FILE, CARD_FILE, PRESET_FILE, SLOTS, write_json, write_png
from tests.support.plans import plan


@pytest.fixture
def card(tmp_path):
    return read_resources(write_json(tmp_path / "card.json", CARD_FILE))[0]


def test_a_card_is_the_same_in_every_wrapping(tmp_path, card):
    (tmp_path / "notepad.json").write_text(json.dumps(CARD_FILE, indent=1), "utf-8-sig", newline="\r\n")
    paths = [
        tmp_path / "notepad.json",
        write_json(tmp_path / "v1.json", CARD_FILE["data"]),
        write_png(tmp_path / "v2.PNG", chara=CARD_FILE),
        write_png(
            tmp_path / "v3.png", chara={"name": "Old", "first_mes": ""}, ccv3=CARD_FILE | {"spec": "chara_card_v3"}
        ),
    ]
    assert [read_resources(path) for path in paths] == [[card]] * 4
    assert (card.name, card.greetings, card.depth_prompt.depth) == ("岑伯", ("来了？",), 2)
    assert [(entry.position, entry.order) for entry in card.book.entries] == [("after", 7), ("depth", 100)]


def test_a_preset_takes_its_order_and_switches_from_the_default_entry(tmp_path):
    (preset,) = read_resources(write_json(tmp_path / "Mine.json", PRESET_FILE))
    assert preset.name == "Mine"
    assert [prompt.identifier for prompt in preset.prompts][:3] == ["main", "spare", "worldInfoBefore"]
    assert [prompt.enabled for prompt in preset.prompts] == [True, False, True, True, True, True]


def test_triggers_and_decorators_are_settings(tmp_path):
    prompts = [{"identifier": "a", "injection_trigger": ["impersonate"]}, {"identifier": "b"}]
    exported = {"data": {"prompts": prompts, "prompt_order": [{"identifier": "b"}, {"identifier": "a"}]}}
    (preset,) = read_resources(write_json(tmp_path / "list.json", exported))
    assert [(prompt.identifier, prompt.enabled) for prompt in preset.prompts] == [("b", True), ("a", False)]
    entries = [{"content": "@@depth 2\n@@other x\nText\n@@kept", "role": 1.0}]
    (entry,) = read_resources(write_json(tmp_path / "book.json", {"entries": entries}))[0].entries
    assert (entry.content, entry.position, entry.depth, entry.role) == ("Text\n@@kept", "depth", 2, "user")


def test_a_backup_of_personas_gives_each(tmp_path):
    backup = {"personas": {"a.png": "Ash", "b.png": "禾"}, "persona_descriptions": {"a.png": {"description": "New."}}}
    assert read_resources(write_json(tmp_path / "p.json", backup)) == [Persona("Ash", "New."), Persona("禾", "")]


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: write_json(path, {"name": "app", "description": "x", "version": "1"}), "is no card"),
        (lambda path: path.write_bytes(b"\xff\xd8\xff\xe0 a JPEG"), "is no card"),
        (write_png, "no card inside"),
        (lambda path: path.write_bytes(write_png(path, chara=CARD_FILE).read_bytes()[:60]), "odd.png"),
        (lambda path: path.write_text("[" * 100_000), "nested too deeply"),
        (lambda path: write_json(path, {"entries": [{"position": 99}]}), "entry 1 › position"),
        (lambda path: path.write_bytes(b" " * 200_001), "past the limit"),
    ],
)
def test_a_wrong_file_is_refused_by_name_and_nothing_is_imported(env, tmp_path, monkeypatch, write, cause):
    monkeypatch.setattr(importing, "MAX_FILE_BYTES", 200_000)
    write(path := tmp_path / "odd.png")
    with pytest.raises(Refusal, match=cause) as refused:
        ResourceLibrary(env).import_files([write_json(tmp_path / "book.json", BOOK_FILE), path])
    assert "odd.png" in str(refused.value)
    assert ResourceLibrary(env).read() == ([], [])


def test_two_versions_of_a_card_are_both_kept(env, card):
    for version in (card, card, Card(card.name)):
        ResourceLibrary(env).add(version)
    with pytest.raises(Refusal, match="Give an id"):
        named(resources := ResourceLibrary(env).read()[0], card.name)
    assert len(resources) == 2


def test_a_session_and_its_branches_have_their_own_copies(env, session, card):
    tavern.attach(env, session, card)
    assert applied_to(session).strategy == SLOTS
    branch = apply_to_branch(env, session.log, plan()).session
    redacted, _count = redact_to_branch(env, session.log, "灯塔")
    tavern.detach(env, session, card)
    assert (attached_to(session).card, attached_to(branch).card, ResourceLibrary(env).read()[0]) == (None, card, [card])
    assert attached_to(redacted).card.description == "{{char}}守着[redacted]。"


def test_a_card_fills_in_the_story(env, session, card):
    tavern.fill_story(env, session, card)
    story = load_character(session).config.story
    assert (story.character.name, story.character.profile, story.plot.starting_point) == (
        "岑伯",
        "岑伯守着灯塔。",
        "来了？",
    )
    with pytest.raises(Refusal, match="--replace"):
        tavern.fill_story(env, session, card, may_replace=False)
