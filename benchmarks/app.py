"""The app, started by its real command in a pseudo-terminal."""

import re
from collections.abc import Iterator, Sequence
from random import Random
from statistics import median, quantiles
from string import ascii_lowercase

from benchmarks.figure import Figure
from benchmarks.lab import MESSAGES, SESSION, WORKBENCH, Lab, script
from benchmarks.terminal import Terminal, running

_TURN_ROW = "▸".encode()
_PAGE_DOWN = "\x1b[6~"
_FRAME_MILLISECONDS = 33
_PREVIEW_MILLISECONDS = 50
_HISTORY_TITLE = re.compile(rb"\d+ of \d+ affected")
_STRETCH = 10
"""Rows or pages to go down before starting over: at the end of the list a key would paint nothing."""

_Times = list[tuple[float, float]]


def first_rows(lab: Lab) -> Iterator[Figure]:
    ours, empty = [], []
    for _ in range(lab.repeats):
        lab.reset(lab.large)
        with running(script("empty_app"), lab.environ) as terminal:
            empty.append(terminal.wait_for(b"painted"))
        with running([WORKBENCH, SESSION], lab.environ) as terminal:
            ours.append(terminal.wait_for(_TURN_ROW))
    name = f"App, first turn rows, {lab.large:g} MB"
    yield Figure(name, median(ours), "An empty Textual app's first paint", median(empty), target=3)


def keys(lab: Lab) -> Iterator[Figure]:
    lab.reset(lab.large)
    with running([WORKBENCH, SESSION], lab.environ) as terminal:
        terminal.wait_for(_TURN_ROW)
        terminal.settle(1)
        times = _on_turns(terminal, lab.presses)
        terminal.press("Z")
        times["page down"] = _page_down(terminal, lab.presses)
    frame = "A frame at 30 Hz", _FRAME_MILLISECONDS
    yield Figure(f"Keys, {lab.large:g} MB, median", median(t[0] for pairs in times.values() for t in pairs), *frame)
    for part, (suffix, target) in enumerate((("", 1), (" to the last frame", None))):
        slowest, key = max((_percentile_95([pair[part] for pair in pairs]), key) for key, pairs in times.items())
        yield Figure(f"Slowest key ({key}), 95th percentile{suffix}", slowest, *frame, target=target)


def preview(lab: Lab) -> Iterator[Figure]:
    lab.reset_to_context()
    with running([WORKBENCH, SESSION], lab.environ) as terminal:
        terminal.wait_for(_TURN_ROW)
        for key in "3a1":
            terminal.settle(1)
            terminal.press(key)
        typing = list(_type_words(terminal, lab))
        for key in "\x1b4jjj":
            terminal.press(key)
            terminal.settle(1)
        toggling = [terminal.press(" ", _HISTORY_TITLE.search)[0] for _ in range(lab.presses)]
    allowed = "The time allowed", _PREVIEW_MILLISECONDS
    for name, times in (("Preview after a typed character", typing), ("History after a source is toggled", toggling)):
        yield Figure(f"{name}, {MESSAGES:,} messages, median", median(times), *allowed)
        yield Figure(f"{name}, 95th percentile", _percentile_95(times), *allowed, target=1)


def _type_words(terminal: Terminal, lab: Lab) -> Iterator[float]:
    """The request's row for the system prompt ends in the last paragraph, after an ellipsis that the editor lacks."""
    random, word = Random(lab.seed), ""
    for _ in range(lab.presses):
        if len(word) == _STRETCH:
            terminal.press("\r\r")
            word = ""
        word += random.choice(ascii_lowercase)
        yield terminal.press(word[-1], re.compile(f"…{word}".encode()).search)[0]


def _on_turns(terminal: Terminal, presses: int) -> dict[str, _Times]:
    """Each round moves to another turn, unfolds and folds it, gives it each mark, and takes the last one back."""
    times: dict[str, _Times] = {}
    for press in range(presses):
        for key in "jk"[press // _STRETCH % 2] + "  DSMKu":
            times.setdefault({"j": "j/k", "k": "j/k", " ": "space"}.get(key, key), []).append(terminal.press(key))
    return times


def _page_down(terminal: Terminal, presses: int) -> _Times:
    times = []
    for press in range(presses):
        if press % _STRETCH == 0:
            terminal.press("g")
        times.append(terminal.press(_PAGE_DOWN))
    return times


def _percentile_95(values: Sequence[float]) -> float:
    return quantiles(values, n=20, method="inclusive")[-1]
