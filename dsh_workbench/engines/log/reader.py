"""Reads a log into a session. Readers take no lock."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import MALFORMED, Refusal, damaged, phrase, refusing_os_errors
from dsh_workbench.engines.base.jsontext import Json, loads
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log import closing, frames, rules
from dsh_workbench.engines.log.calibration import calibrate
from dsh_workbench.engines.log.legacy import fold_legacy
from dsh_workbench.engines.log.rows import Rows, encode_row
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.events import UNDONE_ROW


def read_session(log: Log, progress: frames.Progress | None = None, beside_strays: bool = False) -> Session:
    """The session as DSH would resume it. Refuses with `damaged` where DSH would refuse or fail every request."""
    if not beside_strays:
        _check_no_stray_copy(log)
    lines = frames.read_lines(log, progress, ahead=True)
    header = next(lines, b"")
    session = Session(log, rules.parse_header(header))
    if log.compressed and log.in_home and not frames.first_frame_is(log, header):
        raise damaged("The first compressed frame holds more than the header line, as after recompressing the file.")
    if session.is_current_format:
        fold_lines(session, lines)
    else:
        fold_legacy(session, lines)
        rules.check_sendable(session.context, session.config.system_in_history)
    calibrate(session)
    with refusing_os_errors(Code.UNREADABLE, log.path, phrase("Check that the file is there and yours to read.")):
        is_torn = frames.has_torn_tail(log)
    if is_torn:
        cause = phrase("The log's last write is cut short (a torn tail); the whole rows before it were read.")
        session.write_blockers.append(
            Refusal(Code.DAMAGED, cause, phrase("Open the session once in DSH, which heals this, or branch."))
        )
    return session


def read_before(session: Session, seq: int, progress: frames.Progress | None = None) -> Session:
    """The session as it stood just before row `seq`, before any later edit or undo rewrote its rows."""
    if not 0 <= seq <= session.next_seq:
        cause = phrase("The log ends at row {seq}.", seq=session.next_seq - 1)
        raise Refusal(Code.NOT_FOUND, cause, phrase("Give the seq of a reply, as `show` prints it."))
    earlier = Session(session.log, session.header, is_live=True)
    if not session.is_current_format:
        fold_legacy(earlier, islice(frames.read_lines(session.log, progress), 1, None), stop=seq)
        return earlier
    try:
        as_then = _rows_as_they_were(session, seq)
    except MALFORMED as error:  # DSH never looks inside our records, so reading the session has let it pass
        raise damaged("The record of a change after row {seq} is malformed.", seq=seq) from error
    for row, line in islice(_numbered_lines(session, progress), 1, seq + 1):
        earlier.feed(as_then.get(row, line))
    earlier.overlay = as_then | earlier.overlay
    return earlier


def _rows_as_they_were(session: Session, seq: int) -> dict[int, bytes]:
    """Winds back each plan and undo after `seq`, newest first."""
    later = [record for record in session.history.rewrites if record >= seq]
    records = fetch_lines(session, later)
    retired = [row for line in records.values() for row in _unwrapped(line)["data"].get("retired", ())]
    wrapped = fetch_lines(session, retired)
    rows: dict[int, bytes] = {}
    for record in sorted(records, reverse=True):
        data = _unwrapped(records[record])["data"]
        rows |= {row: encode_row(_unwrapped(wrapped[row])) for row in data.get("retired", ())}
        rows |= {entry["seq"]: entry["row"].encode() for entry in data.get("amended", ())}
    return rows


def _unwrapped(line: bytes) -> Json:
    row: Json = loads(line)
    return row["data"]["row"] if row["type"] == UNDONE_ROW else row


def read_header(log: Log) -> Session:
    """The session before any of its rows."""
    return Session(log, rules.parse_header(next(frames.read_lines(log), b"")))


def with_rows(session: Session, rows: Rows) -> Session:
    """The session as it will be once `rows` are committed, checked against DSH's rules."""
    if rows.amended:
        lines = rewritten_lines(session, rows.amended, rows.appended)
        next(lines)
        result = Session(session.log, session.header, session.is_live)
        result.overlay = session.overlay | rows.amended
        fold_lines(result, lines)
        result.config = result.config.with_rates(session.config.rates)
    else:
        result = session.copy()
        result.closing_rows = []
        fold_lines(result, rows.appended)
    return result


def rewritten_lines(session: Session, amended: Mapping[int, bytes], appended: Iterable[bytes]) -> Iterator[bytes]:
    for seq, line in _numbered_lines(session):
        yield amended.get(seq, line)
    yield from appended


def fetch_lines(session: Session, seqs: Collection[int]) -> dict[int, bytes]:
    """The rows' own bytes, which a session does not keep in memory."""
    found: dict[int, bytes] = {}
    wanted = set(seqs)
    if not wanted:
        return found
    for seq, line in _numbered_lines(session, needed=min(wanted)):
        if seq in wanted:
            found[seq] = line
            if len(found) == len(wanted):
                break
    return found


def _numbered_lines(
    session: Session, progress: frames.Progress | None = None, needed: int = -1
) -> Iterator[tuple[int, bytes]]:
    """The header as -1, then the rows that `session` was folded from, though DSH may have added more since.

    Rows before `needed` may be left out.
    """
    first, part = _tail_holding(session.log, needed)
    stored = range(first, session.next_seq - len(session.closing_rows))
    lines = zip(stored, frames.read_lines(session.log, progress, part), strict=False)
    for seq, line in chain(lines, enumerate(session.closing_rows, stored.stop)):
        yield seq, session.overlay.get(seq, line)


def _tail_holding(log: Log, seq: int) -> tuple[int, range | None]:
    """A tail of the log that holds row `seq`: its first seq, and the `part` to read. (-1, None) is the whole log.

    The context is mostly at the end of a long log, so the log's start need not be decompressed again.
    """
    if log.in_database:
        return seq, range(seq, sys.maxsize)
    if seq < 0:
        return -1, None
    for part in frames.tails(log):
        with suppress(Refusal, *MALFORMED):  # no frame, or no row, starts there after all
            first = loads(next(frames.read_lines(log, part=part), b""))["seq"]
            if first <= seq:
                return first, part
    return -1, None


def fold_lines(session: Session, lines: Iterable[bytes]) -> None:
    """Feeds the log's last rows, and checks that what they leave can be sent."""
    for line in lines:
        session.feed(line)
    if not session.is_live:
        _close(session)
    rules.check_sendable(session.context, session.config.system_in_history)


def _close(session: Session) -> None:
    session.lifecycle.check_not_crossed()
    rows = Rows(session.next_seq, session.last_time)
    closing.close(session.lifecycle, rows)
    for line in rows.appended:
        session.feed(line)
    session.closing_rows = rows.appended


def _check_no_stray_copy(log: Log) -> None:
    stray = log.path.with_suffix("")
    if log.in_home and log.compressed and stray.exists():
        raise Refusal(
            Code.DAMAGED,
            phrase("A decompressed copy lies beside the log, and DSH refuses a home that mixes both kinds."),
            phrase("Move {path} out of the sessions folder, or let `doctor --fix` do it.", path=str(stray)),
        )
