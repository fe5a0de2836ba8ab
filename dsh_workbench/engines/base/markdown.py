"""Whether a line of Markdown lies inside a fenced code block."""

import re

_FENCE = re.compile(r"^ {0,3}(`{3,}(?!.*`)|~{3,})(.*)", re.MULTILINE)


def open_fence_after(text: str, open_fence: str = "") -> str:
    """The opening line of the code block in which `text` ends, or "" if it ends outside one.

    `open_fence` is this function's result for the text that came before.
    """
    for fence in _FENCE.finditer(text):
        if not open_fence:
            open_fence = fence[0]
        elif fence[1].startswith(closing_fence(open_fence)) and not fence[2].strip():
            open_fence = ""
    return open_fence


def closing_fence(open_fence: str) -> str:
    match = _FENCE.match(open_fence)
    return match[1] if match else ""
