"""Each kind of trouble, as the user hears of it."""

from typing import Any, NamedTuple

from dsh_workbench.engines.base.errors import Phrase, say
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.log.unknown import listed

NOTHING = say("Nothing.")
MANUAL_CODES = ("unreadable", "rejected")
_FAILS = say("It opens the session, and then every request fails.")
_BRANCH = say("Write the conversation into a new session; the original stays as it is.")
_ONLY_CONTEXT = say("Nothing that the model reads. Messages already compacted away stay in the original only.")


class Problem(NamedTuple):
    code: str
    dsh_says: Phrase
    cause: Phrase
    repair: Phrase
    loses: Phrase = NOTHING
    suspects: tuple[int, ...] = ()
    """Messages to look at in the curation screen."""
    is_certain: bool = True
    """Otherwise it is repaired only when the user names the session."""

    def as_json(self) -> Json:
        return {name: str(value) if isinstance(value, Phrase) else value for name, value in self._asdict().items()}


def _refuses(words: str) -> Phrase:
    return say("It refuses the session: “{words}”.", words=words)


def of_rows(code: str, seqs: list[Any]) -> Problem:
    rows = ", ".join(map(str, seqs[:8])) + (f" (+{len(seqs) - 8})" if len(seqs) > 8 else "")
    kinds = {
        "unknown-event": (
            _refuses("unknown to this harness"),
            say("Events of a type that DSH does not know are not marked ignorable (rows {rows}).", rows=rows),
            say("Mark them ignorable."),
            NOTHING,
        ),
        "missing-id": (
            _refuses("lacks an identified message"),
            say("Messages have no id (rows {rows}).", rows=rows),
            say("Give each an id."),
            NOTHING,
        ),
        "bad-shape": (
            say("It refuses the session as invalid."),
            say("Rows lack a member, or use an older format's syntax (rows {rows}).", rows=rows),
            say("Restore their shape."),
            NOTHING,
        ),
        "empty-call": (
            _FAILS,
            say("Tool calls have an empty id or name (rows {rows}).", rows=rows),
            say("Give each call, and its result, an id and a name."),
            NOTHING,
        ),
        "lone-surrogate": (
            _FAILS,
            say("Messages hold half of an emoji, which the provider rejects (rows {rows}).", rows=rows),
            say("Put a replacement character in its place."),
            say("Those half characters."),
        ),
        "stray-rows": (
            _refuses("seq gap"),
            say("Two processes wrote the log, and one left stray rows (rows {rows}).", rows=rows),
            say("Remove the stray rows; the conversation after them stays."),
            say("Only the stray rows, which hold no prompt or reply."),
        ),
        "result-outside-turn": (
            _refuses("outside an open turn"),
            say("Tool output was replaced between turns (rows {rows}).", rows=rows),
            say("Move the new text into the result itself."),
            say("The text that it replaced, which stays in the backup."),
        ),
        "split-pair": (
            _FAILS,
            say("A replacement hides a tool call or its result, but not both (rows {rows}).", rows=rows),
            say("Take that replacement back."),
            say("The replacement's own text; what it hid comes back."),
        ),
        "orphan-call": (
            _refuses("unresolved tool call"),
            say("Tool calls have no result (rows {rows}).", rows=rows),
            say("In a new session, give each a result which says that the outcome is unknown."),
            _ONLY_CONTEXT,
        ),
        "bad-row": (
            say("It refuses the session as invalid."),
            say("Lines are not events at all (at rows {rows}).", rows=rows),
            say("Leave them out."),
            say("Whatever those lines held."),
        ),
        "missing-rows": (
            _refuses("seq gap"),
            say("Rows are missing: {rows}.", rows=rows),
            _BRANCH,
            say("Whatever those rows held; they are not in the file."),
        ),
    }
    return Problem(code, *kinds[code])


def doubt(code: str, names: list[str]) -> Problem:
    says = say("It may refuse the session. If your DSH opens it, a later release wrote this and nothing is wrong.")
    kinds = {
        "unknown-event": (
            say("Rows have a type that we do not know, and are not marked ignorable: {names}.", names=listed(names)),
            say("Only if DSH refuses the session: mark them ignorable."),
            say("Their effect, in a DSH that does not know them."),
        ),
        "unknown-member": (
            say("The header or rows have a member or source that we do not know: {names}.", names=listed(names)),
            say("Only if DSH refuses the session: take those out."),
            say("What they say, which stays in the backup."),
        ),
    }
    return Problem(code, says, *kinds[code], is_certain=False)


def too_new(cause: Phrase) -> Problem:
    says = say("A later release probably opens the session.")
    return Problem("unreadable", says, cause, say("Upgrade dsh-workbench."), is_certain=False)


def corrupt_frames(count: int) -> Problem:
    cause = say("Compressed frames that cannot be read: {n}.", n=count)
    return Problem(
        "corrupt-frame",
        _refuses("corrupt"),
        cause,
        say("Salvage everything before and after them."),
        say("The rows in those frames."),
    )


def torn_tail() -> Problem:
    cause, repair = say("The last write was cut short."), say("Keep its whole rows, and remove the rest.")
    return Problem("torn-tail", say("It heals this itself."), cause, repair, say("The unfinished end of that write."))


def one_frame() -> Problem:
    cause = say("The first compressed frame holds more than the header, as after recompressing the file.")
    return Problem(
        "one-frame",
        say("It refuses the session, and may not start at all."),
        cause,
        say("Write the same rows in frames again."),
    )


def stray_file(path: str, destination: str) -> Problem:
    cause = say("{path} does not belong under DSH's sessions folder.", path=path)
    return Problem(
        "stray-file",
        say("It refuses the session, and may not start at all."),
        cause,
        say("Move it to {path}.", path=destination),
    )


def misplaced(path: str) -> Problem:
    cause = say("The log's folder was renamed or moved, or the log was decompressed.")
    return Problem("misplaced", say("It cannot open the session."), cause, say("Move it to {path}.", path=path))


def old_format(version: int, flaw: Phrase | None) -> Problem:
    cause = flaw or say("The session has format {format}, which not every DSH can migrate.", format=version)
    repair = say("Write the conversation to a new session, for DSH 0.2 or later. The original stays.")
    return Problem("old-format", say("It may refuse to migrate the session."), cause, repair, _ONLY_CONTEXT)


def broken_structure(cause: Phrase) -> Problem:
    return Problem("structure", say("It refuses the session as invalid."), cause, _BRANCH, _ONLY_CONTEXT)


def beyond_repair(cause: Phrase) -> Problem:
    return Problem("unreadable", say("It cannot open the session."), cause, say("None here; a backup may help."))


def failing(code: str, error: str, suspects: tuple[int, ...]) -> Problem:
    says = say("Its last request failed: “{error}”.", error=error)
    undoable = say("Nothing for good: it is an ordinary change, which can be undone.")
    kinds = {
        "overflow": (
            say("The context is too large to send, or to compact in one piece."),
            say("Mask old tool output, and digest old turns if that is not enough."),
            undoable,
        ),
        "too-many-images": (
            say("The context holds more images than the endpoint takes."),
            say("Leave out all but the newest images."),
            undoable,
        ),
        "rejected": (
            say("The provider rejects something in the context, such as a text that trips its filter."),
            say("Only you can tell which: drop, mask or edit the likely messages."),
            NOTHING,
        ),
    }
    return Problem(code, says, *kinds[code], suspects)
