"""A draft's changes laid out one by one, for the user to accept before anything is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.curation.draft import Draft, Summary, guess_summary_tokens
from dsh_workbench.engines.curation.outline import Rebuild
from dsh_workbench.engines.messages import editing, placeholders
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.session_config import Rates
from dsh_workbench.engines.messages.tokens import content_tokens, span_tokens
from dsh_workbench.engines.plans.changes import Operation, Plan, fingerprint
from dsh_workbench.engines.plans.resolve import checked_summary, config_after, resolve, resulting_context

State = Literal["ready", "waiting", "writing", "failed", "no-gain"]

_WORTH_A_SUMMARY = 40
"""In tokens. Below this, no summary with its heading can be smaller."""


@dataclass(eq=False)
class Proposal:
    operation: Operation
    nodes: Sequence[ContextMessage]
    """The messages as they are now."""
    sources: Sequence[ContextMessage]
    """The same with staged edits, which is what a summary is written from."""
    content: list[Json]
    """What takes their place; a summary's grows as it streams."""
    tokens_before: int
    rates: Rates
    reason: Phrase | None
    """Why it was suggested, if it was."""
    state: State = "ready"
    rejected: bool = False
    problem: Refusal | None = None

    @property
    def is_summary(self) -> bool:
        return self.operation.action == "summarise"

    @property
    def is_included(self) -> bool:
        return not self.rejected and self.state != "no-gain"

    @property
    def tokens_after(self) -> int:
        if not self.is_included:
            return self.tokens_before
        return (
            content_tokens(self.content, self.rates)
            if self.state == "ready"
            else guess_summary_tokens(self.tokens_before)
        )

    @property
    def regenerates(self) -> bool:
        """Whether DSH will add a fresh copy of something that this removes."""
        return self.operation.action in ("drop", "summarise") and any(map(editing.returns_when_removed, self.nodes))


class Review:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.proposals = [self._propose(operation) for operation in draft.operations()]

    @property
    def unwritten(self) -> list[Proposal]:
        return [proposal for proposal in self.proposals if proposal.state == "waiting" and not proposal.rejected]

    def tokens_after(self) -> int:
        total = self.draft.outline.total + sum(p.tokens_after - p.tokens_before for p in self.proposals)
        return total - (self.rebuild.saving if self.rebuild else 0)

    @property
    def rebuild(self) -> Rebuild | None:
        """What DSH does to its system prompt once this is applied."""
        has_summary = any(proposal.is_summary and proposal.is_included for proposal in self.proposals)
        return self.draft.outline.rebuild if has_summary else None

    def set_summary(self, proposal: Proposal, summary: Summary) -> None:
        proposal.operation = replace(proposal.operation, text=summary.text, writer=summary.writer)
        proposal.content = placeholders.framed_summary(summary.text)
        self.draft.summaries[fingerprint(proposal.sources)] = summary
        try:
            checked_summary(proposal.operation, proposal.nodes)
            proposal.state, proposal.problem = "ready", None
        except Refusal as refusal:
            proposal.state, proposal.problem = "no-gain" if refusal.code == "not-smaller" else "failed", refusal

    def plan(self, plan_id: str) -> Plan:
        included = [proposal for proposal in self.proposals if proposal.is_included]
        if any(proposal.state in ("waiting", "writing", "failed") for proposal in included):
            raise Refusal(
                "unfinished",
                phrase("Not every summary is ready."),
                phrase("Wait for it, regenerate it, write it yourself or reject it."),
            )
        return Plan(plan_id, tuple(replace(p.operation, expect=fingerprint(p.nodes)) for p in included))

    def unmark_rejected(self) -> None:
        """Takes the rejected changes out of the draft, as one step that can be undone."""
        rejected = [proposal for proposal in self.proposals if proposal.rejected]
        self.draft.withdraw([(proposal.operation, proposal.nodes) for proposal in rejected])

    def result(self) -> list[ContextMessage]:
        """The context that the accepted, finished changes leave."""
        ready = tuple(p.operation for p in self.proposals if p.is_included and p.state == "ready")
        nodes, config = self.draft.outline.nodes, self.draft.outline.session.config
        replacements = resolve(nodes, Plan("preview", ready))
        return list(config_after(config, replacements).prompt.at_next_request(resulting_context(nodes, replacements)))

    def _propose(self, operation: Operation) -> Proposal:
        draft, outline = self.draft, self.draft.outline
        first, last = outline.position_of[operation.first], outline.position_of[operation.last]
        nodes = outline.nodes[first : last + 1]
        sources = [draft.edited(position) for position in range(first, last + 1)]
        proposal = Proposal(
            operation,
            nodes,
            sources,
            [],
            sum(outline.tokens[first : last + 1]),
            outline.session.config.rates,
            draft.reason_for(first),
        )
        if operation.action == "drop":
            proposal.content = placeholders.drop_marker()
        elif operation.action in ("mask", "filter"):
            proposal.content = draft.previewed(first).content
        elif operation.block is not None and operation.text is not None:
            # Alone, one of several appended blocks would have a gap before it.
            proposal.content = editing.edited_content(
                nodes[0], {min(operation.block, len(nodes[0].content)): operation.text}
            )
        elif summary := draft.summaries.get(fingerprint(sources)) if draft.summaries else None:
            self.set_summary(proposal, summary)
        else:
            proposal.state = "waiting" if span_tokens(nodes) >= _WORTH_A_SUMMARY else "no-gain"
        return proposal
