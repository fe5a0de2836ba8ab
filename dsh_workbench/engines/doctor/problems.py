"""Each kind of trouble, as the user hears of it."""

from typing import Any, NamedTuple

from dsh_workbench.engines.base.errors import Phrase, phrase
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.log.unknown import listed

NOTHING = phrase("Nothing.")
MANUAL_CODES = ("unreadable", "rejected")
_FAILS = phrase("It opens the session, and then every request fails.")
_BRANCH = phrase("Write the conversation into a new session; the original stays as it is.")
_ONLY_CONTEXT = phrase("Nothing that the model reads. Messages already compacted away stay in the original only.")


class Problem(NamedTuple):
    code: str
    dsh_says: Phrase
    cause: Phrase
    repair: Phrase
    loses: Phrase = NOTHING
    suspects: tuple[int, ...] = ()
    """Messages to look at in the curation screen."""
    is_certain: bool = True
    """If not, the problem is repaired only when the user names the session."""

    def as_json(self) -> Json:
        return {name: str(value) if isinstance(value, Phrase) else value for name, value in self._asdict().items()}


def _refuses(words: str) -> Phrase:
    return phrase("It refuses the session: “{words}”.", words=words)


def of_rows(code: str, seqs: list[Any]) -> Problem:
    rows = ", ".join(map(str, seqs[:8]))
    if len(seqs) > 8:
        rows += f" (+{len(seqs) - 8})"
    kinds = {
        "unknown-event": (
            _refuses("unknown to this harness"),
            phrase("Events of a type that DSH does not know are not marked ignorable (rows {rows}).", rows=rows),
            phrase("Mark them ignorable."),
            NOTHING,
        ),
        "missing-id": (
            _refuses("lacks an identified message"),
            phrase("Messages have no id (rows {rows}).", rows=rows),
            phrase("Give each an id."),
            NOTHING,
        ),
        "bad-shape": (
            phrase("It refuses the session as invalid."),
            phrase("Rows lack a member, or use an older format's syntax (rows {rows}).", rows=rows),
            phrase("Restore their shape."),
            NOTHING,
        ),
        "empty-call": (
            _FAILS,
            phrase("Tool calls have an empty id or name (rows {rows}).", rows=rows),
            phrase("Give each call, and its result, an id and a name."),
            NOTHING,
        ),
        "lone-surrogate": (
            _FAILS,
            phrase("Messages hold half of an emoji, which the provider rejects (rows {rows}).", rows=rows),
            phrase("Put a replacement character in its place."),
            phrase("Those half characters."),
        ),
        "stray-rows": (
            _refuses("seq gap"),
            phrase("Two processes wrote the log, and one left stray rows (rows {rows}).", rows=rows),
            phrase("Remove the stray rows; the conversation after them stays."),
            phrase("Only the stray rows, which hold no prompt or reply."),
        ),
        "result-outside-turn": (
            _refuses("outside an open turn"),
            phrase("Tool output was replaced between turns (rows {rows}).", rows=rows),
            phrase("Move the new text into the result itself."),
            phrase("The text that it replaced, which stays in the backup."),
        ),
        "split-pair": (
            _FAILS,
            phrase("A replacement hides a tool call or its result, but not both (rows {rows}).", rows=rows),
            phrase("Take that replacement back."),
            phrase("The replacement's own text; what it hid comes back."),
        ),
        "orphan-call": (
            _refuses("unresolved tool call"),
            phrase("Tool calls have no result (rows {rows}).", rows=rows),
            phrase("In a new session, give each a result which says that the outcome is unknown."),
            _ONLY_CONTEXT,
        ),
        "bad-row": (
            phrase("It refuses the session as invalid."),
            phrase("Lines are not events at all (at rows {rows}).", rows=rows),
            phrase("Leave them out."),
            phrase("Whatever those lines held."),
        ),
        "missing-rows": (
            _refuses("seq gap"),
            phrase("Rows are missing: {rows}.", rows=rows),
            _BRANCH,
            phrase("Whatever those rows held; they are not in the file."),
        ),
    }
    return Problem(code, *kinds[code])


