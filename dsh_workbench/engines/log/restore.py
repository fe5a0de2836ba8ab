"""Puts a backup back in the log's place."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.files import open_to_read
from dsh_workbench.engines.base.jsontext import loads
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.backups import Backup
from dsh_workbench.engines.log.commit import checked, holding, replacing_log, require_writable
from dsh_workbench.engines.log.reader import read_session, rewritten_lines
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.events import RESTORE_RECORD, ROLE_OF_TYPE, EventParser, message_of


@dataclass(frozen=True)
class Loss:
    """What the log has that a backup lacks."""

    prompts: list[str]
    messages: int
    changes: int


def loss_from(session: Session, backup: Backup) -> Loss:
    saved = _read(session.log, backup)
    # Ids decide, not seqs: after an earlier restore, the two logs can hold different rows under one seq.
    kept_ids = {node.message["id"] for node in _ever_added(saved)}
    prompts, messages = [], 0
    for node in _ever_added(session):
        if node.message["id"] not in kept_ids:
            messages += 1
            if node.is_prompt:
                prompts.append(node.text)
    kept_plans = {(applied.seq, applied.time) for applied in saved.history.plans}
    changes = sum((applied.seq, applied.time) not in kept_plans for applied in session.history.plans)
    return Loss(prompts, messages, changes)


def _ever_added(session: Session) -> Iterator[ContextMessage]:
    """Every message as it was logged, including those that have left the context since."""
    parse = EventParser().parse
    rows = islice(rewritten_lines(session, {}, ()), 1, None)  # past the header
    for seq, line in enumerate(rows):
        event = parse(line, seq)
        if event.type in ROLE_OF_TYPE and event.surface_op == "append":
            yield ContextMessage(seq, 0, event.data.message or message_of(loads(line)))


def restore(env: Environment, log: Log, backup: Backup) -> None:
    """Works on a damaged log too, and backs that up first."""
    saved = _read(log, backup)
    require_writable(saved)
    if log.in_home and saved.id != log.id:
        raise Refusal(
            Code.WRONG_SESSION, phrase("That backup belongs to session {id}.", id=saved.id), phrase("Choose another.")
        )
    rows = Rows(saved.next_seq, env.now())
    rows.add_record(RESTORE_RECORD, {"backup": backup.path.name})
    restored = checked(saved, rows)
    with holding(log), replacing_log(env, log, "restore", restored) as file:
        if saved.log.compressed == log.compressed and not saved.overlay:
            with open_to_read(backup.path) as source:
                shutil.copyfileobj(source, file)
            frames.write_rows(file, saved.closing_rows + rows.appended, log.compressed)
        else:
            frames.write_log(file, rewritten_lines(saved, {}, rows.appended), log.compressed)


def _read(log: Log, backup: Backup) -> Session:
    return read_session(Log(backup.path, log.home))
