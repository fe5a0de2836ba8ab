"""Carries out a diagnosis."""

import shutil
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import cast

from dsh_workbench.engines.actions.apply import apply_plan
from dsh_workbench.engines.actions.side_state import branch_with_state
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import make_private_folder, open_to_read, replacing
from dsh_workbench.engines.doctor.diagnosis import Diagnosis, examine, survey_of
from dsh_workbench.engines.doctor.failures import shrinking_plan
from dsh_workbench.engines.doctor.strays import rightful_log
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log import frames, rules
from dsh_workbench.engines.log.branch import draft_branch
from dsh_workbench.engines.log.commit import WRITE_FAILED, holding, replacing_log, staging_path
from dsh_workbench.engines.log.reader import fold_lines, read_session
from dsh_workbench.engines.log.rescue_id import rescue_id
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.events import REPAIR_RECORD
from dsh_workbench.engines.messages.types import Header


def repair(env: Environment, diagnosis: Diagnosis) -> Diagnosis:
    """Returns the session examined again, which shows whatever remains."""
    log = diagnosis.log
    rightful = rightful_log(log)
    for stray in filter(Path.exists, diagnosis.strays):
        _move_out(env, log, stray)
    if not log.file.exists():
        return Diagnosis(rightful)
    if diagnosis.treatment == "put-back":
        _put_back(env, log, rightful)
        return examine(rightful, env.stray_folder)
    if diagnosis.treatment in ("in-place", "if-named"):
        _mend(env, diagnosis)
    elif diagnosis.treatment == "branch":
        _branch(env, diagnosis)
    elif diagnosis.treatment == "plan":
        apply_plan(env, log, shrinking_plan(read_session(log), diagnosis.problems[-1], env.new_id()))
    return examine(log, env.stray_folder)


def _move_out(env: Environment, log: Log, stray: Path) -> None:
    with refusing_os_errors(Code.WRITE_FAILED, stray, WRITE_FAILED):
        shutil.move(stray, make_private_folder(env.stray_folder / f"{log.key}-{env.new_id()[:8]}"))


def _put_back(env: Environment, log: Log, rightful: Log) -> None:
    with holding(log):
        if rightful.path.exists():
            raise _stale()
        folder = make_private_folder(rightful.path.parent)
        with replacing(rightful.path, staging_path(rightful, folder)) as file:
            if rightful.compressed == log.compressed:
                with open_to_read(log.path) as source:
                    shutil.copyfileobj(source, file)
            else:
                frames.write_log(file, frames.read_lines(log), rightful.compressed)
    _move_out(env, log, log.path if folder == log.path.parent else log.path.parent)


def _stale() -> Refusal:
    return Refusal(Code.STALE, phrase("The log has changed since it was examined."), phrase("Examine it again."))


def _mend(env: Environment, diagnosis: Diagnosis) -> None:
    log = diagnosis.log
    with holding(log):
        survey = survey_of(log, diagnosis.problems, unknowns=diagnosis.treatment == "if-named")
        if not survey.can_mend_in_place:
            raise _stale()
        if found := survey.problems():
            lines = survey.mended_lines()
            mended = Session(log, rules.parse_header(next(lines)))
            fold_lines(mended, lines)
            rows = Rows(mended.next_seq, env.now())
            codes = [problem.code for problem in (diagnosis.problems if diagnosis.treatment == "if-named" else found)]
            rows.add_record(REPAIR_RECORD, {"problems": codes})
            _rewrite(env, log, chain(survey.mended_lines(), mended.closing_rows, rows.appended), mended)


def _branch(env: Environment, diagnosis: Diagnosis) -> None:
    log = diagnosis.log
    if any(problem.code == "one-frame" for problem in diagnosis.problems):  # left so, it would stop DSH from starting
        with holding(log):
            _rewrite(env, log, survey_of(log).original_lines())
    try:
        parent = read_session(log)  # an older format that is otherwise sound
        context = parent.context
    except Refusal:
        survey = survey_of(log, diagnosis.problems)
        parent, context = Session(log, cast(Header, survey.header)), survey.rescue.context()
        parent.config, parent.row_types = survey.rescue.config, survey.rescue.row_types
        if parent.is_current_format:
            parent.note_unknown(survey.rescue.unknown)
    branch_with_state(env, parent, draft_branch(env, parent, context, session_id=rescue_id(log), label="rescued"))


def _rewrite(env: Environment, log: Log, lines: Iterable[bytes], result: Session | None = None) -> None:
    with replacing_log(env, log, "repair", result) as file:
        frames.write_log(file, lines, log.compressed)
