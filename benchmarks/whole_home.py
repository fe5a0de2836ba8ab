"""`search` and `doctor` over a home of 20 times `--large`, beside only decompressing it."""

import shutil
from collections.abc import Iterator
from statistics import median

import zstandard

from benchmarks.figure import Figure
from benchmarks.generator import write_session
from benchmarks.lab import WORKBENCH, Lab, script
from dsh_workbench.engines.base.jsontext import loads
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.rows import encode_row

_COPIES = 20
_SHARES = (0.5, 0.3, 0.1, 0.06, 0.04)
_MEGABYTES_ALLOWED = 300
_COMMANDS = {
    "`search`, a rare word": ("search", "Zeppelin"),
    "`search`, common Chinese": ("search", "回归用例"),
    "`doctor`": ("doctor",),
}


def scans_against_decompression(lab: Lab) -> Iterator[Figure]:
    _fill_home(lab)
    commands = {name: (WORKBENCH, *arguments) for name, arguments in _COMMANDS.items()}
    commands["plain"] = (*script("decompress"), str(lab.home.sessions))
    rounds = [{name: _measure(lab, command) for name, command in commands.items()} for _ in range(lab.repeats)]
    costs = {name: [*map(median, zip(*(costs[name] for costs in rounds), strict=True))] for name in commands}
    plain = costs.pop("plain")[0]
    for name, (elapsed, busy, megabytes) in costs.items():
        yield Figure(f"{name}, {lab.large * _COPIES:,g} MB", elapsed, "Decompression on one core", plain, target=3)
        yield Figure(f"{name}, processor time (the ratio is cores used)", busy, "Its elapsed time", elapsed)
        yield Figure(f"{name}, peak memory of all processes", megabytes, "Allowed", _MEGABYTES_ALLOWED, "MB", 1)


def _measure(lab: Lab, command: tuple[str, ...]) -> list[float]:
    return [*map(float, lab.run(*script("measure_family"), *command)[1].split())]


def _fill_home(lab: Lab) -> None:
    """A few sessions, each copied under many ids: generating them all would take minutes."""
    shutil.rmtree(lab.home.root, ignore_errors=True)
    originals = Home(lab.folder / "originals")
    for number, share in enumerate(_SHARES):
        write_session(originals, f"original-{number}", lab.large * share, lab.seed + number, lab.folder)
    for log in originals.logs():
        first_frame = zstandard.ZstdDecompressor().decompressobj()
        header = loads(first_frame.decompress(log.path.read_bytes()))
        for session_id in (f"copy-{copy}-of-{log.id}" for copy in range(_COPIES)):
            folder = lab.home.folder_for(session_id, header["cwd"])
            folder.mkdir(parents=True)
            with (folder / log.path.name).open("wb") as file:
                frames.write_rows(file, [encode_row({**header, "id": session_id})], compressed=True)
                file.write(first_frame.unused_data)
    shutil.rmtree(originals.root)
