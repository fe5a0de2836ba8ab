"""The four kinds of resource, as we store them."""

from typing import Literal

import msgspec

Role = Literal["system", "user", "assistant"]
Logic = Literal["any", "not-all", "none", "all"]
LORE_POSITIONS = (
    "before",
    "after",
    "before_author_note",
    "after_author_note",
    "depth",
    "before_example_messages",
    "after_example_messages",
    "outlet",
)
"""In the order of SillyTavern's numbers for them."""


class Stored(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    pass


class Prompt(Stored, frozen=True):
    identifier: str
    name: str = ""
    role: Role = "system"
    content: str = ""
    enabled: bool = True
    is_marker: bool = False
    forbids_overrides: bool = False
    depth: int | None = None
    order: int = 100


class Entry(Stored, frozen=True):
    title: str
    content: str
    keys: tuple[str, ...] = ()
    secondary_keys: tuple[str, ...] = ()
    logic: Logic = "any"
    """How many of the secondary keys must be there too."""
    enabled: bool = True
    is_constant: bool = False
    is_case_sensitive: bool = False
    wants_whole_words: bool = False
    scan_depth: int = 2
    percent: float = 100
    position: str = "before"
    depth: int = 4
    role: Role = "system"
    order: float = 100


class Preset(Stored, frozen=True, tag="preset"):
    name: str
    prompts: tuple[Prompt, ...]


class Book(Stored, frozen=True, tag="book"):
    name: str
    entries: tuple[Entry, ...]
    is_recursive: bool = False
    """Whether an entry's content can activate others."""


class Persona(Stored, frozen=True, tag="persona"):
    name: str
    description: str


class Card(Stored, frozen=True, tag="card"):
    name: str
    nickname: str = ""
    description: str = ""
    personality: str = ""
    scenario: str = ""
    examples: str = ""
    system: str = ""
    phi: str = ""
    """Post-history instructions."""
    greetings: tuple[str, ...] = ()
    depth_prompt: Prompt | None = None
    book: Book | None = None


Resource = Preset | Card | Persona | Book


def kind_of(resource: Resource) -> str:
    return str(resource.__struct_config__.tag)
