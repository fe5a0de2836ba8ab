"""A plan as users write it, in YAML or JSON."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AliasChoices, BeforeValidator, Field, ValidationError, model_validator

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.documents import UserFileModel, describe, read_document
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.plans.changes import Change, Drop, Edit, Mask, StripReasoning, Summarise
from dsh_workbench.engines.plans.plan import Plan

_SEE_HELP = phrase("`dsh-workbench apply --help` shows the format.")


def _span(value: Any) -> Any:
    seqs = value if isinstance(value, list | tuple) else [value]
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
    strip: Number | None = None
    block: Number | None = None
    text: str | None = None
    expect: str | None = None
    reason: str | None = None

    @model_validator(mode="after")
    def _is_one_change(self) -> Self:
        self.as_change()
        return self

    def as_change(self) -> Change:
        targets = self.drop, self.summarise, self.mask, self.strip, self.edit
        if sum(target is not None for target in targets) != 1:
            raise ValueError(
                "give exactly one of drop, summarise, mask, strip and edit; each change starts with a dash"
            )
        if self.text is not None and self.summarise is None and self.edit is None:
            raise ValueError("only summarise and edit take a text")
        if self.block is not None and self.edit is None:
            raise ValueError("only an edit takes a block")
        expect = self.expect and self.expect.strip().lower()
        if self.drop is not None:
            return Drop(*self.drop, expect=expect)
        if self.summarise is not None:
            return Summarise(*self.summarise, self.text, expect=expect)
        if self.mask is not None:
            return Mask(self.mask, expect=expect)
        if self.strip is not None:
            return StripReasoning(self.strip, expect=expect)
        if self.edit is None or self.text is None:
            raise ValueError("an edit needs its text")
        return Edit(self.edit, self.text, self.block, expect=expect)


class _PlanFile(UserFileModel):
    version: int = Field(default=1, ge=1, le=1)
    changes: list[_Entry] = Field(max_length=100_000)


def read_plan(path: Path, plan_id: str) -> Plan:
    document = read_document(path, _PlanFile, Code.INVALID_PLAN, _SEE_HELP)
    return Plan(plan_id, tuple(entry.as_change() for entry in document.changes))


def plan_from_entries(entries: Iterable[Mapping[str, object]], plan_id: str) -> Plan:
    """As `read_plan`, for a script's own list of `changes`."""
    try:
        document = _PlanFile.model_validate({"changes": entries})
    except ValidationError as error:
        raise Refusal(Code.INVALID_PLAN, phrase("{reason}.", reason=describe(error)), _SEE_HELP) from error
    return Plan(plan_id, tuple(entry.as_change() for entry in document.changes))
