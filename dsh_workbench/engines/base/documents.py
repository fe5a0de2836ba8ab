"""Files that people type, in YAML or JSON, read into pydantic models with errors that name the place."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import open_to_read
from dsh_workbench.engines.base.paths import without_length_limit

MAX_DOCUMENT_BYTES = 32 << 20
MAX_DEPTH = 32
# Hints for common typing mistakes: by the character at which YAML stops, and by how a line starts.
_CHARACTER_HINTS = {
    "\t": "indent with spaces, not tabs",
    "`": "remove the ``` lines, and quote text that starts with `",
}
_STARTS_WITH_BRACES = re.compile(r": +\{\{")
_QUOTE_BRACES = "quote text that starts with {{"
_LINE_HINTS = [
    (re.compile(r"[ -]*(\w+:)?[\xa0\u3000]"), "retype the spaces: one is a no-break or full-width space"),
    (re.compile(r"[ -]*\w+："), "write a plain colon and a space after the key, not ："),
    (re.compile(r"\s*//"), "remove the // comment"),
]
Model = TypeVar("Model", bound=pydantic.BaseModel)


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the model to convert: YAML alone would turn `no` or `1e10` in a text into values."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise ValueError("aliases (*name) are not supported; quote text that starts with *")
        if self.depth >= MAX_DEPTH:
            raise ValueError(f"nested more than {MAX_DEPTH} deep")
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        if any(isinstance(key, yaml.MappingNode) for key, _value in node.value):
            raise ValueError(f"line {node.start_mark.line + 1}: {_QUOTE_BRACES}")
        return _unique(self.construct_pairs(node, deep))


def _unique(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if str(key) in mapping:
            raise ValueError(f"“{key}” is given twice in one entry")
        mapping[str(key)] = value
    return mapping


class UserFileModel(pydantic.BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """A model whose keys may be typed in any case, with dashes or underscores."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return _unique([(str(key).strip().lower().replace("-", "_"), item) for key, item in value.items()])


def read_document(path: Path, model: type[Model], code: Code, way_out: Phrase) -> Model:
    with (
        refusing_os_errors(code, path, phrase("Check that the file is there and yours to read.")),
        open_to_read(without_length_limit(path)) as file,
    ):
        data = file.read(MAX_DOCUMENT_BYTES + 1)
    try:
        if len(data) > MAX_DOCUMENT_BYTES:
            raise ValueError("larger than 32 MiB")
        return model.model_validate(_parse(data) or {})
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Refusal(code, phrase("{path}: {reason}.", path=str(path), reason=describe(error)), way_out) from error


def _parse(data: bytes) -> Any:
    # JSON first: YAML would refuse its tabs and split its surrogate pairs.
    with suppress(json.JSONDecodeError, UnicodeError):
        return json.loads(data, object_pairs_hook=_unique)
    return yaml.load(data, _Loader)


def describe(error: Exception) -> str:
    """The fault and its place, but never the value, which could be an API key."""
    if isinstance(error, pydantic.ValidationError):
        first = error.errors()[0]
        place = " › ".join(f"entry {part + 1}" if isinstance(part, int) else part for part in first["loc"])
        fault = {
            "extra_forbidden": "unknown key",
            "string_pattern_mismatch": "empty, or has a character that is not allowed",
            "model_type": "expected `key: value` lines",
        }.get(first["type"])
        return f"{place or 'top level'}: {fault or first['msg'].removeprefix('Value error, ')}"
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return _describe_yaml(error.problem_mark, error.problem)
    if isinstance(error, yaml.reader.ReaderError):
        return f"not UTF-8 text at position {error.position}; save it as UTF-8"
    return "nested too deeply" if isinstance(error, RecursionError) else str(error)


def _describe_yaml(mark: yaml.Mark, problem: str | None) -> str:
    text, at = mark.buffer or "", mark.pointer or 0
    if _STARTS_WITH_BRACES.search(text[at - mark.column : at]):
        return f"line {mark.line + 1}: {_QUOTE_BRACES}"
    if hint := _CHARACTER_HINTS.get(text[at : at + 1]):
        return f"line {mark.line + 1}: {hint}"
    # YAML notices the other mistakes only a line or two later.
    first = max(mark.line - 2, 0)
    for number, line in enumerate(text.split("\n")[first : mark.line + 1], first + 1):
        for start, hint in _LINE_HINTS:
            if start.match(line):
                return f"line {number}: {hint}"
    return f"line {mark.line + 1}: {problem}"