def doubt(code: str, names: list[str]) -> Problem:
    """Something that we do not know, and that the user's DSH may or may not accept."""
    says = phrase("It may refuse the session. If your DSH opens it, a later release wrote this and nothing is wrong.")
    kinds = {
        "unknown-event": (
            phrase("Rows have a type that we do not know, and are not marked ignorable: {names}.", names=listed(names)),
            phrase("Only if DSH refuses the session: mark them ignorable."),
            phrase("Their effect, in a DSH that does not know them."),
        ),
        "unknown-member": (
            phrase("The header or rows have a member or source that we do not know: {names}.", names=listed(names)),
            phrase("Only if DSH refuses the session: take those out."),
            phrase("What they say, which stays in the backup."),
        ),
    }
    return Problem(code, says, *kinds[code], is_certain=False)


def too_new(cause: Phrase) -> Problem:
    says = phrase("A later release probably opens the session.")
    return Problem("unreadable", says, cause, phrase("Upgrade dsh-workbench."), is_certain=False)


def corrupt_frames(count: int) -> Problem:
    cause = phrase("Compressed frames that cannot be read: {n}.", n=count)
    return Problem(
        "corrupt-frame",
        _refuses("corrupt"),
        cause,
        phrase("Salvage everything before and after them."),
        phrase("The rows in those frames."),
    )


def torn_tail() -> Problem:
    cause, repair = phrase("The last write was cut short."), phrase("Keep its whole rows, and remove the rest.")
    return Problem(
        "torn-tail", phrase("It heals this itself."), cause, repair, phrase("The unfinished end of that write.")
    )


def one_frame() -> Problem:
    cause = phrase("The first compressed frame holds more than the header, as after recompressing the file.")
    return Problem(
        "one-frame",
        phrase("It refuses the session, and may not start at all."),
        cause,
        phrase("Write the same rows in frames again."),
    )


def stray_file(path: str, destination: str) -> Problem:
    cause = phrase("{path} does not belong under DSH's sessions folder.", path=path)
    return Problem(
        "stray-file",
        phrase("It refuses the session, and may not start at all."),
        cause,
        phrase("Move it to {path}.", path=destination),
    )


def misplaced(path: str) -> Problem:
    cause = phrase("The log's folder was renamed or moved, or the log was decompressed.")
    return Problem("misplaced", phrase("It cannot open the session."), cause, phrase("Move it to {path}.", path=path))


def old_format(version: int, damage: Phrase | None) -> Problem:
    cause = damage or phrase("The session has format {format}, which not every DSH can migrate.", format=version)
    repair = phrase("Write the conversation to a new session, for DSH 0.2 or later. The original stays.")
    return Problem("old-format", phrase("It may refuse to migrate the session."), cause, repair, _ONLY_CONTEXT)


def broken_structure(cause: Phrase) -> Problem:
    return Problem("structure", phrase("It refuses the session as invalid."), cause, _BRANCH, _ONLY_CONTEXT)


def beyond_repair(cause: Phrase) -> Problem:
    return Problem("unreadable", phrase("It cannot open the session."), cause, phrase("None here; a backup may help."))


def failing(code: str, error: str, suspects: tuple[int, ...]) -> Problem:
    says = phrase("Its last request failed: “{error}”.", error=error)
    undoable = phrase("Nothing for good: it is an ordinary change, which can be undone.")
    kinds = {
        "overflow": (
            phrase("The context is too large to send, or to compact in one piece."),
            phrase("Mask old tool output, and digest old turns if that is not enough."),
            undoable,
        ),
        "too-many-images": (
            phrase("The context holds more images than the endpoint takes."),
            phrase("Leave out all but the newest images."),
            undoable,
        ),
        "rejected": (
            phrase("The provider rejects something in the context, such as a text that trips its filter."),
            phrase("Only you can tell which: drop, mask or edit the likely messages."),
            NOTHING,
        ),
    }
    return Problem(code, says, *kinds[code], suspects)
