"""Reads sessions out of DSH's SQLite store, as the lines that a log would hold. It is never written."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from hashlib import sha256
from io import BufferedReader
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import zstandard

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, damaged, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import open_to_read
from dsh_workbench.engines.base.jsontext import dumps, loads
from dsh_workbench.engines.dsh.limits import MAX_LOG_BYTES, MAX_ROW_BYTES, too_large

_TEXT, _COMPRESSED, _ARCHIVED, _LOST = 0, 1, 254, 255
_LOST_ROW = b"a row that DSH could not carry into this database\n"
_ROWS = """SELECT seq, type, time, surface_op, source_seqs, ignorable, codec, data
    FROM session_events WHERE session_id = ? AND seq >= ? ORDER BY seq"""
_ARCHIVE = "SELECT archive FROM cold_segments JOIN sessions ON segment_id = head_segment_id WHERE session_id = ?"
_ROWS_PER_REPORT = 2000


def stored_sessions(database: Path) -> dict[str, str | None]:
    """Each session's workspace, by id. If the database is unreadable, DSH's file for each session still gives ids."""
    sessions: dict[str, str | None] = {}
    with suppress(Refusal), _opened(database) as connection:  # reading one of them reports the trouble
        for session_id, header in connection.execute("SELECT session_id, header FROM sessions"):
            sessions[session_id.decode(errors="replace")] = _member(header, "cwd")
    expected = {sha256(session_id.encode()).hexdigest() for session_id in sessions}
    for route in database.parent.glob("*.json"):
        with suppress(OSError):
            if route.stem not in expected and (session_id := _member(route.read_bytes(), "id")):
                sessions.setdefault(session_id, None)
    return sessions


def read_lines(
    database: Path, session_id: str, progress: Callable[[float], None] | None = None, first: int = -1
) -> Iterator[bytes]:
    """From seq `first` on; -1 is the header."""
    rows = row_count(database, session_id) if progress else 0
    total = 0
    with _opened(database) as connection:
        connection.execute("BEGIN")  # one snapshot, whatever DSH writes or archives meanwhile
        if first < 0:
            yield _header_line(connection, session_id)
        for number, line in enumerate(_row_lines(connection, database, session_id, first), 1):
            total += len(line)
            if total > MAX_LOG_BYTES or len(line) >= MAX_ROW_BYTES:
                raise too_large()
            if progress and number % _ROWS_PER_REPORT == 0:
                progress(number / max(rows, number))
            yield line


def row_count(database: Path, session_id: str) -> int:
    """It changes whenever the session does, as rows are only ever added."""
    return _row_count(database, session_id, _stamp(database))


def stored_bytes(database: Path, session_id: str) -> int:
    with _opened(database) as connection:
        query = "SELECT total(length(CAST(data AS BLOB))) FROM session_events WHERE session_id = ?"
        return int(connection.execute(query, [session_id]).fetchone()[0])


@lru_cache(maxsize=8192)
def _row_count(database: Path, session_id: str, _stamp: object) -> int:
    with suppress(Refusal), _opened(database) as connection:
        query = "SELECT coalesce(max(seq) + 1, 0) FROM session_events WHERE session_id = ?"
        return int(connection.execute(query, [session_id]).fetchone()[0])
    return 0


def _stamp(database: Path) -> tuple[tuple[int, int], ...]:
    stamps = []
    for path in (database, database.with_name(f"{database.name}-wal")):
        with suppress(OSError):
            status = path.stat()
            stamps.append((status.st_size, status.st_mtime_ns))
    return tuple(stamps)


def _header_line(connection: sqlite3.Connection, session_id: str) -> bytes:
    found = connection.execute("SELECT header FROM sessions WHERE session_id = ?", [session_id]).fetchone()
    if found is None:
        cause = phrase("DSH moved this session into its database, which no longer has it.")
        raise Refusal(Code.UNREADABLE, cause, phrase("Restore the database from a backup."))
    try:
        return dumps({"type": "session", "delegationDepth": 0, **loads(found[0])}) + b"\n"
    except (ValueError, TypeError, RecursionError):
        raise damaged("The file does not start with a DSH session header.") from None


def _row_lines(connection: sqlite3.Connection, database: Path, session_id: str, first: int) -> Iterator[bytes]:
    decompressor = zstandard.ZstdDecompressor()
    for seq, kind, time, surface_op, cited, ignorable, codec, data in connection.execute(_ROWS, [session_id, first]):
        if codec == _ARCHIVED:  # DSH archives a session whole, so the remaining rows are there too
            yield from islice(_archived_lines(connection, database, session_id), seq + 1, None)
            return
        if codec not in (_TEXT, _COMPRESSED, _LOST):
            cause = phrase("Row {seq} is stored in a way that we do not know.", seq=seq)
            raise Refusal(Code.NEW_FORMAT, cause, phrase("Upgrade dsh-workbench."))
        try:
            data = _decompressed(decompressor, data) if codec == _COMPRESSED else data
        except zstandard.ZstdError:
            codec = _LOST
        if codec == _LOST:
            yield _LOST_ROW
            continue
        envelope = b',"ignorable":true' if ignorable else b""
        if surface_op:
            if surface_op[:1] not in b'{"':  # `append` is stored without its quotes
                surface_op = _quoted(surface_op)
            envelope += b',"surfaceOp":' + surface_op
        if cited:
            envelope += b',"sourceEventSeqs":' + cited
        yield b'{"type":%b,"seq":%d,"time":%d,"data":%b%b}\n' % (_quoted(kind), seq, time, data, envelope)


def _decompressed(decompressor: zstandard.ZstdDecompressor, frame: bytes) -> bytes:
    if zstandard.frame_content_size(frame) >= MAX_ROW_BYTES:
        raise too_large()
    return decompressor.decompress(frame, max_output_size=MAX_ROW_BYTES)


def _archived_lines(connection: sqlite3.Connection, database: Path, session_id: str) -> Iterator[bytes]:
    """DSH moves a session that has been idle for a month into a compressed log beside the database."""
    (name,) = connection.execute(_ARCHIVE, [session_id]).fetchone()
    path = database.with_name(f"{database.name}.cold") / f"{Path(name.decode()).name}.jsonl.zst"
    with (
        refusing_os_errors(Code.UNREADABLE, path, phrase("Restore the database from a backup.")),
        open_to_read(path) as file,
    ):
        stream = BufferedReader(zstandard.ZstdDecompressor().stream_reader(file))
        yield from iter(lambda: stream.readline(MAX_ROW_BYTES), b"")


@lru_cache(maxsize=256)
def _quoted(word: bytes) -> bytes:
    return dumps(word.decode(errors="replace"))


def _member(text: bytes, name: str) -> str | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        value = loads(text)[name]
        return value if isinstance(value, str) else None
    return None


@contextmanager
def _opened(database: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"file:{quote(bytes(database))}?mode=ro", uri=True)) as connection:
            connection.text_factory = bytes
            yield connection
    except (sqlite3.Error, zstandard.ZstdError, TypeError) as error:
        cause = phrase(
            "DSH keeps this session in {path}, which cannot be read ({reason}).", path=database, reason=str(error)
        )
        raise Refusal(
            Code.UNREADABLE,
            cause,
            phrase("Restore it if it is damaged; otherwise start DSH once, or upgrade dsh-workbench."),
        ) from error
