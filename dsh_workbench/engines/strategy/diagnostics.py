"""What an assembly has to say about itself, under dsh-prompt-assembler's codes."""

from collections.abc import Iterable
from typing import NamedTuple

from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase


class Diagnostic(NamedTuple):
    code: str
    message: Phrase
    rule_id: str | None = None
    is_error: bool = False
    """An error stops the strategy from being applied or sent."""


def require_no_error(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        if diagnostic.is_error:
            way_out = phrase("Correct the strategy in the workbench's Assembly screen, or turn it off.")
            raise Refusal(diagnostic.code, diagnostic.message, way_out)
