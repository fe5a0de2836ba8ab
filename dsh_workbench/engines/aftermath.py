"""What else must follow when a log is changed or branched. Most sessions have none of it, and import none of it."""

from collections.abc import Callable
from contextlib import suppress

from dsh_workbench.engines.log.backups import Backup
from dsh_workbench.engines.log.commit import commit
from dsh_workbench.engines.log.home import Log
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.restore import restore
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.refusal import Refusal, say
from dsh_workbench.engines.workbench import Workbench


def commit_whole(bench: Workbench, log: Log, action: str, rows: Callable[[Session], Rows]) -> tuple[Session, Session]:
    before, after = commit(bench, log, action, rows)
    _after_rewrite(bench, before, after)
    return before, after


def restore_whole(bench: Workbench, log: Log, backup: Backup) -> None:
    restore(bench, log, backup)
    if log.home.interlude_file(log.id).exists():
        _after_rewrite(bench, None, read_session(log))


def _after_rewrite(bench: Workbench, before: Session | None, after: Session) -> None:
    if after is not before and after.log.home.interlude_file(after.id).exists():
        from dsh_workbench.engines.interlude import upkeep

        # The log is written. A state that is unreadable or in the original's hands is reported where it is used.
        with suppress(Refusal):
            upkeep.after_rewrite(bench, before, after)


def after_branch(bench: Workbench, parent: Session, branch: Session) -> None:
    home = parent.log.home
    if (home.shared / "sessions").exists():
        from dsh_workbench.engines.assembly import applied
        from dsh_workbench.engines.tavern import attached

        applied.inherit(parent, branch)
        attached.inherit(parent, branch)
    if home.interlude_file(parent.id).exists():
        from dsh_workbench.engines.interlude import upkeep

        try:
            upkeep.inherit(bench, parent, branch)
        except Refusal as refusal:
            cause = say("Branch {id} was made, but without the character: {reason}", id=branch.id, reason=refusal.cause)
            raise Refusal(refusal.code, cause, refusal.way_out) from refusal
