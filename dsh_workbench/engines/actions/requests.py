"""A request as DSH sends it: the next one, or a past one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dsh_workbench.engines.actions.reading import Notify
from dsh_workbench.engines.assembly.next_request import RequestBuilder, strategy_for
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.wire import wire_request

if TYPE_CHECKING:  # the queue takes 10 ms to import
    from dsh_workbench.engines.plans.queue import Job

NEEDS_BRIDGE = "DSH sends this only through the bridge. Run `dsh-workbench bridge install`."


def next_wire_request(session: Session, jobs: "Sequence[Job]", now: int, trial_input: str, notify: Notify) -> Json:
    in_force = strategy_for(session)
    strategy = in_force
    if trial_input and not strategy:
        from dsh_workbench.engines.assembly.builtins import DEFAULT  # 130 ms that a plain request need not pay

        strategy = DEFAULT
    request = RequestBuilder().build(session, now, jobs, strategy, trial_input)
    if request.assembly:
        request.assembly.require_no_error()
        for found in request.assembly.diagnostics:
            notify(f"{found.code}: {found.message}")
    if in_force and not session.log.home.bridge_module.exists():
        notify(NEEDS_BRIDGE)
    return wire_request(request.nodes, request.session.config)


def past_wire_request(session: Session, before: int, notify: Notify) -> Json:
    from dsh_workbench.engines.assembly.past import past_request  # 1 ms that the next request need not pay

    past = past_request(session, before)
    if not past.is_exact:
        notify("Reconstructed from the log.")
    return wire_request(past.nodes, past.config)
