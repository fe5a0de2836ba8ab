"""Makes a branch without a given text. The original session, and its backups, still hold it."""

import json
import re
from contextlib import suppress
from itertools import chain
from typing import Any

from dsh_workbench.engines.actions.side_state import branch_with_state, states_of
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.jsontext import dumps, loads
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.branch import draft_branch
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.plans.projection import read_as_sent

MARK = "[redacted]"
ORIGINAL_KEEPS_IT = phrase("The original session, and its backups, still hold the text.")
_LABEL = "redacted"
_REVEALING_PREFIX = 8
"""A shortened title or label can keep the text's start. From this many characters on, that start is redacted too."""
# These are read as structure. A text that occurs in one is refused, as changing it would break the session.
_STRUCTURE = {"type", "role", "kind", "form", "id", "sessionId", "provider", "model", "format", "status", "mode"}
_STRUCTURE |= {"position", "logic", "identifier"}
_LOG_STRUCTURE = {
    *_STRUCTURE,
    *("callId", "toolCallId", "attachmentId", "compactionId", "mediaType", "name", "toolName", "required"),
    *("surfaceOp", "reason", "operation", "phase", "preset", "agentPreset", "policy", "reasoningEffort"),
    *("systemPromptUpdate", "toolUpdate", "state", "cwd"),
}


def redact_to_branch(env: Environment, log: Log, text: str) -> tuple[Session, int]:
    """Returns the branch, and how many occurrences were removed."""
    parent, redactor = read_as_sent(log), Redactor(text)
    _dry_run(env, parent, text)
    draft = draft_branch(env, parent, parent.context, _LABEL, scrub=redactor.scrub_row)
    return branch_with_state(env, parent, draft, redactor.clean), redactor.count


def _dry_run(env: Environment, parent: Session, text: str) -> None:
    """Any refusal must come before the first write."""
    redactor = Redactor(text)
    redactor.scrub({"id": [parent.id, parent.header.get("agentPreset")]})
    for state in states_of(env, parent.log):
        try:
            state.check_cleaning(parent, redactor.scrub)
        except Refusal as refusal:
            if refusal.code == Code.INVALID:  # the text is one of the few words that a field allows
                raise _is_structure() from refusal
            raise
    rows = map(loads, frames.read_lines(parent.log))
    messages = (node.message for node in parent.context)
    if not redactor.count and not any(map(redactor.holds, chain(messages, rows))):
        cause = phrase("The session does not hold that text, so nothing was written.")
        raise Refusal(Code.NOT_FOUND, cause, phrase("Check its spelling."))


def _is_structure() -> Refusal:
    cause = phrase("That text is also part of the log's own structure, such as an id, a field's name or the workspace.")
    return Refusal(Code.CANNOT_REDACT, cause, phrase("Give a longer or more particular text."))


class Redactor:
    def __init__(self, text: str) -> None:
        if not text.strip():
            raise Refusal(Code.INVALID, phrase("There is nothing to remove."), phrase("Type some text."))
        # Tool output that is itself JSON holds the text escaped.
        spellings = dict.fromkeys((json.dumps(text)[1:-1], dumps(text).decode()[1:-1], text))
        self._pattern = re.compile("|".join(map(re.escape, spellings)), re.IGNORECASE)
        start, ending = re.escape(text[:_REVEALING_PREFIX]), rf"(?=…| \({_LABEL}(?: \d+)?\)$)"
        self._cut_short = re.compile(f"(?=({start}.{{0,{len(text)}}}?){ending})", re.IGNORECASE)
        self._text = text.lower()
        self._mark = "█" if self._pattern.search(MARK) else MARK
        self.count = 0

    def clean(self, value: Any) -> Any:
        """`scrub` without its check, for a value that the dry run has already checked."""
        return self._clean(value, _STRUCTURE)

    def scrub_row(self, row: Any) -> Any:
        return self.scrub(row, _LOG_STRUCTURE)

    def scrub(self, value: Any, structure: set[str] = _STRUCTURE) -> Any:
        """Any JSON value without the text. Refuses if the text is also part of the value's structure."""
        clean = self._clean(value, structure)
        if self.holds(clean):
            raise _is_structure()
        return clean

    def _clean(self, value: Any, structure: set[str], key: str = "") -> Any:
        if isinstance(value, list):
            return [self._clean(item, structure, key) for item in value]
        if isinstance(value, dict):
            if key == "attachment":  # here the name is content
                structure = structure - {"name"}
            clean = {name: self._clean(item, structure, name) for name, item in value.items()}
            if clean.get("role") == "assistant" and clean.get("content") != value.get("content"):
                clean.get("source", {}).pop("replayState", None)  # its signatures are of the old text
            return clean
        if not isinstance(value, str) or key in structure:
            return value
        if key == "arguments":
            arguments = _parsed(value)
            if arguments is not None and self.holds([arguments, value]):
                value = dumps(self._clean_values(arguments)).decode()
        return self._clean_text(value)

    def _clean_text(self, value: str) -> str:
        cleaned, count = self._pattern.subn(self._mark, value)
        self.count += count
        for match in reversed(list(self._cut_short.finditer(cleaned))):
            if self._text.startswith(match[1].lower()) and cleaned.startswith(match[1], match.start()):
                cleaned = cleaned[: match.start()] + self._mark + cleaned[match.end(1) :]
                self.count += 1
        return cleaned

    def _clean_values(self, value: Any) -> Any:
        """A call's arguments are the model's own JSON, in which no key is structure."""
        if isinstance(value, dict):
            return {self._clean_text(name): self._clean_values(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._clean_values(item) for item in value]
        written = value if isinstance(value, str) else json.dumps(value)  # a number too, which then becomes a string
        return self._clean_text(written) if self.holds(written) else value

    def holds(self, value: Any) -> bool:
        if isinstance(value, dict):
            return any(map(self.holds, (*value, *value.values())))
        if isinstance(value, list):
            return any(map(self.holds, value))
        return isinstance(value, str) and self._pattern.search(value) is not None


def _parsed(arguments: str) -> Any:
    with suppress(json.JSONDecodeError, RecursionError):
        return loads(arguments)
    return None
