"""Token estimates: our own, which people see, and DSH's, which goes into the rows that its context meter reads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import ceil

import msgspec

from dsh_workbench.engines.base.jsontext import dumps
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.session_config import USUAL_RATES, Rates, SessionConfig
from dsh_workbench.engines.messages.types import ContentBlock, Message, text_of
from dsh_workbench.engines.messages.wire import sent_nodes

_PER_MESSAGE = 4
_CACHED_MESSAGES = 200_000
_PER_ATTACHMENT = 260


def text_tokens(text: str, rates: Rates = USUAL_RATES) -> int:
    """Counts wide characters from the length in UTF-8, where a Chinese one takes three bytes."""
    wide = 0 if text.isascii() else (len(text.encode("utf-8", "surrogatepass")) - len(text)) / 2
    return int((len(text) - wide) * rates[0] + wide * rates[1] + 0.999)


def block_tokens(block: ContentBlock, rates: Rates = USUAL_RATES) -> int:
    match block["type"]:
        case "text" | "reasoning":
            return text_tokens(block["text"], rates)
        case "tool-call":
            return text_tokens(block["name"], rates) + text_tokens(block["arguments"], rates) + _PER_MESSAGE
        case "image" | "file":
            return _PER_ATTACHMENT
    return text_tokens(dumps(block).decode(), rates)


def content_tokens(content: Sequence[ContentBlock], rates: Rates = USUAL_RATES) -> int:
    return sum([block_tokens(block, rates) for block in content]) + _PER_MESSAGE if content else 0


def span_tokens(nodes: Iterable[ContextMessage], rates: Rates = USUAL_RATES) -> int:
    return sum(content_tokens(node.content, rates) for node in nodes)


def fixed_tokens(nodes: Sequence[ContextMessage]) -> int:
    """The part of the messages' size that is not text, and so depends on no rate."""
    kinds = Counter([block["type"] for node in nodes for block in node.content])
    return (len(nodes) + kinds["tool-call"]) * _PER_MESSAGE + (kinds["image"] + kinds["file"]) * _PER_ATTACHMENT


class TokenCache:
    """Counts each logged message once, for screens that add up a whole context at every key."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Message, int]] = {}
        self._rates = USUAL_RATES

    def use(self, rates: Rates) -> None:
        if rates != self._rates:
            self._known, self._rates = {}, rates

    def of(self, node: ContextMessage) -> int:
        known = self._known.get(id(node.message))
        if known is None:
            known = node.message, content_tokens(node.content, self._rates)
            if len(self._known) > _CACHED_MESSAGES:  # mostly discarded previews by now
                self._known.clear()
            if node.seq >= 0:
                self._known[id(node.message)] = known
        return known[1]


def tokens_by_seq(context: Sequence[ContextMessage], config: SessionConfig) -> dict[int, int]:
    """What each node adds to the request: nothing, if it is not sent."""
    sent = {node.seq: content_tokens(node.content, config.rates) for node in sent_nodes(context, config)}
    return {node.seq: sent.get(node.seq, 0) for node in context}


def tool_definition_tokens(config: SessionConfig) -> int:
    return text_tokens(dumps(config.tools).decode(), config.rates) if config.tools else 0


def request_tokens(context: Sequence[ContextMessage], config: SessionConfig) -> int:
    return span_tokens(sent_nodes(context, config), config.rates) + tool_definition_tokens(config)


class Breakdown(msgspec.Struct, frozen=True):
    by_kind: Counter[str]
    """Adds up to the whole request."""
    by_tool: Counter[str]
    """Tool output only."""


def breakdown(context: Sequence[ContextMessage], config: SessionConfig) -> Breakdown:
    kinds: Counter[str] = Counter(definitions=tool_definition_tokens(config))
    tools: Counter[str] = Counter()
    names: dict[str | None, str] = {}
    for node in sent_nodes(context, config):
        tokens = content_tokens(node.content, config.rates)
        if node.role == "tool":
            kinds["tools"] += tokens
            tools[names.get(node.call_id, "")] += tokens
        elif node.role == "assistant":
            names.update((call["id"], call["name"]) for call in node.calls)
            for block in node.content:
                if kind := {"reasoning": "reasoning", "tool-call": "calls"}.get(block["type"]):
                    share = block_tokens(block, config.rates)
                    kinds[kind] += share
                    tokens -= share
            kinds["text"] += tokens
        elif node.role == "system":
            kinds["system"] += tokens
        elif node.is_prompt:
            kinds["text"] += tokens
        elif node.source == "compact-checkpoint":
            kinds["summaries"] += tokens
        else:
            kinds["injected"] += tokens
    return Breakdown(+kinds, +tools)  # unary plus drops the zero counts


def dsh_tokens(nodes: Iterable[ContextMessage]) -> int:
    """DSH's own estimate. Its meter drifts if a row's `shadowedTokenCount` holds any other figure."""
    total = 0
    for node in nodes:
        if node.role == "system":
            if node.content:
                total += _quarter("".join(text_of(block) or "" for block in node.content)) + 4
        elif node.content or node.role in ("user", "tool"):
            total += sum(_dsh_block_tokens(block) + 4 for block in node.content) + 4
    return total


def _dsh_block_tokens(block: ContentBlock) -> int:
    if block["type"] in ("text", "reasoning"):
        return _quarter(block["text"])
    if block["type"] == "tool-call":
        return _quarter(block["name"]) + _quarter(block["arguments"])
    return _quarter(dumps({key: value for key, value in block.items() if key != "offloaded"}).decode())


def _quarter(text: str) -> int:
    """A quarter of the length in UTF-16 units, rounded up."""
    return ceil(len(text.encode("utf-16-le", "surrogatepass")) / 8)
