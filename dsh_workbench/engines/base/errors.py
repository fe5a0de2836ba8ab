"""Refusals, and the phrases in which engines speak to people: English templates that the screens can translate."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Any, NamedTuple

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.paths import plain

MALFORMED = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
"""What reading a row raises when its members are not the shape that its type promises."""

StoredPhrase = tuple[str, dict[str, Any]]


class Phrase(NamedTuple):
    template: str
    fields: dict[str, Any]

    def render(self, translate: Callable[[str], str] = str) -> str:
        fields = {
            name: value.render(translate) if isinstance(value, Phrase) else value for name, value in self.fields.items()
        }
        return translate(self.template).format_map(fields)

    def stored(self) -> StoredPhrase:
        """The phrase in a form that JSON can hold. `Phrase(*stored)` brings it back."""
        fields = {name: str(value) if isinstance(value, Phrase) else value for name, value in self.fields.items()}
        return self.template, fields

    def __str__(self) -> str:
        return self.render()


def phrase(template: str, /, **fields: Any) -> Phrase:
    if "path" in fields:
        fields["path"] = plain(fields["path"])
    return Phrase(template, fields)


class Refusal(Exception):
    """Something was not done and nothing was lost. `code` is a `Code`, or an assembly's `DiagnosticCode`."""

    def __init__(self, code: StrEnum, cause: Phrase, way_out: Phrase | None = None) -> None:
        super().__init__(code, cause, way_out)
        self.code, self.cause, self.way_out = code, cause, way_out

    @property
    def is_about_access(self) -> bool:
        """Whether the system kept us from a file, which says nothing against what the file holds."""
        return isinstance(self.__cause__, OSError)

    def render(self, translate: Callable[[str], str] = str) -> str:
        return " ".join(part.render(translate) for part in (self.cause, self.way_out) if part)

    def __str__(self) -> str:
        return self.render()


class FileInUse(OSError):
    """Windows kept denying access to a file for as long as we retried."""


@contextmanager
def refusing_os_errors(code: Code, path: object, way_out: Phrase) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        name = error.filename or path
        if isinstance(error, FileInUse):
            cause = phrase("{path} is open in another program, or is read-only.", path=name)
            raise Refusal(code, cause, phrase("Close that program, then try again.")) from error
        cause = phrase("{path}: {reason}.", path=name, reason=error.strerror or str(error))
        raise Refusal(code, cause, way_out) from error


def damaged(cause: str, /, **fields: Any) -> Refusal:
    way_out = phrase("Nothing was written. The doctor can repair it: F5 in the app, or `dsh-workbench doctor`.")
    return Refusal(Code.DAMAGED, phrase(cause, **fields), way_out)
