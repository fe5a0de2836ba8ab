"""Builds a session's next request. The preview, `request` and the bridge all come through `RequestBuilder.build`.

Each stage is imported when a session first needs it: the queue takes 10 ms to import, and strategies 130 ms.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage

if TYPE_CHECKING:
    from dsh_workbench.engines.assembly.assembler import Assembler, Assembly
    from dsh_workbench.engines.plans.projection import Projector
    from dsh_workbench.engines.plans.queue import Job
    from dsh_workbench.engines.strategy.format import Strategy


class NextRequest(msgspec.Struct, frozen=True):
    session: Session
    """The session with its queued jobs applied."""
    base: Session
    """The session with only the queued undos applied."""
    failed_jobs: "Sequence[tuple[Job, Refusal]]"
    strategy: "Strategy | None"
    assembly: "Assembly | None"
    """None without a strategy, when DSH's own request is sent."""

    @property
    def nodes(self) -> list[ContextMessage]:
        if self.assembly:
            return self.assembly.nodes
        context: Sequence[ContextMessage] = self.session.context
        if not self.session.is_live:  # in a step, DSH has rebuilt its prompt already
            context = self.session.config.prompt.at_next_request(context)
        return [node for node in context if node.is_sendable]


class RequestBuilder:
    """Keep one for a session: each stage remembers its work, as a request mostly repeats the one before."""

    def build(
        self,
        session: Session,
        now: int,
        jobs: "Sequence[Job]" = (),
        strategy: "Strategy | None" = None,
        trial_input: str = "",
    ) -> NextRequest:
        """The stages are the queued `jobs`, the history filter, and the rules of `strategy`.

        A live session is one in the middle of a step. Any other gets `trial_input` as the prompt of a new turn.
        """
        base = session
        failed_jobs: Sequence[tuple[Job, Refusal]] = ()
        if jobs:
            projection = self.projector.project(session, jobs)
            session = projection.session if session.is_live else projection.once_appended()
            base, failed_jobs = projection.base, projection.failures
        assembly = self.assembler.assemble_next(strategy, session, now, trial_input) if strategy else None
        return NextRequest(session, base, failed_jobs, strategy, assembly)

    @cached_property
    def projector(self) -> "Projector":
        from dsh_workbench.engines.plans.projection import Projector

        return Projector()

    @cached_property
    def assembler(self) -> "Assembler":
        from dsh_workbench.engines.assembly.assembler import Assembler

        return Assembler()


def strategy_for(session: Session) -> "Strategy | None":
    """The strategy in force. A role-play session always has one, as its character's texts must be placed."""
    home = session.log.home
    if not (home.shared.sessions.exists() or home.interlude_file(session.id).exists()):
        return None
    from dsh_workbench.engines.assembly.applied import applied_to
    from dsh_workbench.engines.assembly.builtins import DEFAULT
    from dsh_workbench.engines.strategy.assembly_input import is_role_play

    if applied := applied_to(session):
        return applied.strategy
    return DEFAULT if is_role_play(session) else None
