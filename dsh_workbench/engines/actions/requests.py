"""What `request` prints."""

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.wire.deepseek import wire_request


def request_report(env: Environment, session: Session, before: int | None, trial_input: str) -> tuple[Json, list[str]]:
    """The request in wire shape, and remarks on it."""
    if before is not None:
        from dsh_workbench.engines.assembly.past import past_request

        past = past_request(session, before)
        return wire_request(past.nodes, past.config), [] if past.is_exact else ["Reconstructed from the log."]
    may_be_assembled = (env.home.shared / "sessions").exists() or env.home.interlude_file(session.id).exists()
    if not trial_input and not may_be_assembled:  # spares importing the strategy format
        return wire_request(session.context, session.config), []
    from dsh_workbench.engines.actions.strategies import next_request
    from dsh_workbench.engines.assembly.applied import applied_to
    from dsh_workbench.engines.assembly.builtins import DEFAULT
    from dsh_workbench.engines.strategy.assembly_input import is_role_play

    applied = applied_to(session)
    is_assembled = applied or is_role_play(session)
    if not is_assembled and not trial_input:
        return wire_request(session.context, session.config), []
    assembly = next_request(env, session, applied.strategy if applied else DEFAULT, trial_input)
    notes = [f"{found.code}: {found.message}" for found in assembly.diagnostics]
    if is_assembled and not env.home.bridge_module.exists():
        notes.append("DSH sends this only through the bridge. Run `dsh-workbench bridge install`.")
    return wire_request(assembly.nodes, session.config), notes
