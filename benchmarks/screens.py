"""Each screen's opening and its commonest key, in a pseudo-terminal."""

import re
from collections.abc import Iterator
from statistics import median

from benchmarks.extremes import SHAPES
from benchmarks.figure import Figure
from benchmarks.generator import write_context
from benchmarks.lab import MESSAGES, SESSION, WORKBENCH, Lab
from benchmarks.terminal import running

_ESCAPE = "\x1b"
_TOUR = [
    # The screen, the key that opens it from the one before, a text that it paints, and a key there and back.
    ("pictures", "i", "By kind", "kj", _ESCAPE),
    ("changes", "U", "Changes and backups", "", _ESCAPE),
    ("editor", "e", "Message #", "x\x7f", _ESCAPE),
    ("review", "D\r", "Changes to apply", "jk", _ESCAPE),
    ("doctor", "\x1b[15~", "Doctor", "", _ESCAPE),
    ("strategies", "2", "DSH default", "jk", ""),
    ("assembly", "3", "Next request", "jk", ""),
    ("past requests", "p", "Past requests", "jk", _ESCAPE),
    ("positions", "o", "Positions", "jk", _ESCAPE),
    ("tavern", "t", "Tavern resources", "", _ESCAPE),
    ("history", "4", "affected", "jk", ""),
    ("interlude", "5", "Interlude", "", ""),
    ("curation", "1", "Turns", "jk", ""),
    ("sessions", "q", "Sessions", "", ""),
    ("search", "\x06", "Search all", "x\x7f", ""),
]
_INPUTS = {f"{MESSAGES:,} messages": (write_context, MESSAGES), **dict(list(SHAPES.items())[:2])}


def tour(lab: Lab) -> Iterator[Figure]:
    for name, (write, size) in _INPUTS.items():
        lab.empty()
        write(lab.home, SESSION, size, lab.seed, lab.folder)
        openings, keys = {}, {}
        with running([WORKBENCH, SESSION], lab.environ) as terminal:
            terminal.wait_for("▸".encode())
            for screen, way_in, text, presses, way_out in _TOUR:
                terminal.settle(0.4)
                for key in way_in[:-1] if way_in[0] != _ESCAPE else "":
                    terminal.press(key)
                last = way_in if way_in[0] == _ESCAPE else way_in[-1]
                openings[screen] = terminal.press(last, re.compile(text.encode()).search)[0]
                if presses:
                    terminal.settle(0.4)
                    keys[screen] = median(terminal.press(key)[0] for key in presses * 3)
                if way_out:
                    terminal.press(way_out)
        for what, times, allowed in (("opening", openings, 250), ("key", keys, 33)):
            slowest = max(times, key=times.__getitem__)
            yield Figure(f"Median screen's {what}, {name}", median(times.values()), "The time allowed", allowed)
            yield Figure(f"Slowest {what} ({slowest}), {name}", times[slowest], "The time allowed", allowed, target=1)
