"""Private, durable files: folders 0700, files 0600, replaced whole or not at all."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import FileInUse, Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.jsontext import dumps, loads
from dsh_workbench.engines.base.paths import plain, typed_path, without_length_limit

if sys.platform != "win32":
    import fcntl

Record = TypeVar("Record")
Result = TypeVar("Result")
RETRY_SECONDS = 4.0


def retrying(action: Callable[[], Result]) -> Result:
    """Retries `action` on Windows, which denies access to a file that a scanner, indexer or other reader has open."""
    deadline = time.monotonic() + RETRY_SECONDS
    while True:
        try:
            return action()
        except PermissionError as error:
            if sys.platform != "win32":
                raise
            if time.monotonic() > deadline:
                raise FileInUse(error.errno, error.strerror, error.filename2 or error.filename) from error
            time.sleep(0.05)


def open_to_read(path: Path) -> BufferedReader:
    return retrying(lambda: path.open("rb"))


def remove(path: Path) -> None:
    retrying(lambda: path.unlink(missing_ok=True))


def sync(descriptor: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache."""
    if sys.platform == "darwin":
        with suppress(OSError):  # network and FAT volumes have only `fsync`
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def make_private_folder(folder: Path) -> Path:
    # mkdir(parents=True) would give the parents the default mode.
    for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        missing.mkdir(0o700, exist_ok=True)
    return folder


def sync_folder(folder: Path) -> None:
    """Never raises, as the rename that it makes durable has happened. Windows and some mounts cannot sync a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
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
            sync(file.fileno())
        retrying(lambda: os.replace(scratch, path))
    except BaseException:
        with suppress(OSError):  # the first error is the one to report
            scratch.unlink()
        raise
    sync_folder(path.parent)


def file_name_for(title: str, suffix: str) -> str:
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]|^[.~]', "_", title[:60]) + suffix


def write_new_file(destination: str, data: bytes) -> Path:
    """Writes to a path that the user typed. No file is ever replaced."""
    path = without_length_limit(typed_path(destination))
    way_out = phrase("Choose a new file in a folder that you can write to.")
    with refusing_os_errors(Code.WRITE_FAILED, path, way_out), open(path, "xb", opener=open_private) as file:
        try:
            file.write(data)
            file.flush()
        except OSError:
            with suppress(OSError):
                file.close()
            path.unlink()  # a partial file would pass for the export, and block the next try
            raise
    return Path(plain(os.path.abspath(path)))


def save_record(path: Path, record: object, version: int = 1) -> None:
    way_out = phrase("Free some space or fix the folder's permissions, then try again.")
    with refusing_os_errors(Code.WRITE_FAILED, path, way_out), replacing(path) as file:
        file.write(dumps({"version": version, **msgspec.to_builtins(record)}))


def load_record(path: Path, kind: type[Record], version: int = 1) -> Record | None:
    """What `save_record` stored at `path`, or None if there is no such file."""
    with refusing_os_errors(Code.UNREADABLE, path, phrase("It was left alone. Check that it is yours to read.")):
        try:
            data = retrying(path.read_bytes)
        except (FileNotFoundError, NotADirectoryError):
            return None
    try:
        stored = loads(data)
        if stored["version"] != version:
            raise ValueError(f"version {stored['version']}")
        return msgspec.convert(stored, kind, str_keys=True)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise Refusal(
            Code.UNREADABLE,
            phrase("{path} cannot be read ({reason}).", path=path, reason=str(error)),
            phrase("If a newer dsh-workbench wrote it, upgrade; otherwise move it away."),
        ) from error
