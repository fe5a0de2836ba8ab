"""Logs and databases in the shapes of releases after 0.2.1, and a second reading of their system messages."""

import hashlib
import json
import sqlite3
from contextlib import closing

import zstandard

from tests.support.logs import LogBuilder, text

IDENTITY, RULE, OLD_READ, NEW_READ = "You are an agent.", "Never push to main.", "Read whole files.", "Read 200 lines."
PLAN, NOTICE, RETIRED = "Plan first.", "This replaces tool:read.", "Planning is over."
FIRST_PROMPT = f"{IDENTITY}\n\n{RULE}\n\n{OLD_READ}"
IN_FORCE = f"{IDENTITY}\n\n{RULE}\n\n{NEW_READ}"
UPDATES = [PLAN, f"{NOTICE}\n\n{NEW_READ}", RETIRED]


def active(name, order, index, **more):
    return {"name": name, "order": order, "state": "active", "contentIndex": index, **more}


class SectionedLog(LogBuilder):
    def system(self, words):
        sections = [active("identity", -1000, 0), active("rule", 0, 1), active("tool:read", 1100, 2)]
        return self.sections(sections, IDENTITY, f" {RULE}\n", OLD_READ)

    def sections(self, sections, *texts, replacing=(), **marks):
        message = self._message("system", {"kind": "system-prompt", "sections": sections, **marks}, *map(text, texts))
        return self.add("system/message", {**self.at, "message": message}, **self.placement(replacing))

    def updated_turn(self, number, sections, *texts):
        self.open_turn()
        self.sections(sections, *texts)
        self.user(f"Question {number}. " * 30)
        self.assistant(text(f"Answer {number}. " * 30))
        self.close_turn()
        return self


def sectioned(session_id="sample", **options):
    """Six turns. The second adds a section, the third changes another, and the fourth retires the added one."""
    return (
        SectionedLog(session_id, **options)
        .turn("Question 1. " * 30, "Answer 1. " * 30, outputs=["row\n" * 200])
        .updated_turn(2, [active("plan", 500, 0)], PLAN)
        .updated_turn(3, [active("tool:read", 1100, 1, noticeIndex=[0])], NOTICE, NEW_READ)
        .updated_turn(4, [{"name": "plan", "state": "retired", "noticeIndex": [0]}], RETIRED)
        .turn("Question 5.", "Answer 5.")
        .turn("Question 6.", "Answer 6.")
    )


def system_texts(request):
    later = [entry["content"][0]["text"] for entry in request["messages"] if entry["role"] == "system"]
    return [request["system"], *later]


def told_in_force(rows):
    """What DSH takes to be in force: it goes by the rows, hidden or not, and refuses an index that is out of range."""
    sections = {}
    for message in (row["data"]["message"] for row in rows if row["type"] == "system/message"):
        sections = {} if message["source"].get("reset") else sections
        for section in message["source"]["sections"]:
            assert all(index < len(message["content"]) for index in section.get("noticeIndex", ()))
            sections.pop(section["name"], None)
            if section["state"] == "active":
                sections[section["name"]] = section["order"], message["content"][section["contentIndex"]]["text"]
    return "\n\n".join(words.strip() for _order, words in sorted(sections.values()))


class Database:
    """The columns and the view that DSH documents for readers, in WAL mode as DSH keeps it."""

    def __init__(self, home):
        self.path = home.sessions / ".segments" / "sessions.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.execute("PRAGMA journal_mode = WAL")
        self.execute("CREATE TABLE sessions (session_id, header, head_segment_id INTEGER PRIMARY KEY)")
        self.execute(
            "CREATE TABLE events (segment_id, seq, type, time, surface_op, source_seqs, ignorable, codec, data)"
        )
        self.execute("CREATE TABLE cold_segments (segment_id, archive)")
        self.execute("CREATE VIEW session_events AS SELECT * FROM events JOIN sessions ON segment_id = head_segment_id")

    def execute(self, statement, *rows):
        with closing(sqlite3.connect(self.path)) as connection, connection:
            return [connection.execute(statement, row).fetchall() for row in rows or [()]]

    def take_in(self, builder):
        header = {key: value for key, value in builder.header.items() if key not in ("type", "delegationDepth")}
        self.execute("INSERT INTO sessions VALUES (?, ?, NULL)", (header["id"], json.dumps(header)))
        route = self.path.with_name(f"{hashlib.sha256(header['id'].encode()).hexdigest()}.json")
        route.write_text(json.dumps({"id": header["id"], "database": "/moved/since"}))
        self.append(header["id"], builder.rows)

    def append(self, session_id, rows):
        statement = (
            "INSERT INTO events SELECT head_segment_id, ?, ?, ?, ?, ?, ?, ?, ? FROM sessions WHERE session_id = ?"
        )
        self.execute(statement, *((*_columns(row), session_id) for row in rows))

    def archive(self, builder):
        cold = self.path.with_name("sessions.sqlite.cold")
        cold.mkdir()
        (cold / "one.jsonl.zst").write_bytes(zstandard.compress(b"".join(builder.lines())))
        self.execute("INSERT INTO cold_segments SELECT head_segment_id, 'one' FROM sessions")
        self.execute("UPDATE events SET codec = 254, data = x''")


def _columns(row):
    data, operation, cited = json.dumps(row["data"]), row.get("surfaceOp"), row.get("sourceEventSeqs")
    operation = json.dumps(operation) if isinstance(operation, dict) else operation
    stored = (1, zstandard.compress(data.encode())) if len(data) >= 1024 else (0, data)
    return row["seq"], row["type"], row["time"], operation, cited and json.dumps(cited), row.get("ignorable"), *stored
