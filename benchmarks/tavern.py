"""Assembling with a large world book."""

from collections.abc import Iterator
from random import Random
from statistics import median
from string import ascii_lowercase
from time import perf_counter

from benchmarks.figure import Figure
from benchmarks.lab import MESSAGES, SESSION, Lab
from dsh_workbench.engines.assembly.assembler import Assembler
from dsh_workbench.engines.assembly.builtins import BUILTINS
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.strategy.assembly_input import AssemblyInput
from dsh_workbench.engines.tavern.attached import Attached, set_attached
from dsh_workbench.engines.tavern.resources import LORE_POSITIONS, Book, Entry

_ENTRIES, _MENTIONED = 2000, 100


def world_book(lab: Lab) -> Iterator[Figure]:
    """Each run has another input, which names 100 entries."""
    lab.reset_to_context()
    session, random = read_session(lab.home.find(SESSION)), Random(lab.seed)

    def words(count: int) -> tuple[str, ...]:
        return tuple("".join(random.choices(ascii_lowercase, k=7)) for _ in range(count))

    entries = [
        Entry("", "{{char}} " + " ".join(words(60)), words(4), scan_depth=10, position=random.choice(LORE_POSITIONS))
        for _ in range(_ENTRIES)
    ]
    set_attached(session, Attached(books=(Book("Large", tuple(entries)),)))
    assembler, times = Assembler(), []
    for _ in range(lab.presses):
        typed = " ".join(entry.keys[0] for entry in random.sample(entries, _MENTIONED))
        started = perf_counter()
        assembler.assemble(BUILTINS["builtin-st"], AssemblyInput.of_next_turn(session, 0, typed))
        times.append((perf_counter() - started) * 1000)
    name = f"Assembly with {_ENTRIES:,} entries, {MESSAGES:,} messages"
    yield Figure(f"{name}, first", times[0], "The time allowed", 50)
    yield Figure(f"{name}, median", median(times), "The time allowed", 50, target=1)
