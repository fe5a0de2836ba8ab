"""Keeps two of our processes from changing one file at once. It is not in `files`, as filelock imports slowly."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, refusing_os_errors
from dsh_workbench.engines.base.files import make_private_folder


@contextmanager
def locked(folder: Path, name: str, way_out: Phrase) -> Iterator[None]:
    """Any system error in the block is refused too, with `way_out`."""
    with refusing_os_errors(Code.WRITE_FAILED, folder, way_out):
        lock = FileLock(make_private_folder(folder) / name, timeout=10, mode=0o600)
        with lock:
            yield
