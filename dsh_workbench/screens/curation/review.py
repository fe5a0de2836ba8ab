"""Every change of the draft, one by one, before anything is written."""

import asyncio
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.events import Mount
from textual.widgets import Static

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.curation.cost import cache_cost, prices_of
from dsh_workbench.engines.curation.draft import Summary
from dsh_workbench.engines.curation.review import Proposal, Review
from dsh_workbench.engines.plans.changes import USER_WRITER
from dsh_workbench.screens.common.choice import Answer, ChoiceScreen
from dsh_workbench.screens.common.editor import EditorScreen, Part
from dsh_workbench.screens.common.session_screen import SessionScreen
from dsh_workbench.screens.curation import review_text
from dsh_workbench.screens.curation.applying import apply_here, apply_to_new_branch
from dsh_workbench.ui.i18n import _
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import LineList

if TYPE_CHECKING:
    from dsh_workbench.engines.summary.endpoint import Choices, Endpoint
    from dsh_workbench.engines.summary.filling import ReviewWriter

_STREAM_REDRAW_SECONDS = 0.1


class ReviewScreen(SessionScreen[bool]):
    """Dismisses with whether the log must be read again."""

    ABOUT = (
        "Each change as the model will read it, and last the whole resulting context. Applying backs the log up "
        "first and can be undone in Changes. A branch is a new session that holds only the result."
    )
    AUTO_FOCUS = "LineList"
    BINDINGS = [
        Binding("a", "apply(False)", "apply", id="review.apply", tooltip="Apply to this session"),
        Binding(
            "b",
            "apply(True)",
            "branch",
            id="review.branch",
            tooltip="Apply to a new branch, leaving this session alone",
        ),
        Binding("x,space", "reject", "reject", id="review.reject", tooltip="Reject this change, or accept it again"),
        Binding("e", "edit(False)", "edit", id="review.edit", tooltip="Edit the summary"),
        Binding("E", "edit(True)", "$EDITOR", id="review.editor", show=False, tooltip="Edit the summary in $EDITOR"),
        Binding("r", "regenerate", "regenerate", id="review.regenerate", tooltip="Write the summary again"),
        Binding(
            "o",
            "digest",
            "offline digest",
            id="review.offline-digest",
            tooltip="Use an offline digest for this summary",
        ),
        Binding("s", "stop", "stop", id="review.stop", show=False, tooltip="Stop every summary that is being written"),
        Binding(
            "d",
            "dialogue",
            "dialogue",
            id="review.dialogue",
            show=False,
            tooltip="Summarise from everything, or from dialogue only",
        ),
        Binding("enter", "step", "next", id="review.next", show=False, tooltip="Next change"),
        Binding("escape,q", "back", "back", id="review.back", tooltip="Back to the draft; nothing is written"),
    ]

    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self.review = Review(self.draft)
        self.listing: LineList[Proposal | None] = LineList(partial(review_text.cells, self.review))
        self._is_redraw_due = False
        self._has_writer = False
        self._banner = Static(classes="banner")
        self._banner.display = False
        self._cost = Static(classes="remark", markup=False)
        self._prices: tuple[float, float] | None = None

    @cached_property
    def _writer(self) -> "ReviewWriter":
        from dsh_workbench.engines.summary.filling import ReviewWriter  # 120 ms of httpx and pydantic

        self._has_writer = True
        return ReviewWriter(self.open_session.env, self.review, self._summary_progressed)

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield self.meter
        yield self._cost
        yield self._banner
        yield Container(self.listing, self.pane, classes="split")
        yield KeyBar()

    def on_mount(self) -> None:
        self.listing.set_rows([*self.review.proposals, None])
        if unwritten := self.review.unwritten:
            self._summarise(unwritten)

    def poll(self) -> None:
        """The plan names its messages by hash, so a session that grows meanwhile needs no reload."""
        self._banner.update(_("The session has changed since this review began. Later turns will stay as they are."))
        self._banner.display = self.open_session.poll() and not self.is_writing
        self.show_title()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("edit", "regenerate", "digest") and not any(p.is_summary for p in self.review.proposals):
            return False
        return super().check_action(action, parameters)

    def refresh_view(self) -> None:
        self._is_redraw_due = False
        self.show_title()
        outline = self.review.draft.outline
        self.meter.show(outline.total, self.review.tokens_after(), outline.session.config.window)
        if self._prices:
            self._cost.update(review_text.cache_note(cache_cost(self.review, *self._prices)))
        self.listing.set_title(_("Changes to apply"))
        self.listing.border_subtitle = _("summaries from dialogue only") if self.draft.marks.dialogue_only else ""
        self.listing.refresh()
        self._read_current()

    @on(Mount)
    @work
    async def _show_cost(self) -> None:
        with self.showing_refusals():
            self._prices = await asyncio.to_thread(prices_of, self.open_session.env)
            self.refresh_view()

    @on(LineList.Moved)
    def _read_current(self) -> None:
        proposal = self.listing.current
        place = _("Change {n} of {total}", n=self.listing.cursor + 1, total=len(self.review.proposals))
        self.pane.set_title(place if proposal else _("Resulting context"))
        self.pane.show(proposal, partial(review_text.details, self.review, proposal))

    def _summary_progressed(self) -> None:
        if not self._is_redraw_due and self.is_attached:
            self._is_redraw_due = True
            self.set_timer(_STREAM_REDRAW_SECONDS, self.refresh_view)
            self.save_draft()

    def _current_summary(self) -> Proposal:
        proposal = self.listing.current
        if not proposal or not proposal.is_summary:
            raise Refusal(
                Code.NOT_A_SUMMARY, phrase("That works on a summary. Other changes are altered in the draft.")
            )
        return proposal

    @work(group="summaries")
    async def _summarise(self, proposals: Sequence[Proposal], offline: bool = False) -> None:
        if any(proposal.summary and proposal.summary.writer == USER_WRITER for proposal in proposals):
            question = _("You have edited this summary, and your text will be lost.")
            if not await self.confirm(_("Replace it?"), question, _("Yes, replace it")):
                return
        with self.showing_refusals():
            choices = None if offline else await self.write(self._endpoint_choices)
            endpoint = choices.approved(self.open_session.env) if choices else None
            if choices and choices.endpoints and not endpoint:
                answer = await self.app.push_screen_wait(_consent(choices))
                if answer is None:
                    return
                endpoint = None if answer == "o" else self._approve(choices.endpoints[int(answer) - 1])
            await self._writer.write(proposals, endpoint, self.draft.marks.dialogue_only)
            self.refresh_view()

    def _endpoint_choices(self) -> "Choices":
        from dsh_workbench.engines.summary.endpoint import endpoint_choices  # 120 ms of httpx and pydantic

        return endpoint_choices(self.open_session.env, self.review.draft.outline.session.config)

    def _approve(self, endpoint: "Endpoint") -> "Endpoint":
        from dsh_workbench.engines.summary.endpoint import approve  # as in `_endpoint_choices`

        approve(self.open_session.env, endpoint)
        return endpoint

    def action_regenerate(self) -> None:
        with self.showing_refusals():
            proposal = self._current_summary()
            self._summarise([proposal] if proposal not in self.review.unwritten else self.review.unwritten)

    def action_digest(self) -> None:
        with self.showing_refusals():
            self._summarise([self._current_summary()], offline=True)

    def action_stop(self) -> None:
        if self._has_writer:
            self._writer.stop_all()
            self.refresh_view()

    def action_dialogue(self) -> None:
        self.draft.toggle_dialogue_only()
        self.app.inform(_("Press r to write a summary again with this setting."))
        self.refresh_view()

    def action_step(self) -> None:
        self.listing.action_move(1)

    def action_reject(self) -> None:
        if proposal := self.listing.current:
            proposal.rejected = not proposal.rejected
            if self._has_writer:
                self._writer.stop(proposal)
            self.refresh_view()

    def action_edit(self, externally: bool) -> None:
        with self.showing_refusals():
            proposal = self._current_summary()
            self._writer.stop(proposal)
            text = proposal.summary.text if proposal.summary else ""

            def on_change(texts: Sequence[str]) -> None:
                self.review.set_summary(proposal, Summary(texts[0] if texts[0].strip() else text, USER_WRITER))
                self.save_draft()

            title = review_text.place(proposal)
            self.app.push_screen(EditorScreen(title, [Part(_("summary"), text, text)], 0, on_change, externally))

    @work(group="apply")
    async def action_apply(self, to_branch: bool) -> None:
        with self.showing_refusals():
            plan = self.review.plan(self.open_session.env.new_id())
            if to_branch:
                await apply_to_new_branch(self, plan)
            else:
                await apply_here(self, plan)

    def leave_screen(self) -> None:
        self.action_stop()
        self.review.unmark_rejected()
        self.save_draft()
        self.dismiss(False)


def _consent(choices: "Choices") -> ChoiceScreen:
    question = _("To write a summary, the text that it replaces is sent to a model. Its provider may charge you.")
    doubt = _("The log does not say which endpoint this session used. Choose one only if you are sure.")
    answers = [
        Answer(str(number), _("Send it to {host} ({model})", host=endpoint.host, model=endpoint.model))
        for number, endpoint in enumerate(choices.endpoints[:9], 1)
    ]
    return ChoiceScreen(
        _("Send text to a model?"),
        f"{question}\n\n{_('You are asked once for each host.') if choices.is_only_one else doubt}",
        [Answer("o", _("Send nothing: use an offline digest")), *answers],
    )
