"""What users do with strategies, for screens and commands alike."""

from dataclasses import dataclass, field
from pathlib import Path

from dsh_workbench.engines.assembly.applied import Applied, applied_to, set_applied
from dsh_workbench.engines.assembly.assembler import Assembly
from dsh_workbench.engines.assembly.dsh_prompt_assembler import AssemblerPlugin
from dsh_workbench.engines.assembly.library import Library, Saved
from dsh_workbench.engines.assembly.next_request import RequestBuilder
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase
from dsh_workbench.engines.base.files import file_name_for, write_new_file
from dsh_workbench.engines.base.paths import typed_path
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.log.branch import blank_session, publish
from dsh_workbench.engines.log.reader import read_header
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.strategy.format import Strategy


def try_strategy(env: Environment, session: Session, strategy: Strategy, trial_input: str = "") -> Assembly:
    """Refuses a strategy that cannot be run."""
    assembly = RequestBuilder().build(session, env.now(), strategy=strategy, trial_input=trial_input).assembly
    assert assembly
    assembly.require_no_error()
    return assembly


def apply_strategy(env: Environment, session: Session, saved: Saved) -> Assembly:
    """Stores a snapshot for the session; later changes to the library leave it alone."""
    if not session.log.in_home:
        cause = phrase("DSH runs only the sessions in its home, and this log is elsewhere.")
        raise Refusal(Code.NOT_IN_HOME, cause, phrase("Branch it first."))
    AssemblerPlugin(session.log.home).require_inactive(session.id)
    assembly = try_strategy(env, session, saved.strategy)
    set_applied(session, Applied(saved.strategy, saved.id))
    return assembly


def start_session(env: Environment, workspace: str, saved: Saved) -> Session:
    folder = typed_path(workspace)
    if not workspace.strip() or not folder.is_dir():
        raise Refusal(
            Code.NOT_FOUND, phrase("There is no folder {path}.", path=workspace), phrase("Give one that exists.")
        )
    session = blank_session(env, env.home, str(folder.resolve()))
    apply_strategy(env, session, saved)  # first, so that DSH can never see the session without it
    return publish(env, session)


def export_name(strategy: Strategy) -> str:
    return file_name_for(strategy.name, ".json")


def export_strategy(strategy: Strategy, destination: str) -> Path:
    return write_new_file(destination, strategy.exported())


@dataclass
class ImportReport:
    strategies: int = 0
    sessions: int = 0
    skipped: list[Phrase] = field(default_factory=list)

    @property
    def summary(self) -> Phrase:
        return phrase(
            "Strategies imported: {n}. Sessions given theirs: {sessions}.", n=self.strategies, sessions=self.sessions
        )


def import_from_plugin(env: Environment) -> ImportReport:
    """Copies dsh-prompt-assembler's library, and its choice for each session that has none of ours."""
    plugin, library, report = AssemblerPlugin(env.home), Library(env), ImportReport()
    if not plugin.has_library:
        cause = phrase("dsh-prompt-assembler has no library in {path}.", path=str(plugin.folder))
        raise Refusal(Code.NOT_FOUND, cause, phrase("Export its strategies in DSH, and import the files."))
    valid: dict[str, Strategy] = {}
    for key, preset in plugin.presets().items():
        try:
            fields = preset if isinstance(preset, dict) else {}
            valid[key] = Strategy.validated(**fields)
        except Refusal as refusal:
            report.skipped.append(phrase("{name}: {cause}", name=key, cause=refusal.cause))
    imported = {key: saved.id for key, saved in zip(valid, library.adopt_all(valid.values()), strict=True)}
    report.strategies = len(imported)
    logs = {log.id: log for log in env.home.logs()}
    for session_id, selection in plugin.selections().items():
        if session_id not in logs:
            continue
        try:
            session = read_header(logs[session_id])
            if not applied_to(session):
                library_id = imported.get(str(selection.get("id")), "")
                apply_strategy(env, session, Saved(library_id, Strategy.validated(**selection)))
                report.sessions += 1
        except Refusal as refusal:
            report.skipped.append(phrase("{name}: {cause}", name=session_id, cause=refusal.cause))
    return report
