"""Writes what had to wait for DSH. Each engine is imported only if it has work, which spares most commands 20 ms."""

from dsh_workbench.engines.actions.reading import Notify
from dsh_workbench.engines.dsh.environment import Environment


def write_pending(env: Environment, notify: Notify) -> None:
    """Lists new sessions in DSH's session browser, and writes the jobs of sessions that DSH no longer holds."""
    if any(env.home.shared.unlisted.glob("*.json")):
        from dsh_workbench.engines.dsh.workspaces import list_noted_sessions

        list_noted_sessions(env.home)
    if env.home.shared.ids_with_waiting_jobs():
        from dsh_workbench.engines.actions.flush import flush_queues

        for flushed in flush_queues(env):
            if refusal := flushed.refusal:
                notify(f"{refusal.code}: A plan queued for {flushed.session_id} was not written. {refusal}")
            else:
                notify(f"Wrote a plan that was queued for {flushed.session_id}.")
