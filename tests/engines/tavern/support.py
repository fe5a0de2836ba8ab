import base64
import json

from PIL import Image, PngImagePlugin

from dsh_workbench.engines.assembly.assembler import Assembler
from dsh_workbench.engines.assembly.builtins import BUILTINS
from dsh_workbench.engines.strategy.assembly_input import AssemblyInput
from dsh_workbench.engines.tavern.attached import Attached, set_attached
from dsh_workbench.engines.tavern.resources import Book, Card, Entry, Preset, Prompt
from tests.support.logs import START

SLOTS, ROLES, ADVANCED = (BUILTINS[f"builtin-{name}"] for name in ("native-slots", "native-roles", "st"))
CARD = Card("Wren", description="description")
CARD_FILE = {
    "spec": "chara_card_v2",
    "data": {
        "name": "岑伯",
        "description": "{{char}}守着灯塔。",
        "first_mes": "来了？",
        "system_prompt": "{{original}} Stay terse.",
        "extensions": {"depth_prompt": {"prompt": "It is raining.", "depth": "2", "role": "user"}, "fav": False},
        "character_book": {
            "entries": [
                {"keys": ["雾"], "content": "Fog bell.", "position": "after_char", "insertion_order": 7},
                {"keys": ["ship"], "content": "Ship.", "position": "after_char", "extensions": {"position": 4}},
            ]
        },
    },
}
PRESET_FILE = {
    "temperature": 1,
    "prompts": [
        {"identifier": "jailbreak", "role": "system", "content": "Never speak for {{user}}."},
        {"identifier": "main", "role": "system", "content": "Play {{char}}."},
        {"identifier": "spare", "content": "Switched off."},
        {"identifier": "unordered", "content": "Not in the order."},
        *({"identifier": name, "marker": True} for name in ("chatHistory", "worldInfoBefore", "charDescription")),
    ],
    "prompt_order": [
        {"character_id": 100000, "order": [{"identifier": "unordered", "enabled": True}]},
        {
            "character_id": 100001,
            "order": [
                {"identifier": name, "enabled": name != "spare"}
                for name in ("main", "spare", "worldInfoBefore", "charDescription", "chatHistory", "jailbreak", "gone")
            ],
        },
    ],
}
BOOK_FILE = {
    "entries": {
        "0": {"uid": 0, "key": ["harbour"], "content": "The harbour is shut.", "role": None, "scanDepth": None},
        "1": {"uid": 1, "key": ["dragon"], "content": "Dragons sleep.", "disable": False, "selectiveLogic": 0},
    }
}


def write_json(path, document):
    path.write_text(json.dumps(document, ensure_ascii=False), "utf-8")
    return path


def write_png(path, **chunks):
    info = PngImagePlugin.PngInfo()
    for key, document in chunks.items():
        info.add_text(key, base64.b64encode(json.dumps(document).encode()).decode())
    Image.new("RGB", (4, 4)).save(path, pnginfo=info)
    return path


def preset(*prompts):
    """`@name` is a marker; any other word is a prompt that says its own name."""

    def prompt(word):
        return Prompt(word[1:], is_marker=True) if word[0] == "@" else Prompt(word, content=word)

    return Preset("Preset", tuple(prompt(own) if isinstance(own, str) else own for own in prompts))


def lore(content="lore", **fields):
    return Entry(content, content, **{"is_constant": "keys" not in fields} | fields)


def run(session, strategy, *resources, entries=(), typed="Next"):
    attached = Attached(books=(Book("Book", tuple(entries)),))
    for resource in resources:
        attached = attached.with_resource(resource)
    set_attached(session, attached)
    return Assembler().assemble(strategy, AssemblyInput.of_next_turn(session, START, typed))


def order(assembly):
    """After the official instructions. System text is bare, and any other has its role."""
    pieces = [piece for piece in assembly.pieces if piece.has_text or piece.rule.kind in ("history", "input")]
    return [
        piece.rule.kind if piece.is_native else f"{piece.role} {piece.block.text}".removeprefix("system ")
        for piece in pieces
    ]
