"""Paths as people type them, and as Windows needs them."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# The prefixes that lift Windows's limit on a path's length, for a drive and for a network share.
_LONG = "\\\\?\\"
_LONG_SHARE = "\\\\?\\UNC\\"


def typed_path(text: str) -> Path:
    """A terminal quotes a path that is dropped on it; macOS's puts a backslash before each space instead."""
    import shlex  # with `glob`, half a millisecond that every command would pay

    text = text.strip()
    if sys.platform != "win32" and "\\" in text and not os.path.lexists(os.path.expanduser(text)):
        with suppress(ValueError):  # it is not a single shell word after all
            (word,) = shlex.split(text)
            return Path(os.path.expanduser(word))
    return Path(os.path.expanduser(text.strip("'\"")))


def with_wildcards(paths: Iterable[Path]) -> list[Path]:
    """Windows shells leave `*` and `?` to the program. Brackets, which cards' names often have, stay as they are."""
    if sys.platform != "win32":
        return list(paths)
    import glob

    expanded: list[Path] = []
    for path in paths:
        matches = sorted(glob.glob(str(path).replace("[", "[[]")))
        expanded.extend(map(Path, matches or [str(path)]))
    return expanded


def without_length_limit(path: Path) -> Path:
    """Adds the prefix that lifts Windows's 260-character limit. DSH spells one Chinese character with five."""
    if sys.platform != "win32" or str(path).startswith(_LONG):
        return path
    full = os.path.abspath(path)
    return Path(_LONG_SHARE + full[2:] if full.startswith("\\\\") else _LONG + full)


def link_target(path: Path) -> Path:
    """What to replace so that a link to a file stays a link."""
    return path.resolve() if path.is_symlink() else path


def plain(path: object) -> str:
    """The path without Windows's long-path prefix: for showing, and for naming a file as DSH does."""
    return str(path).replace(_LONG_SHARE, "\\\\").replace(_LONG, "")
