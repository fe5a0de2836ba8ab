"""A history policy, in dsh-prompt-assembler's format."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dsh_workbench.engines.base.models import PluginModel, Word

Kind = Annotated[str, Field(pattern=r"^[\w.:/@-]{1,160}$")]
Delimiter = Annotated[str, Field(max_length=256, pattern=r"^[^\r\n]*\S[^\r\n]*$")]


def require_unique(what: str, values: Iterable[object]) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"the {what} “{value}” is used twice")
        seen.add(value)


class SourceChoice(PluginModel, extra="forbid"):
    kind: Kind
    include: bool


class ContentTypes(PluginModel, extra="forbid"):
    text: bool = True
    image: bool = True
    reasoning: bool = False


class Fragment(PluginModel, extra="forbid"):
    id: str = Field(pattern=r"^[\w.-]{1,80}$")
    source_kind: Kind
    start: Delimiter
    end: Delimiter
    mode: Annotated[Literal["literal", "lines"], Word]
    enabled: bool

    @model_validator(mode="after")
    def _delimiters_differ(self) -> Self:
        if self.start == self.end:
            raise ValueError("start and end must differ")
        return self


class Policy(PluginModel, extra="forbid"):
    version: int = Field(ge=1, le=1)
    enabled: bool
    sources: list[SourceChoice] = Field(max_length=100)
    content_types: ContentTypes
    fragments: list[Fragment] = Field(max_length=100)

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        require_unique("source kind", (source.kind for source in self.sources))
        require_unique("fragment id", (fragment.id for fragment in self.fragments))
        return self

    @classmethod
    def keeping_everything(cls, advanced: bool) -> Self:
        """The format's own default already excludes things; ours starts from nothing.

        A standard policy must leave `reasoning` at its default, which has no effect there.
        """
        return cls(version=1, enabled=False, sources=[], content_types=ContentTypes(reasoning=advanced), fragments=[])

    @property
    def excluded_kinds(self) -> set[str]:
        return {source.kind for source in self.sources if not source.include}

    @property
    def needs_advanced(self) -> bool:
        return self.content_types != ContentTypes() or bool(self.fragments)

    def with_source(self, kind: str, include: bool) -> Self:
        others = [source for source in self.sources if source.kind != kind]
        return self.changed(sources=[*others, SourceChoice.validated(kind=kind, include=include)])
