"""Edits a text in the user's own editor."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import retrying
from dsh_workbench.engines.base.terminal_text import Editable


def edit_externally(text: str, environ: Mapping[str, str]) -> str:
    editor = environ.get("VISUAL") or environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    way_out = phrase("Set EDITOR to an editor that waits until you close the file, such as `code --wait`.")
    editable = Editable(text)
    with (
        refusing_os_errors(Code.EDITOR_FAILED, editor, way_out),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
    ):
        path = Path(folder, "message.md")
        path.write_text(editable.text, "utf-8")
        try:
            subprocess.run([*_command(editor, environ.get("PATH")), str(path)], check=True)
            edited = retrying(lambda: path.read_text("utf-8-sig"))
        except (subprocess.CalledProcessError, ValueError) as error:
            raise Refusal(
                Code.EDITOR_FAILED, phrase("The text is unchanged: {reason}", reason=str(error)), way_out
            ) from error
    # Most editors end the file with a newline of their own.
    return editable.restore(edited if text.endswith("\n") else edited.removesuffix("\n"))


def _command(editor: str, search_path: str | None) -> list[str]:
    """The editor's command line, with its program looked up: Windows cannot start `code.cmd` by its bare name."""
    if whole := shutil.which(editor, path=search_path):  # a path with spaces works without quotes
        return [whole]
    program, *arguments = (word.strip('"') for word in shlex.split(editor, posix=os.name == "posix"))
    return [shutil.which(program, path=search_path) or program, *arguments]
