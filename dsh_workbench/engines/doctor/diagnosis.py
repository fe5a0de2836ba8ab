"""Examines sessions. Nothing here writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.doctor import problems
from dsh_workbench.engines.doctor.mending import MendScope, has_lone_surrogate
from dsh_workbench.engines.doctor.problems import Problem
from dsh_workbench.engines.doctor.strays import is_copy, live_log, rightful_log, stray_files
from dsh_workbench.engines.doctor.survey import Survey
from dsh_workbench.engines.doctor.unknowns import UsersDsh
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.dsh.lock import is_held
from dsh_workbench.engines.dsh.presence import latest_report
from dsh_workbench.engines.log.frames import Progress
from dsh_workbench.engines.log.parallel import for_each_log
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.rescue_id import rescue_id
from dsh_workbench.engines.log.session import Session

Treatment = Literal["none", "move", "put-back", "in-place", "branch", "plan", "if-named", "manual"]
"""`if-named` is for what DSH may well accept: it is repaired only when the user names the session."""


@dataclass(frozen=True)
class Diagnosis:
    log: Log
    problems: list[Problem] = field(default_factory=list)
    treatment: Treatment = "none"
    strays: list[Path] = field(default_factory=list)
    title: str = ""
    rescued_as: str | None = None
    """The branch that an earlier repair made of this very file."""

    @property
    def needs_no_repair(self) -> bool:
        return self.treatment == "none"

    def is_repairable(self, is_named: bool) -> bool:
        return is_named if self.treatment == "if-named" else self.treatment not in ("none", "manual")

    def as_json(self) -> Json:
        found = [problem.as_json() for problem in self.problems]
        result = (self.rescued_as or self.log.id) if self.needs_no_repair else None
        return {"session": self.log.id, "problems": found, "result": result}


def examine_all(logs: Sequence[Log], stray_folder: Path, progress: Progress | None = None) -> Iterator[Diagnosis]:
    """A loose file stops every session, but is reported with the first only."""
    seen: set[Path] = set()
    for diagnosis in for_each_log(partial(examine, stray_folder=stray_folder, progress=progress), logs):
        repeated = [problems.stray_file(str(path), str(stray_folder)) for path in diagnosis.strays if path in seen]
        strays = [path for path in diagnosis.strays if path not in seen]
        seen.update(strays)
        found = [problem for problem in diagnosis.problems if problem not in repeated]
        yield replace(diagnosis, problems=found, strays=strays, treatment=diagnosis.treatment if found else "none")


def examine(log: Log, stray_folder: Path, progress: Progress | None = None) -> Diagnosis:
    log = live_log(log)
    rightful = rightful_log(log)
    strays = [log.path.parent] if is_copy(log, rightful) else stray_files(log)
    found = [problems.stray_file(str(path), str(stray_folder)) for path in strays]
    if log.path.parent in strays:
        return Diagnosis(log, found, "move", strays)
    if rightful != log:
        return Diagnosis(log, [*found, problems.misplaced(str(rightful.path))], "put-back", strays)
    try:
        title, own, treatment = _examine_log(log, progress)
    except Refusal as refusal:
        problem = problems.too_new if refusal.code == Code.NEW_FORMAT else problems.beyond_repair
        title, own, treatment = "", [problem(refusal.cause)], "manual"
    except OSError as error:
        title, own, treatment = "", [problems.beyond_repair(phrase("{reason}.", reason=str(error)))], "manual"
    if treatment == "branch" and (branch := rescued_branch(log)):
        return Diagnosis(log, found, "move" if strays else "none", strays, title, branch)
    is_only_strays = strays and treatment in ("none", "if-named")
    return Diagnosis(log, found + own, "move" if is_only_strays else treatment, strays, title)


def rescued_branch(log: Log) -> str | None:
    branch_id = rescue_id(log)
    return branch_id if any(log.home.sessions.glob(f"*/{branch_id}/session*")) else None


def survey_of(log: Log, found: Sequence[Problem] = (), unknowns: bool = False) -> Survey:
    surrogates = any(problem.code == "lone-surrogate" for problem in found)
    return Survey(log, MendScope(UsersDsh.of(log.home), surrogates, unknowns))


def _examine_log(log: Log, progress: Progress | None) -> tuple[str, list[Problem], Treatment]:
    hidden: list[Problem] = []
    try:
        session = read_session(log, progress, beside_strays=True)
        if not session.is_current_format:
            damage = session.write_blockers[0].cause if session.write_blockers else None
            report = None if damage else latest_report(log.home)
            if report and report.format == session.format:
                return session.title, [], "none"  # it is what the user's DSH writes
            return session.title, [problems.old_format(session.format, damage)], "branch"
        failure = _failure_of(session)
        hidden = _hidden_damage(session, failure)
        unknown = session.unknown
        dsh = UsersDsh.of(log.home) if unknown else UsersDsh()
        is_torn = session.write_blockers and not is_held(log)  # while DSH writes, a short last frame is normal
        if not (hidden or is_torn or dsh.refuses_any(unknown)):
            return session.title, *_without_damage(log, failure, dsh.doubts(unknown))
    except Refusal as refusal:
        if refusal.code != Code.DAMAGED:
            raise
    survey = survey_of(log, hidden)
    if not survey.can_mend_in_place and len(survey.rescue.context()) < 2:
        return "", [problems.beyond_repair(phrase("No message is left in the file."))], "manual"
    return survey.rescue.config.title, survey.problems(), "in-place" if survey.can_mend_in_place else "branch"


def _without_damage(log: Log, failure: Problem | None, doubts: list[Problem]) -> tuple[list[Problem], Treatment]:
    found = [*doubts, failure] if failure else doubts
    if failure and failure.code != "rejected":
        return found, "plan"
    if doubts and not log.in_database:
        return found, "if-named"
    return found, "manual" if found else "none"


def _failure_of(session: Session) -> Problem | None:
    timeline = session.timeline
    if not (timeline.failed_compactions or (timeline.turn_ends and timeline.turn_ends[-1].error)):
        return None
    from dsh_workbench.engines.doctor.failures import recorded_failure  # 6 ms, and few sessions need it

    return recorded_failure(session)


def _hidden_damage(session: Session, failure: Problem | None) -> list[Problem]:
    """Damage that DSH opens but the provider rejects.

    Many providers accept a lone surrogate, so one counts only once a request has failed.
    """
    context = session.context
    found = []
    replies = (node for node in context if node.role == "assistant")
    unnamed = [node.seq for node in replies if any(not call["name"] for call in node.calls)]
    if unnamed:
        found.append(problems.of_rows("empty-call", unnamed))
    if failure and failure.code == "rejected":
        with_surrogates = [node.seq for node in context if has_lone_surrogate(node.content)]
        if with_surrogates:
            found.append(problems.of_rows("lone-surrogate", with_surrogates))
    return found
