"""Changes a log in place: lock, re-read, check, back up, replace atomically. Any failure leaves it as it was."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import make_private_folder, open_to_read, remove, replacing
from dsh_workbench.engines.base.paths import link_target
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.dsh.lock import busy, is_held, locked
from dsh_workbench.engines.log import frames, sidebar
from dsh_workbench.engines.log.backups import Backups
from dsh_workbench.engines.log.reader import read_session, rewritten_lines, with_rows
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.log.session import Session

WRITE_FAILED = phrase("The log is as it was. Free some space or fix the permissions, then try again.")


def commit(env: Environment, log: Log, action: str, compile_rows: Callable[[Session], Rows]) -> tuple[Session, Session]:
    """Writes the rows that `compile_rows` makes for the log as it is under the lock. Returns before and after."""
    with holding(log):
        before = read_session(log)
        require_writable(before)
        rows = compile_rows(before)
        rewrites = bool(rows.amended or before.overlay)
        if not (rows.appended or rewrites):
            return before, before
        after = checked(before, rows)
        with replacing_log(env, log, action, after, rewrites) as file:
            if rewrites:
                frames.write_log(file, rewritten_lines(before, rows.amended, rows.appended), log.compressed)
            else:
                with open_to_read(log.path) as source:
                    shutil.copyfileobj(source, file)
                frames.write_rows(file, before.closing_rows + rows.appended, log.compressed)
    return before, after


def checked(session: Session, rows: Rows) -> Session:
    try:
        return with_rows(session, rows)
    except Refusal as refusal:
        cause = phrase("DSH would not accept the result: {cause}", cause=refusal.cause)
        raise Refusal(Code.BREAKS_RULES, cause, phrase("Nothing was written.")) from refusal


def require_writable(session: Session) -> None:
    if session.log.in_database:
        raise in_database()
    if session.write_blockers:
        raise session.write_blockers[0]
    if not session.is_current_format:
        raise Refusal(
            Code.OLD_FORMAT,
            phrase("This session has format {format}, which is read but never written.", format=session.format),
            phrase("Apply to a branch (--branch); the original stays as it is."),
        )


def in_database() -> Refusal:
    return Refusal(
        Code.IN_DATABASE,
        phrase("DSH keeps this session in its SQLite database, to which only DSH itself can add."),
        phrase(
            "Make the change as a branch (--branch). A DSH that has the session open with the bridge also takes "
            "drops, summaries and masks in place."
        ),
    )


@contextmanager
def holding(log: Log) -> Iterator[None]:
    if log.in_database:
        raise in_database()
    if is_held(log):
        raise busy()
    with refusing_os_errors(Code.WRITE_FAILED, log.path, WRITE_FAILED), locked(log):
        if log.in_database:  # DSH imports a log under this lock
            raise in_database()
        yield


@contextmanager
def replacing_log(
    env: Environment, log: Log, action: str, result: Session | None, rewrites: bool = True
) -> Iterator[BinaryIO]:
    """Backs the log up, then gives the file that replaces it. Call it inside `holding`.

    `result` is the session that the new file holds, if it can be read.
    """
    backups = Backups(env, log)
    backup = backups.take(action)
    target = link_target(log.path)
    try:
        with replacing(target, staging_path(log, target.parent)) as file:
            yield file
            if log.in_home and rewrites:  # before the rename, so that no crash leaves a stale cache
                sidebar.keep_only_listing(log, result)
    except Exception:
        remove(backup)  # or failed attempts would push real backups out
        raise
    with suppress(OSError):
        backups.prune()
    if result and log.in_home:
        sidebar.add_listing(log, result)


def staging_path(log: Log, destination: Path) -> Path:
    """Where to build what is renamed into `destination`: outside `sessions/` unless that is another disk."""
    if log.in_home:
        staging = make_private_folder(log.home.shared.staging)
        if staging.stat().st_dev == destination.stat().st_dev:
            return staging / log.key
    return destination / f".{log.key}.tmp"
