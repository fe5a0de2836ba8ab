"""A session's own copies of its resources, in the DSH home, where the bridge finds them."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dsh_workbench.engines.base.files import load_record, save_record
from dsh_workbench.engines.base.jsontext import Json, dumps, loads
from dsh_workbench.engines.log.parentage import parent_of
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.tavern.resources import Book, Card, Persona, Preset, Resource, kind_of


class Attached(msgspec.Struct, frozen=True, eq=False, omit_defaults=True):
    """Compared by identity, so that it can key a cache."""

    preset: Preset | None = None
    card: Card | None = None
    persona: Persona | None = None
    books: tuple[Book, ...] = ()
    greeting: int = 0

    @property
    def resources(self) -> list[Resource]:
        return [resource for resource in (self.preset, self.card, self.persona, *self.books) if resource]

    @property
    def all_books(self) -> list[Book]:
        if self.card and self.card.book:
            return [self.card.book, *self.books]
        return list(self.books)

    @property
    def names(self) -> dict[str, str]:
        card = self.card
        return {
            "char": (card.nickname or card.name) if card else "Assistant",
            "user": self.persona.name if self.persona else "User",
        }

    def as_json(self) -> Json:
        return dict(loads(dumps(msgspec.to_builtins(self))))

    def with_resource(self, resource: Resource) -> "Attached":
        """`resource` replaces the attached one of its kind. A book replaces only a book of the same name."""
        if isinstance(resource, Book):
            return replace(self, books=(*(book for book in self.books if book.name != resource.name), resource))
        greeting = 0 if isinstance(resource, Card) else self.greeting
        return replace(self, **{kind_of(resource): resource}, greeting=greeting)

    def without(self, resource: Resource) -> "Attached":
        if isinstance(resource, Book):
            return replace(self, books=tuple(book for book in self.books if book != resource))
        return replace(self, **{kind_of(resource): None})

    def with_next_greeting(self) -> "Attached":
        count = len(self.card.greetings) if self.card else 0
        return replace(self, greeting=(self.greeting + 1) % max(count, 1))


_NOTHING = Attached()


def attached_to(session: Session) -> Attached:
    """A fork without a file of its own follows its parent's."""
    home = session.log.home
    path = home.shared.session(session.id).tavern
    if not path.exists():
        path = home.shared.session(parent_of(session) or session.id).tavern
    if not path.exists():
        return _NOTHING
    status = path.stat()
    return _load(path, (status.st_ino, status.st_mtime_ns, status.st_size))


def set_attached(session: Session, attached: Attached) -> None:
    save_record(session.log.home.shared.session(session.id).tavern, attached)


def inherit(parent: Session, child: Session, clean: Callable[[Json], Json] = dict) -> None:
    attached = attached_to(parent)
    if attached.resources:
        set_attached(child, msgspec.convert(clean(attached.as_json()), Attached))


@lru_cache(maxsize=8)
def _load(path: Path, _stamp: object) -> Attached:
    return load_record(path, Attached) or _NOTHING
