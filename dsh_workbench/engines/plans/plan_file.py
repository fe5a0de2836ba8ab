"""A plan as users write it, in YAML or JSON."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from dsh_workbench.engines.base.documents import UserFileModel, read_document
from dsh_workbench.engines.base.errors import phrase
from dsh_workbench.engines.plans.changes import Action, Operation, Plan

_TYPED_ACTIONS: tuple[Action, ...] = ("drop", "summarise", "mask", "edit", "filter")


def _span(value: Any) -> Any:
    seqs = value if isinstance(value, list) else [value]
    if len(seqs) not in (1, 2) or not all(str(seq).strip().isdecimal() for seq in seqs):
        raise ValueError("write a span as [first, last], such as [27, 35]")
    return seqs[0], seqs[-1]


def _number(value: Any) -> Any:
    if not str(value).strip().isdecimal():  # pydantic would read `true` as 1
        raise ValueError("write one whole number, such as 41")
    return value


Number = Annotated[int, BeforeValidator(_number)]
Span = Annotated[tuple[int, int], BeforeValidator(_span)]


class _Entry(UserFileModel):
    drop: Span | None = None
    summarise: Span | None = Field(default=None, validation_alias=AliasChoices("summarise", "summarize"))
    mask: Number | None = None
    edit: Number | None = None
    filter: Number | None = Field(default=None, validation_alias="strip")
    block: Number | None = None
    text: str | None = None
    expect: str | None = None
    reason: str | None = None

    @property
    def actions(self) -> list[Action]:
        return [action for action in _TYPED_ACTIONS if getattr(self, action) is not None]

    @model_validator(mode="after")
    def _is_one_change(self) -> Self:
        if len(self.actions) != 1:
            raise ValueError(
                "give exactly one of drop, summarise, mask, strip and edit; each change starts with a dash"
            )
        if self.edit is not None and self.text is None:
            raise ValueError("an edit needs its text")
        if self.text is not None and self.actions[0] in ("drop", "mask", "filter"):
            raise ValueError("only summarise and edit take a text")
        if self.block is not None and self.edit is None:
            raise ValueError("only an edit takes a block")
        return self

    def operation(self) -> Operation:
        (action,) = self.actions
        first, last = _span(list(target) if isinstance(target := getattr(self, action), tuple) else target)
        return Operation(action, first, last, self.text, self.block, self.expect and self.expect.strip().lower())


class _PlanFile(UserFileModel):
    version: int = Field(default=1, ge=1, le=1)
    changes: list[_Entry] = Field(max_length=100_000)


def read_plan(path: Path, plan_id: str) -> Plan:
    way_out = phrase("`dsh-workbench apply --help` shows the format.")
    document = read_document(path, _PlanFile, "invalid-plan", way_out)
    return Plan(plan_id, tuple(entry.operation() for entry in document.changes))
