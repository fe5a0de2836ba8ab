"""What else must follow when a log is changed or branched. Most sessions have none of it, and import none of it."""

from collections.abc import Callable
from contextlib import suppress

from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log.backups import Backup
from dsh_workbench.engines.log.branch import publish
from dsh_workbench.engines.log.commit import commit
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.restore import restore
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.log.session import Session


def commit_with_state(
    env: Environment, log: Log, action: str, rows: Callable[[Session], Rows]
) -> tuple[Session, Session]:
    _require_state_can_follow(log)
    before, after = commit(env, log, action, rows)
    _after_rewrite(env, before, after)
    return before, after


def restore_with_state(env: Environment, log: Log, backup: Backup) -> None:
    _require_state_can_follow(log)
    restore(env, log, backup)
    if log.home.interlude_file(log.id).exists():
        _after_rewrite(env, None, read_session(log))


def _require_state_can_follow(log: Log) -> None:
    """The original plugin sends its Canon once, so a log changed behind its state could leave the model without it."""
    if not log.home.interlude_file(log.id).exists():
        return
    from dsh_workbench.engines.interlude import dsh_hds_interlude

    if dsh_hds_interlude.owns_state(log.home) and _is_character(log) and dsh_hds_interlude.is_dsh_running(log.home):
        raise Refusal(
            "busy",
            phrase("dsh-hds-interlude keeps this session's character while DSH runs, and would miss the change."),
            phrase("Nothing was written. Quit DSH and try again, or apply to a branch."),
        )


def _is_character(log: Log) -> bool:
    from dsh_workbench.engines.interlude import store

    state = None
    with suppress(Refusal):
        state = store.load_state(log.home, log.id)
    return state is not None and (state.roleplay or state.canon_injected)


def _after_rewrite(env: Environment, before: Session | None, after: Session) -> None:
    if after is not before and after.log.home.interlude_file(after.id).exists():
        from dsh_workbench.engines.interlude import dsh_hds_interlude, upkeep

        try:
            upkeep.after_rewrite(env, before, after)
        except Refusal as refusal:
            # Our own turns catch up from the log, and an unreadable state is reported where it is used.
            if (
                refusal.code != "unreadable"
                and dsh_hds_interlude.owns_state(after.log.home)
                and _is_character(after.log)
            ):
                raise Refusal(
                    "write-failed",
                    phrase(
                        "The log was changed, but dsh-hds-interlude's state was not: {reason}", reason=refusal.cause
                    ),
                    phrase("Put that right, restore the latest backup, and make the change again."),
                ) from refusal


def branch_with_state(
    env: Environment, parent: Session, draft: tuple[Session, Rows], clean: Callable[[Json], Json] = dict
) -> Session:
    """Publishes a branch with all that it inherits, which passes through `clean`. The parent's log is only read."""
    home, (blank, rows) = parent.log.home, draft
    if (home.shared / "sessions").exists():  # first, so that DSH can never see the branch without its strategy
        from dsh_workbench.engines.assembly import applied
        from dsh_workbench.engines.tavern import attached

        applied.inherit(parent, blank, clean)
        attached.inherit(parent, blank, clean)
    branch = publish(env, blank, rows, beside=parent.id)
    if home.interlude_file(parent.id).exists():
        from dsh_workbench.engines.interlude import upkeep

        try:
            upkeep.inherit(env, parent, branch, clean)
        except Refusal as refusal:
            cause = phrase(
                "Branch {id} was made, but without the character: {reason}", id=branch.id, reason=refusal.cause
            )
            raise Refusal(refusal.code, cause, refusal.way_out) from refusal
    return branch
