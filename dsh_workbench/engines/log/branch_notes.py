"""What to tell of a new branch: how to get to it in DSH, and what it could not inherit."""

from functools import reduce

from dsh_workbench.engines.base.errors import Phrase, phrase
from dsh_workbench.engines.dsh.presence import latest_report, live_bridges
from dsh_workbench.engines.dsh.releases import ROW_TYPES
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.log.unknown import listed


def is_new_branch(session: Session) -> bool:
    """A branch is new until someone has said something in it."""
    last_words_seq, _time = session.timeline.last_words or (-1, 0)
    return session.origin.branch_record > last_words_seq


def branch_notes(branch: Session) -> list[Phrase]:
    home, header = branch.log.home, branch.header
    notes = [phrase("In DSH's browser, pick “{title}” in the sidebar.", title=branch.title)]
    if obstacle := _why_dsh_refuses(branch):
        notes = [obstacle]
    elif home.workspace_file.exists() and not live_bridges(home):
        notes.append(phrase("If DSH is running, it lists the branch as Untitled until it restarts."))
    has_preset = "agentPreset" in header or "agent-preset/selected" in branch.config.modes
    suits_headless = "cwd" in header and "parentSession" not in header and not has_preset
    if suits_headless and not obstacle:
        notes.append(phrase('Or, in its folder: dsh headless --session-id {id} "…"', id=branch.id))
    names = branch.origin.left_behind
    known = [ROW_TYPES[name] for name in names if name in ROW_TYPES]
    lacks = [row_type.left_behind for row_type in known if row_type.left_behind]
    if unknown := [name for name in names if name not in ROW_TYPES]:
        lacks.append(phrase("what we do not know ({names})", names=listed(unknown)))
    if lacks:
        joined = reduce(lambda before, lack: phrase("{a}; {b}", a=before, b=lack), lacks)
        notes.append(phrase("Not inherited: {what}.", what=joined))
    return notes


def _why_dsh_refuses(branch: Session) -> Phrase | None:
    report = latest_report(branch.log.home)
    if not (report and report.event_types):
        return None
    required = branch.config.modes.keys() - branch.config.ignorable_modes
    if report.format not in (None, branch.format) or not required <= set(report.event_types):
        return phrase("This branch needs a later DSH than {version}, which last ran here.", version=report.dsh or "?")
    return None
