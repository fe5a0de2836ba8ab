"""Takes a change back by retiring its rows under their own seqs, so nothing is renumbered."""

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import MALFORMED, Refusal, phrase
from dsh_workbench.engines.base.jsontext import loads
from dsh_workbench.engines.log.change_history import WORKBENCH, AppliedPlan
from dsh_workbench.engines.log.reader import fetch_lines
from dsh_workbench.engines.log.rows import RECORD_VERSION, Rows
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.events import UNDO_RECORD, UNDONE_ROW


def find_change(session: Session, seq: int | None) -> AppliedPlan:
    """The change at `seq`, or our latest plan that is still in force."""
    for change in reversed(session.history.changes):
        if not change.undone and (change.seq == seq or (seq is None and change.author == WORKBENCH)):
            return change
    cause = (
        phrase("No plan is in force here.") if seq is None else phrase("No change in force is number {seq}.", seq=seq)
    )
    raise Refusal(Code.NOTHING_TO_UNDO, cause, phrase("`dsh-workbench changes SESSION` lists what was applied."))


def obstacle(session: Session, change: AppliedPlan) -> Refusal | None:
    """Why `change` cannot be undone now."""
    if change.undone:
        return Refusal(Code.NOTHING_TO_UNDO, phrase("It has already been undone."))
    if not (dependants := session.history.dependants(change)):
        return None
    if later := session.history.owner(dependants[-1]):
        return Refusal(
            Code.DEPENDS,
            phrase("Change {seq} by {author} builds on this one.", seq=later.seq, author=later.author),
            phrase("Undo that one first."),
        )
    return Refusal(
        Code.DEPENDS,
        phrase("DSH's row {seq} cites a message that this change wrote.", seq=dependants[-1]),
        phrase("Restore the backup from before the change instead."),
    )


def retiring_rows(session: Session, change: AppliedPlan, time: int) -> tuple[Rows, dict[int, bytes]]:
    """The rewritten rows of an undo, and the same rows as they are now."""
    if refusal := obstacle(session, change):
        raise refusal
    rows, lines = Rows(session.next_seq, time), fetch_lines(session, [*change.rows, *change.amended])
    for seq in change.rows:
        row = loads(lines[seq])
        data = {"version": RECORD_VERSION, "row": row}
        rows.amend({"type": UNDONE_ROW, "seq": seq, "time": row["time"], "data": data, "ignorable": True})
    try:
        rows.amended |= {seq: line.encode() for seq, line in change.amended.items()}
        is_whole = change.amended.keys() <= lines.keys()
    except MALFORMED:
        is_whole = False
    if not is_whole:
        cause = phrase("The record of change {seq} is malformed.", seq=change.seq)
        raise Refusal(Code.DAMAGED, cause, phrase("Restore the backup from before the change instead."))
    return rows, lines


def undo_rows(session: Session, change: AppliedPlan, time: int, undo_id: str) -> Rows:
    rows, lines = retiring_rows(session, change, time)
    record = {
        "undoId": undo_id,
        "change": change.seq,
        "planId": change.plan_id,
        "author": change.author,
        "tokens": change.tokens,
        "items": [{"effect": i.effect, "first": i.first, "last": i.last, "messages": i.messages} for i in change.items],
        "retired": change.rows,
        "amended": [{"seq": seq, "row": lines[seq].decode()} for seq in change.amended],
    }
    rows.add_record(UNDO_RECORD, record | session.config.recorded_rates)
    return rows
