"""A branch that is free of a text. The original, and its backups, still hold it."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from dsh_workbench.engines.aftermath import after_branch
from dsh_workbench.engines.curation.projection import read_as_sent
from dsh_workbench.engines.jsontext import dumps, loads
from dsh_workbench.engines.log.branch import write_branch
from dsh_workbench.engines.log.commit import WRITE_FAILED
from dsh_workbench.engines.log.home import Home, Log
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.refusal import Refusal, refusing_os_errors, say
from dsh_workbench.engines.storage import replacing
from dsh_workbench.engines.workbench import Workbench

MARK = "[redacted]"
ORIGINAL_KEEPS_IT = say("The original session, and its backups, still hold the text.")
# DSH reads these as structure. Ids are checked afterwards, with everything else.
_STRUCTURE = {
    "type",
    "role",
    "kind",
    "form",
    "id",
    "callId",
    "toolCallId",
    "provider",
    "model",
    "format",
    "attachmentId",
}


def redact_to_branch(bench: Workbench, log: Log, text: str) -> tuple[Session, int]:
    """The branch, and how many occurrences it lost."""
    parent, redactor = read_as_sent(log), Redactor(text)
    for holder in filter(None, (parent.id, parent.header.get("parentSession"))):
        for path in _inherited_files(log.home, holder):  # any refusal must come before the first write
            with suppress(OSError, ValueError):
                Redactor(text).scrub(loads(path.read_bytes()))
    branch = write_branch(bench, parent, parent.context, "redacted", scrub=redactor.scrub)
    after_branch(bench, parent, branch)
    for path in _inherited_files(log.home, branch.id):
        with refusing_os_errors("write-failed", path, WRITE_FAILED), replacing(path) as file:
            file.write(dumps(redactor.scrub(loads(path.read_bytes()))))
    return branch, redactor.count


def _inherited_files(home: Home, session_id: str) -> list[Path]:
    own = (home.state_folder(session_id) / name for name in ("strategy.json", "interlude.json"))
    return [path for path in (*own, home.interlude_file(session_id)) if path.exists()]


class Redactor:
    def __init__(self, text: str) -> None:
        if not text.strip():
            raise Refusal("invalid", say("There is nothing to remove."), say("Type some text."))
        self._pattern = re.compile(re.escape(text), re.IGNORECASE)
        self._mark = "█" if self._pattern.search(MARK) else MARK
        self.count = 0

    def scrub(self, value: Any) -> Any:
        """Any JSON value without the text. Refuses if the text is also part of the value's structure."""
        clean = self._clean(value)
        if self._holds(clean):
            raise Refusal(
                "cannot-redact",
                say(
                    "That text is also part of the log's own structure, such as an id, a field's name or the workspace."
                ),
                say("Give a longer or more particular text."),
            )
        return clean

    def _clean(self, value: Any, key: str = "") -> Any:
        if isinstance(value, list):
            return [self._clean(item, key) for item in value]
        if isinstance(value, dict):
            clean = {name: self._clean(item, name) for name, item in value.items()}
            if clean.get("role") == "assistant" and clean.get("content") != value.get("content"):
                clean.get("source", {}).pop("replayState", None)  # its signatures are of the old text
            return clean
        if not isinstance(value, str) or key in _STRUCTURE:
            return value
        if key == "arguments" and (inner := _inner(value)) is not None and self._holds(inner):
            value = dumps(self._clean_values(inner)).decode()
        cleaned, count = self._pattern.subn(self._mark, value)
        self.count += count
        return cleaned

    def _clean_values(self, value: Any) -> Any:
        """A call's arguments are the model's own JSON, in which no key is structure."""
        if isinstance(value, dict):
            return {self._clean(name): self._clean_values(item) for name, item in value.items()}
        return [self._clean_values(item) for item in value] if isinstance(value, list) else self._clean(value)

    def _holds(self, value: Any) -> bool:
        if isinstance(value, dict):
            return any(map(self._holds, (*value, *value.values())))
        if isinstance(value, list):
            return any(map(self._holds, value))
        return isinstance(value, str) and self._pattern.search(value) is not None


def _inner(arguments: str) -> Any:
    with suppress(json.JSONDecodeError, RecursionError):
        return loads(arguments)
    return None
