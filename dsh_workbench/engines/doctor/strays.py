"""Files that stop DSH by where they lie, whatever they hold."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dsh_workbench.engines.log.home import Home, Log
from dsh_workbench.engines.log.reader import read_header
from dsh_workbench.engines.refusal import Refusal

_GENERATION = re.compile(r"session(\.v[1-9]\d*)?\.jsonl(\.zstd)?")
_SAMPLE = 24
"""Enough files to tell which kind a home keeps."""


def live_log(log: Log) -> Log:
    """Where a folder holds both plain and compressed logs, the newest of the kind that the home keeps."""
    logs = _generations(log) if log.in_home else []
    if len({other.compressed for other in logs}) < 2:
        return log
    compressed = _is_compressed(log.home)
    return max((other for other in logs if other.compressed == compressed), key=lambda other: other.named_format)


def rightful_log(log: Log) -> Log:
    """Where DSH looks for the session that the header names."""
    if log.in_home:
        with suppress(Refusal, OSError):
            header = read_header(log).header
            folder = log.home.folder_for(header["id"], header.get("cwd"))
            folder = log.path.parent if folder.exists() and folder.samefile(log.path.parent) else folder
            suffix = ".zstd" if not log.compressed and _is_compressed(log.home) else ""
            return Log(folder / (log.path.name + suffix), log.home)
    return log


def is_copy(log: Log, rightful: Log) -> bool:
    return rightful.path.parent != log.path.parent and bool(_generations(rightful))


def stray_files(log: Log) -> list[Path]:
    """Logs of the other kind beside this one, and logs loose in any workspace's folder."""
    if not log.in_home:
        return []
    beside = [other.path for other in _generations(log) if other.compressed != log.compressed]
    loose = [path for path in log.home.sessions.glob("*/*.jsonl*") if path.name.endswith((".jsonl", ".jsonl.zstd"))]
    return sorted([*beside, *filter(Path.is_file, loose)])


def _generations(log: Log) -> list[Log]:
    return [Log(path, log.home) for path in log.path.parent.glob("session*") if _GENERATION.fullmatch(path.name)]


def _is_compressed(home: Home) -> bool:
    """What most of its logs are; in a tie, DSH's default."""
    paths = (path for path in home.sessions.glob("*/*/session*") if _GENERATION.fullmatch(path.name))
    suffixes = [path.suffix for path in islice(paths, _SAMPLE)]
    return suffixes.count(".zstd") >= suffixes.count(".jsonl")
