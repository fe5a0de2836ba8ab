"""Takes an applied plan back. Its rows are retired: each becomes an ignorable row with the same seq."""

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import MALFORMED, Refusal, phrase
from dsh_workbench.engines.base.jsontext import loads
from dsh_workbench.engines.log.change_history import WORKBENCH, AppliedPlan
from dsh_workbench.engines.log.reader import fetch_lines
from dsh_workbench.engines.log.rows import RECORD_VERSION, Rows
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.events import UNDO_RECORD, UNDONE_ROW


def find_applied_plan(session: Session, seq: int | None) -> AppliedPlan:
    """The applied plan at `seq`, or our latest one that is still in force."""
    for applied in reversed(session.history.plans):
        is_wanted = applied.author == WORKBENCH if seq is None else applied.seq == seq
        if is_wanted and not applied.undone:
            return applied
    if seq is None:
        cause = phrase("No plan is in force here.")
    else:
        cause = phrase("No change in force is number {seq}.", seq=seq)
    raise Refusal(Code.NOTHING_TO_UNDO, cause, phrase("`dsh-workbench changes SESSION` lists what was applied."))


def obstacle(session: Session, applied: AppliedPlan) -> Refusal | None:
    """Why `applied` cannot be undone now."""
    if applied.undone:
        return Refusal(Code.NOTHING_TO_UNDO, phrase("It has already been undone."))
    dependants = session.history.dependants(applied)
    if not dependants:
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


def retiring_rows(session: Session, applied: AppliedPlan, time: int) -> tuple[Rows, dict[int, bytes]]:
    """The rewritten rows of an undo, and the same rows as they are now."""
    if refusal := obstacle(session, applied):
        raise refusal
    rows = Rows(session.next_seq, time)
    lines = fetch_lines(session, [*applied.rows, *applied.amended])
    for seq in applied.rows:
        row = loads(lines[seq])
        data = {"version": RECORD_VERSION, "row": row}
        rows.amend({"type": UNDONE_ROW, "seq": seq, "time": row["time"], "data": data, "ignorable": True})
    try:
        rows.amended |= {seq: line.encode() for seq, line in applied.amended.items()}
        is_whole = applied.amended.keys() <= lines.keys()
    except MALFORMED:
        is_whole = False
    if not is_whole:
        cause = phrase("The record of change {seq} is malformed.", seq=applied.seq)
        raise Refusal(Code.DAMAGED, cause, phrase("Restore the backup from before the change instead."))
    return rows, lines


def undo_rows(session: Session, applied: AppliedPlan, time: int, undo_id: str) -> Rows:
    rows, lines = retiring_rows(session, applied, time)
    record = {
        "undoId": undo_id,
        "change": applied.seq,
        "planId": applied.plan_id,
        "author": applied.author,
        "tokens": applied.tokens,
        "items": [
            {"effect": item.effect, "first": item.first, "last": item.last, "messages": item.messages}
            for item in applied.items
        ],
        "retired": applied.rows,
        "amended": [{"seq": seq, "row": lines[seq].decode()} for seq in applied.amended],
    }
    rows.add_record(UNDO_RECORD, record | session.config.recorded_rates)
    return rows
