"""The base model for the camelCase JSON formats of DSH's plugins, and its validation errors reworded for forms."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

import pydantic
from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.documents import describe
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json

Word = pydantic.BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
"""For a field that holds one of a few lower-case words."""


def _letters(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "").strip()


@cache
def _spellings(model: type[pydantic.BaseModel]) -> dict[str, str | None]:
    return {_letters(name): field.alias for name, field in model.model_fields.items()}


class PluginModel(pydantic.BaseModel, alias_generator=to_camel, populate_by_name=True, coerce_numbers_to_str=True):
    """Takes keys in any case, so that a hand-typed `Role:` is not dropped as unknown. Treat instances as frozen."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        spellings = _spellings(cls)
        return {spellings.get(_letters(str(key)), key): item for key, item in value.items()}

    def as_json(self) -> Json:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)

    @classmethod
    def validated(cls, /, **fields: Any) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise Refusal(Code.INVALID, phrase("{reason}.", reason=describe(error))) from error

    def changed(self, **fields: Any) -> Self:
        """A copy with other values, validated."""
        return self.validated(**dict(self) | fields)


@contextmanager
def in_plain_words(labels: Mapping[str, str]) -> Iterator[None]:
    """Rewords a refusal from `PluginModel.validated`, naming the field by its label.

    `labels` are by dotted key. Any other refusal passes through as it is.
    """
    try:
        yield
    except Refusal as refusal:
        if not isinstance(refusal.__cause__, ValidationError):
            raise
        error = refusal.__cause__.errors()[0]
        key = ".".join(map(str, error["loc"]))
        limit = next(iter(error.get("ctx", {}).values()), "")
        if isinstance(limit, float):
            limit = f"{limit:g}"
        number = phrase("write a number, such as 3 or 0.8")
        complaints = {
            "string_too_short": phrase("this cannot be empty"),
            "string_too_long": phrase("write at most {limit} characters", limit=limit),
            "float_parsing": number,
            "finite_number": number,
            "int_parsing": phrase("write a whole number"),
            "greater_than_equal": phrase("the least is {limit}", limit=limit),
            "less_than_equal": phrase("the most is {limit}", limit=limit),
        }
        zone = phrase("not a time zone; write Asia/Shanghai for China, or such as Europe/London")
        complaint = zone if key == "timeZone" else complaints.get(error["type"])
        if not (complaint and key in labels):
            raise
        cause = phrase("{label}: {complaint}.", label=labels[key], complaint=complaint)
        raise Refusal(refusal.code, cause) from refusal
