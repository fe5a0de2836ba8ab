"""Files that stop DSH by where they lie, whatever they hold."""

import re
from contextlib import suppress
from pathlib import Path

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log.reader import read_header

_GENERATION = re.compile(r"session(\.v[1-9]\d*)?\.jsonl(\.zstd)?")


def live_log(log: Log) -> Log:
    """Where a folder holds both plain and compressed logs, the newest of the kind that the home keeps."""
    logs = _generations(log) if log.in_home else []
    if len({other.compressed for other in logs}) < 2:
        return log
    compressed = log.home.keeps_compressed_logs()
    return max((other for other in logs if other.compressed == compressed), key=lambda other: other.named_format)


def rightful_log(log: Log) -> Log:
    """Where DSH looks for the session that the header names."""
    if log.in_home and not log.in_database:
        with suppress(Refusal, OSError):
            header = read_header(log).header
            folder = log.home.folder_for(header["id"], header.get("cwd"))
            if folder.exists() and folder.samefile(log.path.parent):
                folder = log.path.parent
            suffix = ".zstd" if not log.compressed and log.home.keeps_compressed_logs() else ""
            return Log(folder / (log.path.name + suffix), log.home)
    return log


def is_copy(log: Log, rightful: Log) -> bool:
    return rightful.path.parent != log.path.parent and bool(_generations(rightful))


def stray_files(log: Log) -> list[Path]:
    """Plain logs beside a compressed one or the reverse, and logs loose in any workspace's folder."""
    if not log.in_home:
        return []
    beside = [other.path for other in _generations(log) if other.compressed != log.compressed]
    loose = [path for path in log.home.sessions.glob("*/*.jsonl*") if path.name.endswith((".jsonl", ".jsonl.zstd"))]
    return sorted([*beside, *filter(Path.is_file, loose)])


def _generations(log: Log) -> list[Log]:
    """Every log in the session's folder. For a session in the database there are none that DSH still reads."""
    paths = () if log.in_database else log.path.parent.glob("session*")
    return [Log(path, log.home) for path in paths if _GENERATION.fullmatch(path.name)]
