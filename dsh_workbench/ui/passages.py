"""Text cut into passages that are laid out only when they scroll into view."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from rich.console import Console, RenderableType
from rich.style import Style
from rich.text import Text

from dsh_workbench.engines.base.markdown import open_fence_after
from dsh_workbench.engines.base.terminal_text import visible
from dsh_workbench.engines.curation.diff import Piece

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from pygments.lexer import Lexer

_PASSAGE = 1200
"""The usual length of a passage, in characters: short enough to lay out well within a frame."""
_CONTEXT_LINES = 3

SOFT_BREAK = "\x1f"
"""Rich wraps only at whitespace, which Chinese lacks. This counts as whitespace and takes no cell."""
_BREAKABLE = re.compile(r"(?<=[\u3040-\u9fff，。、；：！？）」》])(?![\s，。、；：！？）」》”…])")


def _wrappable(safe_text: str) -> str:
    return safe_text if safe_text.isascii() else _BREAKABLE.sub(SOFT_BREAK, safe_text)


@dataclass(frozen=True)
class Styles:
    named: Callable[[str], Style]
    code_theme: str | None
    """None in a terminal without colour, where some of a theme's colours would be too dark to read."""

    def syntax_theme(self) -> Any:
        from rich.syntax import ANSISyntaxTheme  # 7 ms, with Pygments

        return self.code_theme or ANSISyntaxTheme({})


@dataclass(frozen=True)
class Passage:
    text: str
    draw: Callable[[str, Styles], RenderableType]


def line(*parts: tuple[str, str]) -> Passage:
    """Pieces of text, each with its style's name."""

    def draw(_text: str, styles: Styles) -> Text:
        return Text.assemble(*((_wrappable(visible(text)), styles.named(style)) for text, style in parts))

    return Passage("".join(text for text, _ in parts), draw)


def wrapped(text: str, width: int, console: Console) -> str:
    """For Textual's own widgets, which also wrap only at whitespace."""
    lines = Text(_wrappable(visible(text))).wrap(console, max(width, 8))
    return "\n".join(line.plain.replace(SOFT_BREAK, "").rstrip() for line in lines)


GAP = line(("", ""))


def plain(text: str, style: str = "") -> list[Passage]:
    return [line((part, style)) for part in _cut(text, "\n")]


def code(text: str, language: str) -> list[Passage]:
    def draw(part: str, styles: Styles) -> RenderableType:
        from rich.syntax import Syntax  # 7 ms, with Pygments

        lexer = _lexer(language)
        if not lexer:
            return Text(_wrappable(visible(part)))
        highlighted = Syntax("", lexer, theme=styles.syntax_theme()).highlight(visible(part))
        highlighted.no_wrap = False
        return highlighted

    return [Passage(part, draw) for part in _cut(text, "\n")]


def language_of(path: str | None) -> str:
    return PurePath(path).suffix.lstrip(".").lower() if path else ""


def markdown(text: str) -> list[Passage]:
    passages: list[Passage] = []
    open_fence = ""
    for part in _cut(text, "\n\n"):
        if passages and not open_fence:
            passages.append(GAP)
        passages.append(Passage(f"{open_fence}\n{part}" if open_fence else part, _draw_markdown))
        open_fence = open_fence_after(part, open_fence)
    return passages


def differences(pieces: Sequence[Piece]) -> list[Passage]:
    """Long unchanged stretches are folded to a few lines either side of a change."""
    passages: list[Passage] = []
    parts: list[tuple[str, str]] = []
    length = 0
    for index, (kind, text) in enumerate(pieces):
        if kind == "same":
            text = _folded(text, keep_start=index > 0, keep_end=index < len(pieces) - 1)
        for row in re.findall(rf"[^\n]{{1,{_PASSAGE}}}\n?|\n", text):
            length += len(row)
            if length > (_PASSAGE if row.endswith("\n") else 4 * _PASSAGE):
                passages.append(line(*parts, (row.removesuffix("\n"), kind.removeprefix("same"))))
                parts, length = [], 0
            else:
                parts.append((row, kind.removeprefix("same")))
    return [*passages, line(*parts)]


def _folded(text: str, keep_start: bool, keep_end: bool) -> str:
    rows = text.split("\n")
    if len(rows) <= 3 * _CONTEXT_LINES or not (keep_start or keep_end):
        return text
    start = rows[:_CONTEXT_LINES] if keep_start else []
    end = rows[-_CONTEXT_LINES:] if keep_end else []
    return "\n".join([*start, "⋯", *end])


def _cut(text: str, separator: str) -> Iterator[str]:
    start = 0
    while len(text) - start > 2 * _PASSAGE:
        low, high = start + _PASSAGE // 2, start + 2 * _PASSAGE
        stop, skipped = high, 0
        for mark in (separator, "\n", " "):
            at = text.find(mark, low, high)
            if at >= 0:
                stop, skipped = at, len(mark)
                break
        yield text[start:stop]
        start = stop + skipped
    yield text[start:]


def _draw_markdown(text: str, styles: Styles) -> RenderableType:
    from rich.markdown import Markdown  # 23 ms, with markdown-it and Pygments

    document = Markdown("", code_theme=styles.syntax_theme(), hyperlinks=False)
    document.parsed = _parser().parse(visible(text))
    for token in document.parsed:
        for child in token.children or ():
            if child.type == "softbreak":  # in chat, a single line break is intended
                child.type = "hardbreak"
            child.content = _wrappable(child.content)
    return document


@cache
def _parser() -> "MarkdownIt":
    """Without the rules that would hide text from the reader, or turn an entity into a control character."""
    from markdown_it import MarkdownIt  # 15 ms

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.disable(["entity", "reference", "image", "link"])


@cache
def _lexer(language: str) -> "Lexer | None":
    from pygments.lexers import get_all_lexers, get_lexer_by_name  # part of the 7 ms of `rich.syntax`

    for _name, aliases, patterns, _types in get_all_lexers(plugins=False):
        if aliases and (language in aliases or f"*.{language}" in patterns):
            return get_lexer_by_name(aliases[0], stripnl=False, ensurenl=False)
    return None
