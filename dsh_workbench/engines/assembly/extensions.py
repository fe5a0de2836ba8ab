"""Sources that other packages add, through the entry-point group `dsh_workbench.sources`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points

from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.strategy.blocks import Block, Build
from dsh_workbench.engines.strategy.diagnostics import DiagnosticCode
from dsh_workbench.engines.strategy.format import Rule
from dsh_workbench.engines.strategy.source import Resolver, Source

GROUP = "dsh_workbench.sources"


@cache
def installed() -> dict[str, Source]:
    return {point.name: _loaded(point) for point in entry_points(group=GROUP)}


def _loaded(point: EntryPoint) -> Source:
    """An exception in another package becomes an error of the rule that uses its source."""
    try:
        source: Source = point.load()
        blocks = source.blocks or source.parse
        return replace(
            source,
            blocks=partial(_guarded, blocks) if blocks else None,
            parse=partial(_guarded, source.parse) if source.parse else None,
            is_text=source.blocks is None,
        )
    except Exception as error:
        name = phrase("{reason}.", reason=point.value)
        return Source(name, name, name, _raising(_failure(error)))


def _guarded(resolve: Resolver, rule: Rule, build: Build) -> Sequence[Block]:
    try:
        # Adding "" fails here, inside the guard, if a text is not a string.
        return [replace(block, text=block.text + "") for block in resolve(rule, build)]
    except Refusal:
        raise
    except Exception as error:
        raise _failure(error) from error


def _failure(error: Exception) -> Refusal:
    reason = f"{type(error).__name__}: {error}"[:200]
    return Refusal(
        DiagnosticCode.ASSEMBLY_SOURCE_FAILED, phrase("Its source's package failed ({reason}).", reason=reason)
    )


def _raising(refusal: Refusal) -> Resolver:
    def resolve(_rule: Rule, _build: Build) -> Sequence[Block]:
        raise refusal

    return resolve
