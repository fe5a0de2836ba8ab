"""Paths as people type them, and as Windows needs them."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_LONG, _LONG_SHARE = "\\\\?\\", "\\\\?\\UNC\\"


def typed_path(text: str) -> Path:
    """A terminal quotes a path that is dropped on it; macOS's puts a backslash before each space instead."""
    import shlex  # reading a log does without

    text = text.strip()
    if sys.platform != "win32" and "\\" in text and not os.path.lexists(os.path.expanduser(text)):
        with suppress(ValueError):  # not one word of the shell's after all
            (word,) = shlex.split(text)
            return Path(os.path.expanduser(word))
    return Path(os.path.expanduser(text.strip("'\"")))


def with_wildcards(paths: Iterable[Path]) -> list[Path]:
    """Windows shells leave `*` and `?` to the program. Brackets, which cards' names often have, stay as they are."""
    import glob

    if sys.platform != "win32":
        return list(paths)
    return [Path(name) for path in paths for name in sorted(glob.glob(str(path).replace("[", "[[]"))) or [str(path)]]


def without_length_limit(path: Path) -> Path:
    """Windows stops at 260 characters unless a path has this prefix, and DSH spends five on a Chinese character."""
    if sys.platform != "win32" or str(path).startswith(_LONG):
        return path
    full = os.path.abspath(path)
    return Path(_LONG_SHARE + full[2:] if full.startswith("\\\\") else _LONG + full)


def link_target(path: Path) -> Path:
    """What to replace so that a link to a file stays a link."""
    return path.resolve() if path.is_symlink() else path


def plain(path: object) -> str:
    """Without that prefix: to show, and to name a file as DSH does."""
    return str(path).replace(_LONG_SHARE, "\\\\").replace(_LONG, "")
