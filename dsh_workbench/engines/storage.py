"""Private, durable files: folders 0700, files 0600, replaced whole or not at all."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from dsh_workbench.engines.jsontext import dumps, loads
from dsh_workbench.engines.refusal import Refusal, refusing_os_errors, say

Record = TypeVar("Record")


def make_private_folder(folder: Path) -> Path:
    # mkdir(parents=True) would give the parents the default mode.
    for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        missing.mkdir(0o700, exist_ok=True)
    return folder


def sync_folder(folder: Path) -> None:
    """Follows a rename that has happened, so it must not report failure. Windows and some mounts cannot do it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """A file, written at `scratch`, that takes the place of `path` if the block ends without error."""
    scratch = scratch or path.with_name(f".{os.urandom(8).hex()}.tmp")
    make_private_folder(scratch.parent)
    try:
        with open(scratch, "wb", opener=open_private) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(scratch, path)
    except BaseException:
        scratch.unlink(missing_ok=True)
        raise
    sync_folder(path.parent)


def file_name_for(title: str, suffix: str) -> str:
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]|^[.~]', "_", title[:60]) + suffix


def typed_path(text: str) -> Path:
    """Dropping a file on a terminal puts quotes around its path."""
    return Path(os.path.expanduser(text.strip().strip("'\"")))


def write_new_file(destination: str, data: bytes) -> Path:
    """At a path that the user typed. No file is ever replaced."""
    path = typed_path(destination)
    way_out = say("Choose a new file in a folder that you can write to.")
    with refusing_os_errors("write-failed", path, way_out), open(path, "xb", opener=open_private) as file:
        try:
            file.write(data)
            file.flush()
        except OSError:
            with suppress(OSError):
                file.close()
            path.unlink()  # a stump would pass for the export, and block the next try
            raise
    return path.resolve()


def save_record(path: Path, record: object, version: int = 1) -> None:
    way_out = say("Free some space or fix the folder's permissions, then try again.")
    with refusing_os_errors("write-failed", path, way_out), replacing(path) as file:
        file.write(dumps({"version": version, **msgspec.to_builtins(record)}))


def load_record(path: Path, kind: type[Record], version: int = 1) -> Record | None:
    """What `save_record` stored at `path`, or None if there is no such file."""
    try:
        stored = loads(path.read_bytes())
        if stored["version"] != version:
            raise ValueError(f"version {stored['version']}")
        return msgspec.convert(stored, kind, str_keys=True)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise Refusal(
            "unreadable",
            say("{path} cannot be read ({reason}).", path=str(path), reason=str(error)),
            say("If a newer dsh-workbench wrote it, upgrade; otherwise move it away."),
        ) from error
