"""The words by which scripts tell refusals apart. docs/commands.md explains those that commands give."""

from enum import StrEnum


class Code(StrEnum):
    """A word never changes."""

    # Finding a session or a thing
    NOT_FOUND = "not-found"
    AMBIGUOUS = "ambiguous"
    EXISTS = "exists"
    NOT_IN_HOME = "not-in-home"
    NO_SESSION = "no-session"
    LOADING = "loading"

    # A log and its state
    BUSY = "busy"
    DAMAGED = "damaged"
    OLD_FORMAT = "old-format"
    NEW_FORMAT = "new-format"
    IN_DATABASE = "in-database"
    BEHIND = "behind"
    UNSUPPORTED = "unsupported"
    WRONG_SESSION = "wrong-session"

    # Files
    UNREADABLE = "unreadable"
    WRITE_FAILED = "write-failed"
    BACKUP_FAILED = "backup-failed"
    TOO_LARGE = "too-large"
    """Past our limits; or, for a summary, past the model's window."""

    # Changes
    STALE = "stale"
    OVERLAP = "overlap"
    FIXED = "fixed"
    TOOL_PAIR = "tool-pair"
    NOT_A_RESULT = "not-a-result"
    NOT_A_REPLY = "not-a-reply"
    NOT_A_SUMMARY = "not-a-summary"
    NOT_EDITABLE = "not-editable"
    REGENERATED = "regenerated"
    EMPTY_TEXT = "empty-text"
    NOT_SMALLER = "not-smaller"
    NO_PATCH = "no-patch"
    UNFINISHED = "unfinished"
    BREAKS_RULES = "breaks-rules"
    NOTHING_TO_UNDO = "nothing-to-undo"
    DEPENDS = "depends"
    CANNOT_REDACT = "cannot-redact"

    # What someone typed
    EMPTY = "empty"
    INVALID = "invalid"
    INVALID_BUDGET = "invalid-budget"
    INVALID_PATCH = "invalid-patch"
    INVALID_PLAN = "invalid-plan"
    INVALID_RESOURCE = "invalid-resource"
    INVALID_SETTINGS = "invalid-settings"
    INVALID_STRATEGY = "invalid-strategy"
    INVALID_TIME = "invalid-time"

    # Summaries
    ASK_FIRST = "ask-first"
    NO_KEY = "no-key"
    BAD_KEY = "bad-key"
    NO_BALANCE = "no-balance"
    ENDPOINT_FAILED = "endpoint-failed"
    CUT_OFF = "cut-off"
    STALLED = "stalled"
    STOPPED = "stopped"
    UNREACHABLE = "unreachable"
    """An endpoint; or, from `suggest`, a budget."""

    # Strategies, role-play and the app
    ASSEMBLER_ACTIVE = "assembler-active"
    READ_ONLY = "read-only"
    NOT_A_CARD = "not-a-card"
    NOT_A_FRAGMENT = "not-a-fragment"
    NOT_RUN = "not-run"
    BOUND = "bound"
    NO_EXTRA = "no-extra"
    EDITOR_FAILED = "editor-failed"
