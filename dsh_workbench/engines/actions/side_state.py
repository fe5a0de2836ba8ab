"""What a session has besides its log, and how that follows when the log is changed or branched."""

from collections.abc import Callable, Iterable
from pkgutil import resolve_name
from typing import NamedTuple

from dsh_workbench.engines.actions.state_kind import Clean, StateKind
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log.backups import Backup
from dsh_workbench.engines.log.branch import publish
from dsh_workbench.engines.log.commit import commit
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.restore import restore
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.log.session import Session


def _has_character(log: Log) -> bool:
    return log.home.interlude_file(log.id).exists()


def _may_have_own_files(log: Log) -> bool:
    """True if any session has such files, as a fork uses its parent's until it has its own."""
    return log.home.shared.sessions.exists()


class _Entry(NamedTuple):
    name: str
    """Its `module:Class`, imported on demand: that takes over 100 ms, and most sessions have no such state."""
    may_exist: Callable[[Log], bool]
    follows_writes: bool


_KINDS = (
    _Entry("strategy_state:StrategyState", _may_have_own_files, follows_writes=False),
    _Entry("strategy_state:TavernState", _may_have_own_files, follows_writes=False),
    _Entry("character_state:CharacterState", _has_character, follows_writes=True),
)


def states_of(env: Environment, log: Log, kinds: Iterable[_Entry] = _KINDS) -> list[StateKind]:
    return [resolve_name(f"{__package__}.{kind.name}")(env) for kind in kinds if kind.may_exist(log)]


def commit_with_state(
    env: Environment, log: Log, action: str, rows: Callable[[Session], Rows]
) -> tuple[Session, Session]:
    states = _checked_for_write(env, log)
    before, after = commit(env, log, action, rows)
    if after is not before:
        for state in states:
            state.after_write(before, after)
    return before, after


def restore_with_state(env: Environment, log: Log, backup: Backup) -> None:
    states = _checked_for_write(env, log)
    restore(env, log, backup)
    for state in states:
        state.after_write(None, read_session(log))


def branch_with_state(env: Environment, parent: Session, draft: tuple[Session, Rows], clean: Clean = dict) -> Session:
    """Publishes a branch with all that it inherits, which passes through `clean`. The parent is only read."""
    blank, rows = draft
    states = states_of(env, parent.log)
    for state in states:
        state.before_publishing(parent, blank, clean)
    branch = publish(env, blank, rows, beside=parent.id)
    for state in states:
        state.after_publishing(parent, branch, clean)
    return branch


def _checked_for_write(env: Environment, log: Log) -> list[StateKind]:
    states = states_of(env, log, (kind for kind in _KINDS if kind.follows_writes))
    for state in states:
        state.before_write(log)
    return states
