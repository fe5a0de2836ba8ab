"""Numbers, times and the product's terms, as the interface shows them."""

from datetime import datetime

from dsh_workbench.engines.base.errors import phrase
from dsh_workbench.engines.base.terminal_text import visible
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.types import ToolCall
from dsh_workbench.ui.i18n import _, localise

_TERMS = {
    "keep": phrase("keep"),
    "summarise": phrase("summarise"),
    "drop": phrase("drop"),
    "mask": phrase("mask"),
    "strip": phrase("strip"),
    "edit": phrase("edit"),
    "mixed": phrase("mixed"),
    "recent": phrase("recent"),
    "fixed": phrase("fixed"),
    "filter": phrase("filter"),
    "undo": phrase("undo"),
    "image": phrase("images"),
    "prune": phrase("prune"),
    "hide": phrase("hide"),
    "patch": phrase("patch"),
    "replace": phrase("replace"),
    "tools": phrase("tool output"),
    "reasoning": phrase("reasoning"),
    "calls": phrase("calls"),
    "text": phrase("text"),
    "injected": phrase("injected"),
    "system": phrase("system"),
    "summaries": phrase("summaries"),
    "definitions": phrase("tool list"),
}


def count(number: int) -> str:
    if number < 1000:
        return str(number)
    if number < 99_950:
        return f"{number / 1000:.1f}k"
    if number < 999_500:
        return f"{number / 1000:.0f}k"
    return f"{number / 1e6:.1f}M".replace(".0M", "M")


def before_after(before: int, after: int) -> str:
    if before == after:
        return count(before)
    if count(before) == count(after):  # rounding would hide the difference
        return f"{before:,} → {after:,}"
    return f"{count(before)} → {count(after)}"


def size(byte_count: int) -> str:
    return f"{byte_count / 1e3:.0f} kB" if byte_count < 999_500 else f"{byte_count / 1e6:.1f} MB"


def age(then: int, now: int) -> str:
    minutes = (now - then) // 60_000
    if minutes < 1:
        return _("just now")
    if minutes < 60:
        return _("{n} min ago", n=minutes)
    if minutes < 48 * 60:
        return _("{n} h ago", n=minutes // 60)
    return _("{n} d ago", n=minutes // (24 * 60))


def moment(milliseconds: int) -> str:
    seconds = min(max(milliseconds / 1000, 86_400), 2**32)  # a range that every platform can convert
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def term(word: str) -> str:
    """The interface's word for a mark, an effect or a kind of token."""
    if word == "unmarked":
        return ""
    return localise(_TERMS[word]) if word in _TERMS else visible(word)


def speaker(node: ContextMessage, call: ToolCall | None = None) -> tuple[str, str]:
    """Who or what a message is from, and the name of the style to show that in."""
    if node.role == "tool":
        return call["name"] if call else _("tool"), "drop" if node.message.get("isError") else "tool"
    if node.is_prompt:
        return _("you"), "prompt"
    if node.role == "assistant":
        return _("reply") if node.text.strip() or not node.calls else _("call"), "reply"
    if node.effect == "summarise" or node.source == "compact-checkpoint":
        return _("summary"), "summarise"
    if node.effect in ("drop", "hide") or not node.content:
        return _("dropped") if node.effect == "drop" else _("hidden"), "muted"
    return _("system") if node.role == "system" else _("injected"), "muted"
