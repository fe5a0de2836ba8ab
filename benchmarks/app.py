"""The app, started by its real command in a pseudo-terminal."""

from collections.abc import Iterator, Sequence
from statistics import median, quantiles

from benchmarks.figure import Figure
from benchmarks.lab import SESSION, WORKBENCH, Lab, script
from benchmarks.terminal import Terminal, running

_TURN_ROW = "▸".encode()
_PAGE_DOWN = "\x1b[6~"
_FRAME_MILLISECONDS = 33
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
    for key, pairs in times.items():
        first, last = zip(*pairs, strict=True)
        name, frame = f"Key {key}, {lab.large:g} MB", ("A frame at 30 Hz", _FRAME_MILLISECONDS)
        yield Figure(f"{name}, median", median(first), *frame)
        yield Figure(f"{name}, 95th percentile", _percentile_95(first), *frame, target=1)
        yield Figure(f"{name}, 95th percentile to the last frame", _percentile_95(last), *frame)


def _on_turns(terminal: Terminal, presses: int) -> dict[str, _Times]:
    """Each round moves to another turn, unfolds and folds it, gives it each tone, and takes the last one back."""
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
