import os
import platform
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import (
    advice,
    app,
    bridge,
    commands,
    extremes,
    interlude,
    reading,
    releases,
    screens,
    tavern,
    whole_home,
)
from benchmarks.figure import HEADING, Figure
from benchmarks.lab import Lab

BENCHMARKS: dict[str, Callable[[Lab], Iterator[Figure]]] = {
    "stats": reading.stats_against_dsh,
    "releases": releases.later_shapes,
    "commands": commands.commands_against_stats,
    "shapes": extremes.shapes,
    "start-up": extremes.start_up,
    "following": extremes.following,
    "suggest": advice.suggest_against_stats,
    "saving": advice.saving_against_pruner,
    "home": whole_home.scans_against_decompression,
    "start": app.first_rows,
    "keys": app.keys,
    "screens": screens.tour,
    "preview": app.preview,
    "clock": interlude.clock_step,
    "scan": interlude.scan,
    "lore": tavern.world_book,
    "bridge": bridge.bridge_against_dsh,
}
_MEGABYTES = click.FloatRange(min=0.1)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option(
    "--size", "sizes", type=_MEGABYTES, multiple=True, default=(5, 50, 500), help="MB, for stats; repeatable."
)
@click.option("--large", type=_MEGABYTES, default=50, show_default=True, help="MB, for the other benchmarks.")
@click.option("--repeats", type=click.IntRange(min=1), default=5, show_default=True, help="Runs behind each median.")
@click.option("--presses", type=click.IntRange(min=2), default=40, show_default=True, help="Presses of each key.")
@click.option("--seed", type=int, default=lambda: secrets.randbelow(10**6), help="Default: a fresh one.")
def main(names: tuple[str, ...], sizes: tuple[float, ...], large: float, repeats: int, presses: int, seed: int) -> None:
    """Print the named benchmarks, or all, as a Markdown table. Sizes are of the decompressed log."""
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    click.echo(f"Seed {seed}; medians of {repeats} runs; {presses} presses a key; {machine}.\n\n{HEADING}")
    with TemporaryDirectory(prefix="dsh-workbench-benchmarks-") as folder:
        lab = Lab(Path(folder).resolve(), seed, sizes, large, repeats, presses)
        for name in names or BENCHMARKS:
            for figure in BENCHMARKS[name](lab):
                click.echo(figure.row())


if __name__ == "__main__":
    main()
