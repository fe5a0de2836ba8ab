"""Reads a log into a session. Readers take no lock."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, islice

from dsh_workbench.engines.log import closing, frames, rules
from dsh_workbench.engines.log.damage import damaged
from dsh_workbench.engines.log.home import Log
from dsh_workbench.engines.log.legacy import fold_legacy
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.refusal import Refusal, say


def read_session(log: Log, progress: frames.Progress | None = None) -> Session:
    """The session as DSH would resume it. Refuses with `damaged` where DSH would refuse or fail every request."""
    _check_no_stray_copy(log)
    lines = frames.read_lines(log, progress)
    header = next(lines, b"")
    session = Session(log, rules.parse_header(header))
    if log.compressed and log.in_home and not frames.first_frame_is(log, header):
        raise damaged("The first compressed frame holds more than the header line, as after recompressing the file.")
    if session.is_current_format:
        _fold(session, lines)
    else:
        fold_legacy(session, lines)
    rules.check_sendable(session.context, session.setup.system_in_history)
    if frames.has_torn_tail(log):
        cause = say("The log's last write is cut short (a torn tail); the whole rows before it were read.")
        session.flaws.append(
            Refusal("damaged", cause, say("Open the session once in DSH, which heals this, or branch."))
        )
    return session


def read_before(log: Log, seq: int) -> Session:
    """The session as it stood just before row `seq`. For a reply's seq, that is the request that it answered."""
    lines = frames.read_lines(log)
    session = Session(log, rules.parse_header(next(lines, b"")))
    if session.is_current_format:
        for line in islice(lines, min(seq, sys.maxsize)):
            session.feed(line)
    else:
        fold_legacy(session, lines, stop=seq)
    if session.next_seq < seq:
        cause = say("The log ends at row {seq}.", seq=session.next_seq - 1)
        raise Refusal("not-found", cause, say("Give the seq of a reply, as `show` prints it."))
    return session


def read_header(log: Log) -> Session:
    """The session before any of its rows."""
    return Session(log, rules.parse_header(next(frames.read_lines(log), b"")))


def with_rows(session: Session, rows: Rows) -> Session:
    """The session as it will be once `rows` are committed, checked against DSH's rules."""
    if rows.amended:
        lines = rewritten_lines(session, rows.amended, rows.appended)
        next(lines)
        result = Session(session.log, session.header)
        _fold(result, lines)
    else:
        result = session.copy()
        result.closing_rows = []
        _fold(result, rows.appended)
    rules.check_sendable(result.context, result.setup.system_in_history)
    return result


def rewritten_lines(session: Session, amended: Mapping[int, bytes], appended: Iterable[bytes]) -> Iterator[bytes]:
    for seq, line in _numbered_lines(session):
        yield amended.get(seq, line)
    yield from appended


def fetch_lines(session: Session, seqs: Collection[int]) -> dict[int, bytes]:
    """The rows' own bytes, which a session does not keep in memory."""
    found: dict[int, bytes] = {}
    wanted = set(seqs)
    for seq, line in _numbered_lines(session) if wanted else ():
        if seq in wanted:
            found[seq] = line
            if len(found) == len(wanted):
                break
    return found


def _numbered_lines(session: Session) -> Iterator[tuple[int, bytes]]:
    """The header as -1, then the rows that `session` was folded from, though DSH may have added more since."""
    stored = range(-1, session.next_seq - len(session.closing_rows))
    return chain(
        zip(stored, frames.read_lines(session.log), strict=False), enumerate(session.closing_rows, stored.stop)
    )


def _fold(session: Session, lines: Iterable[bytes]) -> None:
    for line in lines:
        session.feed(line)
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
            "damaged",
            say("A decompressed copy lies beside the log, and DSH refuses a home that mixes both kinds."),
            say("Move {path} out of the sessions folder.", path=str(stray)),
        )
