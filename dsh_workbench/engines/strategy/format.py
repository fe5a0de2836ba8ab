"""A strategy, in dsh-prompt-assembler's format. Fields are in the order in which that plugin writes them."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.documents import read_document
from dsh_workbench.engines.base.errors import phrase
from dsh_workbench.engines.base.jsontext import Json, dumps
from dsh_workbench.engines.base.models import PluginModel, Word
from dsh_workbench.engines.history.policy import Policy, require_unique

FORMAT = "dsh-tavern-request-assembly"
TEXT_KIND = "dsh.text"
Role = Literal["preserve", "system", "user", "assistant"]
Placement = Literal["modules", "st", "native-roles", "native-slots"]


def _true_if_null(value: Any) -> Any:
    return True if value is None else value


def _empty_if_null(value: Any) -> Any:
    return "" if value is None else value


def _short_name(value: Any) -> str:
    return "" if value is None else str(value)[:200]


class Rule(PluginModel):
    delivery: Annotated[Literal["context", "pre-step"] | None, Word] = None
    input_mode: Annotated[Literal["source", "text"] | None, Word] = None
    id: str = Field(pattern=r"^[A-Za-z0-9_-]{1,80}$")
    kind: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:/-]{0,159}$")
    enabled: Annotated[bool, BeforeValidator(_true_if_null)] = True
    role: Annotated[Role, Word] = "preserve"
    lifetime: Annotated[Literal["request", "snapshot"], Word] = "request"
    depth: int | None = Field(default=None, ge=0, le=10_000)
    text: Annotated[str, BeforeValidator(_empty_if_null)] = Field(default="", max_length=524_288)
    name: Annotated[str, BeforeValidator(_short_name)] = ""

    @model_validator(mode="after")
    def _normalise(self) -> Self:
        if self.kind in (TEXT_KIND, "custom") and self.role == "preserve":
            self.role = "system" if "role" in self.model_fields_set else "user"
        if self.input_mode == "source":
            self.input_mode = None
        return self

    def as_json(self) -> Json:
        fields = self.model_dump(mode="json", by_alias=True)
        return {key: value for key, value in fields.items() if value is not None or key == "depth"}


class Position(PluginModel):
    source_id: str
    position_id: str
    enabled: bool = True
    placement: Annotated[Literal["source", "list"], Word] = "source"
    anchor: Literal["end"] | dict[str, str] | None = None


class Layout(PluginModel):
    version: int = Field(ge=1, le=1)
    source: Annotated[Literal["manual", "preset-slots"], Word]
    identity: Annotated[Literal["preserve", "position"], Word] = "preserve"
    fallback: Annotated[Literal["source-order", "error"], Word] = "source-order"
    overrides: list[Json] = Field(default=[], max_length=128)
    priority: list[str] | str | None = None
    positions: list[Position] | None = Field(default=None, max_length=512)

    @model_validator(mode="after")
    def _positions_are_unique(self) -> Self:
        require_unique("position", (f"{item.source_id}/{item.position_id}" for item in self.positions or ()))
        return self


def _known_placement(value: Any) -> Any:
    return value if value in get_args(Placement) else "modules"


class Strategy(PluginModel):
    history_policy: Policy | None = None
    backend: Annotated[Literal["native", "core"] | None, Word] = None
    format: Annotated[Literal["dsh-tavern-request-assembly"], Word]
    version: int = Field(ge=1, le=1)
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    placement: Annotated[Placement, BeforeValidator(_known_placement), Word] = "modules"
    layout: Layout | None = None
    rules: list[Rule] = Field(max_length=128)

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, value: Any) -> Any:
        is_wrapped = isinstance(value, dict) and "rules" not in value and "preset" in value
        return value["preset"] if is_wrapped else value

    @model_validator(mode="after")
    def _normalise(self) -> Self:
        require_unique("rule id", (rule.id for rule in self.rules))
        if self.layout and self.layout.source == "preset-slots":
            self.placement = "native-slots" if self.is_standard else "st"
        elif self.layout:
            self.placement = "native-roles" if self.is_standard else "modules"
        return self

    @classmethod
    def of(cls, name: str, *rules: Rule, standard: bool = False, policy: Policy | None = None) -> Self:
        backend = "native" if standard else "core"
        return cls.validated(format=FORMAT, version=1, name=name, backend=backend, rules=rules, history_policy=policy)

    @property
    def is_standard(self) -> bool:
        """A standard strategy is meant to run in dsh-prompt-assembler on stock DSH too. Any other is "advanced"."""
        return self.backend == "native"

    @property
    def revision(self) -> str:
        return hashlib.sha256(dumps(self.as_json())).hexdigest()

    def as_json(self) -> Json:
        return {**super().as_json(), "rules": [rule.as_json() for rule in self.rules]}

    def exported(self) -> bytes:
        return dumps(self.as_json(), indent=2) + b"\n"


def read_strategy(path: Path) -> Strategy:
    way_out = phrase("Correct the file; `dsh-workbench strategy export` prints an example.")
    return read_document(path, Strategy, Code.INVALID_STRATEGY, way_out)
