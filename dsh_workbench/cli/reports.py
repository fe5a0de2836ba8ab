"""What the reading commands print, as JSON values."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.base.paths import plain
from dsh_workbench.engines.dsh.lock import held_logs
from dsh_workbench.engines.log.change_history import WORKBENCH
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.log.undo import obstacle
from dsh_workbench.engines.messages.describe import block_text
from dsh_workbench.engines.messages.provenance import is_listed, provenance
from dsh_workbench.engines.messages.tokens import breakdown, tokens_by_seq

if TYPE_CHECKING:
    from dsh_workbench.engines.log.catalog import Entry
    from dsh_workbench.engines.plans.queue import Job


def session_list(entries: Sequence["Entry"]) -> list[Json]:
    from dsh_workbench.engines.dsh.workspaces import archived_ids
    from dsh_workbench.engines.log.catalog import rescued_logs

    held, rescued = held_logs(entry.log for entry in entries), rescued_logs(entries)
    archived = archived_ids(entries[0].log.home) if entries else set()
    return [
        {
            "id": entry.log.id,
            "title": entry.facts.title,
            "cwd": entry.facts.cwd,
            "format": entry.log.named_format,
            "model": entry.facts.model,
            "updated": entry.updated,
            "bytes": entry.size,
            "tokens": entry.facts.tokens,
            "parent": entry.facts.parent,
            "held": entry.log in held,
            "archived": entry.log.id in archived,
            "unknown": entry.facts.unknown,
            "state": entry.state(entry.log in held, entry.log in rescued, entry.log.id in archived),
            "problem": entry.problem and str(entry.problem),
            "rescued_as": entry.facts.rescue_id if entry.log in rescued else None,
            "path": plain(entry.log.file),
        }
        for entry in entries
    ]


def context_report(session: Session) -> Json:
    from dsh_workbench.engines.plans.changes import fingerprint

    context = session.context
    tokens = tokens_by_seq(context, session.config)
    messages = [
        {
            "seq": node.seq,
            "turn": node.turn,
            "role": node.role,
            "source": node.source,
            "tokens": tokens[node.seq],
            "text": node.text,
            "blocks": [{"type": block["type"], "text": block_text(block)} for block in node.content],
            "notes": [str(said) for said in provenance(node)],
            "expect": fingerprint([node]),
        }
        for node in context
        if is_listed(node) or node is context[0]
    ]
    return {"session": session.id, "messages": messages}


def stats_report(session: Session) -> Json:
    context = session.context
    shares = breakdown(context, session.config)
    return {
        "session": session.id,
        "messages": sum(is_listed(node) or node is context[0] for node in context),
        "tokens": shares.by_kind.total(),
        "window": session.config.window,
        "by_kind": dict(shares.by_kind.most_common()),
        "by_tool": dict(shares.by_tool.most_common()),
    }


def change_list(session: Session, jobs: Sequence["Job"]) -> list[Json]:
    queued = [
        {
            "seq": None,
            "time": job.time,
            "author": WORKBENCH,
            "effects": dict(job.effects),
            "undone": False,
            "obstacle": str(job.failure or "waiting to be written"),
        }
        for job in reversed(jobs)
        if job.plan.id not in session.history.plan_ids
    ]
    return queued + [
        {
            "seq": change.seq,
            "time": change.time,
            "author": change.author,
            "effects": dict(change.effects),
            "undone": change.undone,
            "obstacle": (refusal := obstacle(session, change)) and str(refusal),
        }
        for change in reversed(session.history.changes)
    ]
