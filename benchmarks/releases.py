"""The same session as later releases of DSH store it: with members that we do not know, and in SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from statistics import median

import zstandard

from benchmarks.figure import Figure
from benchmarks.lab import SESSION, Lab
from dsh_workbench.engines.base.jsontext import Json, dumps, loads
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log import frames

_COLUMNS = "session_id, seq, type, time, surface_op, source_seqs, ignorable, codec, data"


def later_shapes(lab: Lab) -> Iterator[Figure]:
    def stats() -> float:
        return median(lab.workbench("stats", SESSION).milliseconds for _ in range(lab.repeats))

    lab.reset(lab.large)
    log = lab.home.find(SESSION)
    header, *rows = frames.read_lines(log)
    _write(log, [header, *rows])
    usual = stats()
    _write(log, [header, *(row[:-2] + b',"trace":{"id":"0123456789abcdef"}}\n' for row in rows)])
    yield Figure(f"`stats`, {lab.large:g} MB, an unknown member on each row", stats(), "Without it", usual)
    _move_into_database(log, header, rows)
    yield Figure(f"`stats`, {lab.large:g} MB, in SQLite", stats(), "As a log", usual)


def _write(log: Log, lines: list[bytes]) -> None:
    with log.path.open("wb") as file:
        frames.write_log(file, lines, compressed=True)


def _move_into_database(log: Log, header: bytes, rows: list[bytes]) -> None:
    log.home.database.parent.mkdir()
    with closing(sqlite3.connect(log.home.database)) as database, database:
        database.execute("CREATE TABLE sessions (session_id, header)")
        database.execute(f"CREATE TABLE session_events ({_COLUMNS}, UNIQUE (session_id, seq))")
        database.execute("INSERT INTO sessions VALUES (?, ?)", (log.id, header.decode()))
        values = ((log.id, *_values(loads(row))) for row in rows)
        database.executemany("INSERT INTO session_events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)


def _values(row: Json) -> tuple[object, ...]:
    """DSH compresses a row's data from 1,024 characters on."""
    data = dumps(row["data"])
    placement = [dumps(row[name]).decode() if name in row else None for name in ("surfaceOp", "sourceEventSeqs")]
    stored = (1, zstandard.compress(data)) if len(data) >= 1024 else (0, data.decode())
    return row["seq"], row["type"], row["time"], *placement, row.get("ignorable"), *stored
