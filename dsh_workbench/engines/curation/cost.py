"""What a plan costs besides its tokens: the prompt cache, and details that a summary leaves out."""

import re
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from dsh_workbench.engines.curation.review import Review
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import block_text

_DETAIL = re.compile(
    r"(?<![A-Za-z0-9_./~-])(?:"
    r"[A-Za-z0-9_.~-]*/[A-Za-z0-9_./-]*[A-Za-z0-9_]"  # a path
    r"|[A-Za-z_][A-Za-z0-9_-]+\.[a-z]{1,5}\b"  # a file's name
    r"|[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+|[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]+)+|[A-Z]{2,}-\d+"  # an identifier
    r"|\d[\d.,:]*\d%?)",
    re.ASCII,  # Chinese puts no space after a name
)

# Terminal escapes, raw or spelled out, and closing tags look like numbers and paths.
_MARKUP = re.compile(
    r"(?:\x1b|\\+(?:033|x1[bB]|u001[bB]|e(?=\[)))(?:\[[\d;?]*[A-Za-z]|\]\d+;)?"
    r"|\\+(?:n|0\d\d|x[\da-f]{2}|u[\da-f]{4})|\[/[\w ]+\]|</[\w-]+>",
)
_ARGUMENT_NAMES = ("file_path", "old_string", "new_string")


class CacheCost(NamedTuple):
    forfeited: int
    """Tokens that the provider has cached, from the first change on, and can no longer serve."""
    paid_back_after: int | None
    """How many requests it takes for the saving to repay the lost cache. None if the plan saves nothing."""
    rebuilds_prompt: bool = False
    """Whether more is forfeited because a summary makes DSH rebuild its system prompt."""


def prices_of(env: Environment) -> tuple[float, float]:
    """The prices of a cached and of an uncached input token."""
    from dsh_workbench.engines.dsh.settings import load_settings  # 70 ms to import, for pydantic

    prices = load_settings(env).prices
    return prices.cached, prices.uncached


def cache_cost(review: Review, cached_price: float, uncached_price: float) -> CacheCost:
    """A provider caches by prefix, so everything from the first change on is read afresh."""
    outline = review.draft.outline
    changed = (outline.position_of[proposal.change.first] for proposal in review.proposals if proposal.is_included)
    first = min(changed, default=len(outline.nodes))
    rebuilt = review.rebuild.position if review.rebuild else first
    forfeited = sum(outline.tokens[min(first, rebuilt) :])
    saved = outline.total - review.tokens_after()
    extra_once = (forfeited - saved) * (uncached_price - cached_price)
    requests = max(ceil(extra_once / (saved * cached_price)), 1) if saved > 0 else None
    return CacheCost(forfeited, requests, rebuilt < first)


def lost_details(nodes: Sequence[ContextMessage], summary: str) -> list[str]:
    """Paths, identifiers and numbers of the prompts, replies and calls; tool output would drown them."""
    details: list[str] = []
    for node in nodes:
        if node.role == "tool" or node.message["source"].get("form") == "snapshot":
            continue
        for block in node.content:
            if block["type"] != "reasoning":
                text = _MARKUP.sub(" ", block_text(block)[:20_000])
                details += _DETAIL.findall(text)
    return [
        detail for detail in dict.fromkeys(details) if not _is_in(summary, detail) and detail not in _ARGUMENT_NAMES
    ]


def _is_in(summary: str, detail: str) -> bool:
    """Only a whole word counts: a summary that says 8080 has not kept 80."""
    return detail in summary and re.search(rf"(?<!\w){re.escape(detail)}(?!\w)", summary, re.ASCII) is not None
