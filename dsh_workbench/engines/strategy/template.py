"""`{{variables}}` in custom text."""

import re
from collections.abc import Mapping

from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.strategy.diagnostics import DiagnosticCode

_TAG = re.compile(r"\\\{\{|\{\{([^{}]*)\}\}")
_PLUGIN_VARIABLES = ("cwd", "provider", "model")


def render(text: str, variables: Mapping[str, str]) -> str:
    """One pass, so a value is never read as a template. A backslash keeps the braces after it."""

    def value(tag: re.Match[str]) -> str:
        if tag[1] is None:
            return "{{"
        name = tag[1].strip().lower()
        if name not in variables:
            cause = phrase(
                "There is no variable “{name}”; there are {known}. Write {escape} for the braces themselves.",
                name=name[:60],
                known=", ".join(variables),
                escape="\\{{",
            )
            raise Refusal(DiagnosticCode.NATIVE_TEXT_VARIABLE_UNAVAILABLE, cause)
        return variables[name]

    return _TAG.sub(value, text)


def first_tag_beyond_plugin(text: str) -> str | None:
    """The first tag that dsh-prompt-assembler cannot read: it knows three variables, no inner spaces and no escape."""
    return next((tag[0] for tag in _TAG.finditer(text) if tag[1] not in _PLUGIN_VARIABLES), None)
