"""Fills in the summaries that a plan or a review still lacks."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.curation.draft import Summary
from dsh_workbench.engines.curation.review import Proposal, Review
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages import placeholders
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.fingerprint import fingerprint
from dsh_workbench.engines.plans.plan import Plan
from dsh_workbench.engines.plans.resolve import locate_all
from dsh_workbench.engines.summary.digest import digest
from dsh_workbench.engines.summary.endpoint import Endpoint
from dsh_workbench.engines.summary.summariser import Summariser, open_summariser


def fill_plan(env: Environment, session: Session, plan: Plan, endpoint: Endpoint | None, dialogue_only: bool) -> Plan:
    """Each summary gets the fingerprint of its messages, as the log can change while the model writes."""
    spans = locate_all(session.context, plan)
    missing = plan.unwritten_summaries

    async def write(endpoint: Endpoint, spans: Sequence[Sequence[ContextMessage]]) -> list[Summary]:
        async with open_summariser(env, endpoint, session.config) as summariser:
            return await asyncio.gather(*(summariser.summarise(span, dialogue_only, lambda _: None) for span in spans))

    wanted = [[node for node in spans[index].nodes if node.role != "system"] for index in missing]
    summaries = asyncio.run(write(endpoint, wanted)) if endpoint else list(map(digest, wanted))
    changes = list(plan.changes)
    for (index, change), summary in zip(missing.items(), summaries, strict=True):
        changes[index] = replace(
            change, text=summary.text, writer=summary.writer, expect=fingerprint(spans[index].nodes)
        )
    return Plan(plan.id, tuple(changes))


class ReviewWriter:
    """Writes a review's summaries in the background, each of which can be stopped alone."""

    def __init__(self, env: Environment, review: Review, on_change: Callable[[], None]) -> None:
        self._env, self._review, self._on_change = env, review, on_change
        self._tasks: dict[Proposal, asyncio.Task[Summary]] = {}

    async def write(self, proposals: Sequence[Proposal], endpoint: Endpoint | None, dialogue_only: bool) -> None:
        if endpoint is None:
            for proposal in proposals:
                self.stop(proposal)
                self._review.set_summary(proposal, digest(proposal.sources))
            self._on_change()
            return
        async with open_summariser(self._env, endpoint, self._review.draft.outline.session.config) as summariser:
            tasks = {proposal: self._start(summariser, proposal, dialogue_only) for proposal in proposals}
            try:
                self._on_change()
                await asyncio.gather(*(self._finish(proposal, task) for proposal, task in tasks.items()))
            finally:  # if we are cancelled ourselves, nothing may be left writing
                for proposal, task in tasks.items():
                    if self._tasks.get(proposal) is task:
                        self.stop(proposal)

    def stop(self, proposal: Proposal) -> None:
        if task := self._tasks.pop(proposal, None):
            task.cancel()
            self._fail(proposal, Refusal(Code.STOPPED, phrase("Stopped before the summary was finished.")))
            self._on_change()

    def stop_all(self) -> None:
        for proposal in list(self._tasks):
            self.stop(proposal)

    def _start(self, summariser: Summariser, proposal: Proposal, dialogue_only: bool) -> asyncio.Task[Summary]:
        def show(text: str) -> None:
            if not task.cancelling():  # a piece can still deliver before the cancellation reaches it
                proposal.content = placeholders.framed_summary(text)
                self._on_change()

        self.stop(proposal)
        proposal.state, proposal.problem, proposal.content = "writing", None, []
        task = asyncio.create_task(summariser.summarise(proposal.sources, dialogue_only, show))
        self._tasks[proposal] = task
        return task

    async def _finish(self, proposal: Proposal, task: asyncio.Task[Summary]) -> None:
        await asyncio.wait([task])
        if self._tasks.get(proposal) is not task:  # stopped, or written anew
            return
        del self._tasks[proposal]
        try:
            self._review.set_summary(proposal, task.result())
        except Refusal as refusal:
            self._fail(proposal, refusal)
        self._on_change()

    def _fail(self, proposal: Proposal, refusal: Refusal) -> None:
        """An earlier summary of the span stays in force; half of a new one never does."""
        if proposal.summary:
            self._review.set_summary(proposal, proposal.summary)
        else:
            proposal.state, proposal.content = "failed", []
        proposal.problem = refusal
