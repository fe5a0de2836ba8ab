"""The base of the formats that DSH's plugins define in camelCase JSON."""

from functools import cache
from typing import Any, Self

import pydantic
from pydantic.alias_generators import to_camel

from dsh_workbench.engines.documents import describe
from dsh_workbench.engines.jsontext import Json
from dsh_workbench.engines.refusal import Refusal, say


def _letters(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "").strip()


@cache
def _spellings(model: type[pydantic.BaseModel]) -> dict[str, str | None]:
    return {_letters(name): field.alias for name, field in model.model_fields.items()}


Word = pydantic.BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
"""For a field that holds one of a few lower-case words."""


class Camel(pydantic.BaseModel, alias_generator=to_camel, populate_by_name=True, coerce_numbers_to_str=True):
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
    def checked(cls, /, **fields: Any) -> Self:
        try:
            return cls.model_validate(fields)
        except pydantic.ValidationError as error:
            raise Refusal("invalid", say("{reason}.", reason=describe(error))) from error

    def changed(self, **fields: Any) -> Self:
        """A copy with other values, validated."""
        return self.checked(**dict(self) | fields)
