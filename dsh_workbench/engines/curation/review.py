"""A draft's changes laid out one by one, for the user to accept before anything is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase
from dsh_workbench.engines.curation.draft import Draft, Summary
from dsh_workbench.engines.curation.outline import Outline, Rebuild
from dsh_workbench.engines.messages import editing
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.fingerprint import fingerprint
from dsh_workbench.engines.messages.tokens import span_tokens
from dsh_workbench.engines.messages.types import ContentBlock
from dsh_workbench.engines.plans.changes import Change, Drop, Summarise
from dsh_workbench.engines.plans.plan import Plan
from dsh_workbench.engines.plans.resolve import config_after, resolve, resulting_context

State = Literal["ready", "waiting", "writing", "failed", "no-gain"]

_WORTH_A_SUMMARY = 40
"""In tokens. Below this, no summary with its heading can be smaller."""


@dataclass(eq=False)
class Proposal:
    change: Change
    nodes: Sequence[ContextMessage]
    """The messages as they are now."""
    sources: Sequence[ContextMessage]
    """The messages with staged edits, which is what a summary is written from."""
    content: list[ContentBlock]
    """What takes the messages' place. A summary's content grows as it streams."""
    tokens_before: int
    outline: Outline
    reason: Phrase | None
    """Why it was suggested, if it was."""
    state: State = "ready"
    rejected: bool = False
    problem: Refusal | None = None

    @property
    def is_summary(self) -> bool:
        return isinstance(self.change, Summarise)

    @property
    def is_included(self) -> bool:
        return not self.rejected and self.state != "no-gain"

    @property
    def tokens_after(self) -> int:
        if not self.is_included:
            return self.tokens_before
        if isinstance(self.change, Summarise) and self.state != "ready":  # any text that it has is being replaced
            return self.outline.tokens_after(replace(self.change, text=None))
        return self.outline.tokens_after(self.change)

    @property
    def summary(self) -> Summary | None:
        change = self.change
        return Summary(change.text, change.writer) if isinstance(change, Summarise) and change.text else None

    @property
    def regenerates(self) -> bool:
        """Whether DSH will add a fresh copy of something that this removes."""
        return isinstance(self.change, Drop | Summarise) and any(map(editing.returns_when_removed, self.nodes))


class Review:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.proposals = [self._propose(change) for change in draft.changes()]

    @property
    def unwritten(self) -> list[Proposal]:
        return [proposal for proposal in self.proposals if proposal.state == "waiting" and not proposal.rejected]

    def tokens_after(self) -> int:
        saved = sum(proposal.tokens_before - proposal.tokens_after for proposal in self.proposals)
        if rebuild := self.rebuild:
            saved += rebuild.saving
        return self.draft.outline.total - saved

    @property
    def rebuild(self) -> Rebuild | None:
        """What DSH does to its system prompt once this is applied."""
        has_summary = any(proposal.is_summary and proposal.is_included for proposal in self.proposals)
        return self.draft.outline.rebuild if has_summary else None

    def set_summary(self, proposal: Proposal, summary: Summary) -> None:
        proposal.change = Summarise(proposal.change.first, proposal.change.last, summary.text, summary.writer)
        span = self.draft.outline.span_of(proposal.change)
        proposal.content = proposal.change.preview(span)
        self.draft.summaries[fingerprint(proposal.sources)] = summary
        try:
            proposal.change.content(span)  # refuses a summary that is empty or no smaller
            proposal.state, proposal.problem = "ready", None
        except Refusal as refusal:
            proposal.state = "no-gain" if refusal.code == Code.NOT_SMALLER else "failed"
            proposal.problem = refusal

    def plan(self, plan_id: str) -> Plan:
        included = [proposal for proposal in self.proposals if proposal.is_included]
        if any(proposal.state in ("waiting", "writing", "failed") for proposal in included):
            raise Refusal(
                Code.UNFINISHED,
                phrase("Not every summary is ready."),
                phrase("Wait for it, regenerate it, write it yourself or reject it."),
            )
        changes = (replace(proposal.change, expect=fingerprint(proposal.nodes)) for proposal in included)
        return Plan(plan_id, tuple(changes))

    def unmark_rejected(self) -> None:
        """Takes the rejected changes out of the draft, as one step that can be undone."""
        rejected = [proposal for proposal in self.proposals if proposal.rejected]
        self.draft.withdraw([(proposal.change, proposal.nodes) for proposal in rejected])

    def result(self) -> list[ContextMessage]:
        """The context that the accepted, finished changes leave."""
        ready = tuple(
            proposal.change for proposal in self.proposals if proposal.is_included and proposal.state == "ready"
        )
        nodes, config = self.draft.outline.nodes, self.draft.outline.session.config
        replacements = resolve(nodes, Plan("preview", ready))
        prompt = config_after(config, replacements).prompt
        return list(prompt.at_next_request(resulting_context(nodes, replacements)))

    def _propose(self, change: Change) -> Proposal:
        draft, outline = self.draft, self.draft.outline
        span = outline.span_of(change)
        sources = [draft.edited(position) for position in range(span.start, span.stop)]
        reason = draft.reason_for(span.start)
        proposal = Proposal(change, span.nodes, sources, change.preview(span), outline.tokens_in(span), outline, reason)
        if proposal.is_summary:
            if draft.summaries and fingerprint(sources) in draft.summaries:
                self.set_summary(proposal, draft.summaries[fingerprint(sources)])
            else:
                proposal.state = "waiting" if span_tokens(span.nodes) >= _WORTH_A_SUMMARY else "no-gain"
        return proposal
