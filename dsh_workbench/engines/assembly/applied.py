"""The strategy in force on a session: a snapshot in the DSH home, where the bridge finds it.

A fork or subagent without a file of its own follows its parent's, until `pin` gives it a copy.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dsh_workbench.engines.assembly.library import stored_strategy
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import load_record, remove, save_record
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.log.parentage import is_fork_of, names_no_parent, parent_of
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.strategy.format import Strategy
from dsh_workbench.engines.tavern import attached


@dataclass(frozen=True)
class Applied:
    strategy: Strategy
    library_id: str | None


class _File(msgspec.Struct, rename="camel"):
    strategy: Json
    library_id: str | None


def _paths(home: Home, session_id: str) -> tuple[Path, Path]:
    files = home.shared.session(session_id)
    return files.strategy, files.strategy_off


def _has_own_choice(home: Home, session_id: str) -> bool:
    """Whether the session has a strategy of its own, or has had it turned off."""
    return any(path.exists() for path in _paths(home, session_id))


def applied_to(session: Session) -> Applied | None:
    home = session.log.home
    if _has_own_choice(home, session.id):
        return _load(home, session.id)
    return _load(home, parent_of(session) or session.id)


def pin(session: Session) -> None:
    """Gives a fork its own copy of what it inherits."""
    if _has_own_choice(session.log.home, session.id):
        return
    if inherited := applied_to(session):
        attached.inherit(session, session)
        _store(session.log.home, session.id, inherited)
    elif names_no_parent(session) and session.origin.seed_end >= 0:  # so that the plugin need not ask again
        _store(session.log.home, session.id, None)


def inherit(parent: Session, child: Session, clean: Callable[[Json], Json] = dict) -> None:
    if inherited := applied_to(parent):
        cleaned = Strategy.validated(**clean(inherited.strategy.as_json()))
        _store(child.log.home, child.id, Applied(cleaned, inherited.library_id))


def set_applied(session: Session, applied: Applied | None) -> None:
    """None turns the strategy off. Forks that already exist keep what they had."""
    home = session.log.home
    previous = None
    with suppress(Refusal):  # a damaged snapshot must not stand in the way of a new one
        previous = applied_to(session)
    for log in home.logs():
        with suppress(Refusal):
            if log.id != session.id and not _has_own_choice(home, log.id) and is_fork_of(log, session):
                _store(home, log.id, previous)
    _store(home, session.id, applied)


def _load(home: Home, session_id: str) -> Applied | None:
    path = _paths(home, session_id)[0]
    stored = load_record(path, _File)
    return Applied(stored_strategy(path, stored.strategy), stored.library_id) if stored else None


def _store(home: Home, session_id: str, applied: Applied | None) -> None:
    snapshot, off = _paths(home, session_id)
    if applied:
        save_record(snapshot, _File(applied.strategy.as_json(), applied.library_id))
    else:
        save_record(off, {})
    with refusing_os_errors(Code.WRITE_FAILED, snapshot, phrase("Check the folder's permissions.")):
        remove(off if applied else snapshot)
