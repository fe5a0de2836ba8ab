"""The rows of `Home.list`."""

from dsh_workbench.api.results import SessionInfo
from dsh_workbench.engines.base.paths import plain
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.lock import held_logs
from dsh_workbench.engines.dsh.workspaces import archived_ids
from dsh_workbench.engines.log.catalog import Catalog, rescued_logs


def session_infos(env: Environment) -> list[SessionInfo]:
    entries = Catalog(env).read_all()
    held, rescued, archived = held_logs(entry.log for entry in entries), rescued_logs(entries), archived_ids(env.home)
    infos: list[SessionInfo] = []
    for entry in entries:
        log, facts, session_id = entry.log, entry.facts, entry.log.id
        is_held, is_rescued, is_archived = log in held, log in rescued, session_id in archived
        infos.append(
            {
                "id": session_id,
                "title": facts.title,
                "cwd": facts.cwd,
                "format": log.named_format,
                "model": facts.model,
                "updated": entry.updated,
                "bytes": entry.size,
                "tokens": facts.tokens,
                "parent": facts.parent,
                "held": is_held,
                "archived": is_archived,
                "unknown": facts.unknown,
                "state": entry.state(is_held, is_rescued, is_archived),
                "problem": str(entry.problem) if entry.problem else None,
                "rescued_as": facts.rescue_id if is_rescued else None,
                "path": plain(log.file),
            }
        )
    return infos
