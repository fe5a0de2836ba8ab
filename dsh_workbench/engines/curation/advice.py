"""Marks that bring a context within a budget, cheapest loss first."""

import re
from collections.abc import Iterator
from itertools import chain, groupby

import msgspec

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase
from dsh_workbench.engines.curation.draft import Draft, Removal, Suggestion, change_for
from dsh_workbench.engines.messages.describe import call_input, call_path, call_subject

WINDOW_SHARE = 0.8
"""Fitting the window leaves this much of it for the history, and the rest for the next turn."""
_BULKY = 200
_WORTH_A_SUMMARY = 400
"""The summary of fewer tokens may well come out longer, and then the whole plan is refused."""
_WRITERS = re.compile("write|edit|patch|replace")


class Advice(msgspec.Struct, frozen=True):
    budget: int
    tokens_after: int
    suggestions: list[Suggestion]

    @property
    def shortfall(self) -> Refusal | None:
        if self.tokens_after <= self.budget:
            return None
        cause = phrase(
            "The budget of {budget} tokens cannot be reached; the least is about {least}.",
            budget=self.budget,
            least=self.tokens_after,
        )
        return Refusal(
            Code.UNREACHABLE,
            cause,
            phrase("The system prompt, the tool list and the recent turns' words remain."),
        )


def parse_budget(text: str, total: int, window: int | None) -> int:
    typed = re.sub(r"[\s,_，]|tokens?$", "", text.lower()).replace("％", "%")
    if typed in ("fit", "window"):
        if window is None:
            raise Refusal(
                Code.INVALID_BUDGET,
                phrase("This log does not record its model's window."),
                phrase("Give a token count."),
            )
        return int(window * WINDOW_SHARE)
    if match := re.fullmatch(r"(\d{1,12}(?:\.\d+)?|\.\d+)([%km万]?)", typed):
        amount, unit = float(match[1]), match[2]
        if not unit and 1 <= amount <= 100:  # no context is that small
            cause = phrase("{n} would be a count of tokens. Did you mean {n}%?", n=match[1])
            raise Refusal(Code.INVALID_BUDGET, cause, phrase("Add the % sign, or give a count such as 120k."))
        is_fraction = not unit and amount < 1
        factors = {"%": total / 100, "k": 1e3, "m": 1e6, "万": 1e4, "": 1}
        factor = total if is_fraction else factors[unit]
        if amount > 0:
            return int(amount * factor)
    way_out = phrase("Give a share such as 60%, a count such as 120k, or “fit” for the model's window.")
    raise Refusal(Code.INVALID_BUDGET, phrase("“{text}” is not a budget.", text=text[:40]), way_out)


def advise(draft: Draft, budget: int, may_summarise: bool = True) -> Advice:
    """Adds to the draft's own marks, and leaves alone whatever the user has marked or edited."""
    adviser = _Adviser(draft)
    stages = [adviser.stale_injections, adviser.stale_results, adviser.old_output, adviser.old_reasoning]
    # A tool can be run again, but what a person typed cannot be had back, so it goes last of all.
    if may_summarise:
        stages += [adviser.old_work, adviser.recent_output, adviser.old_turns]
    else:
        stages.append(adviser.recent_output)
    chosen: list[Suggestion] = []
    for suggestion in chain.from_iterable(stage() for stage in stages):
        if adviser.total <= budget:
            break
        if adviser.take(suggestion):
            if chosen and (chosen[-1].reason, chosen[-1].positions[0]) == (suggestion.reason, suggestion.positions[0]):
                chosen.pop()  # the same summary, grown by a turn
            chosen.append(suggestion)
    trial = Draft(draft.outline, draft.marks)
    trial.follow(chosen)
    return Advice(budget, trial.tokens_after(), chosen)


class _Adviser:
    """Keeps each message's size under the marks so far, so that each suggestion costs only its own span."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._outline = draft, draft.outline
        self._nodes = nodes = draft.outline.nodes
        self._sizes = draft.outline.tokens[:]
        self._taken: set[int] = set()
        self.total = draft.tokens_after()
        untouched = [position for position, node in enumerate(nodes) if node.seq not in draft.marks.edits]
        self._old = [position for position in untouched if draft.effective_marks[position] == "unmarked"]
        self._recent = [position for position in untouched if draft.effective_marks[position] == "recent"]
        self._results = [position for position in self._old if nodes[position].role == "tool"]

    def take(self, suggestion: Suggestion) -> bool:
        span, outline = suggestion.positions, self._outline
        if suggestion.mark == "summarise":
            if outline.tokens_in(span) < _WORTH_A_SUMMARY:
                return False
        elif span[0] in self._taken:
            return False
        after = outline.tokens_after(change_for(suggestion.mark, self._nodes[span[0]], self._nodes[span[-1]]))
        saved = sum(self._sizes[span.start : span.stop]) - after
        if saved <= 0:
            return False
        self._sizes[span.start : span.stop] = [after] + [0] * (len(span) - 1)
        self._taken.update(span)
        self.total -= saved
        return True

    def stale_injections(self) -> Iterator[Suggestion]:
        def subject(position: int) -> object:
            """What copies of one injected message have in common. None if the message is not one to drop."""
            node = self._nodes[position]
            source = node.message["source"]
            starts_unit = self._outline.unit_starts[position] == position
            if node.role != "user" or node.may_be_prompt or node.effect or not starts_unit:
                return None
            names = [str(section.get("name")) for section in source.get("sections") or () if isinstance(section, dict)]
            is_snapshot = source.get("form") == "snapshot" or node.source in ("runtime-context", "time-context")
            if not is_snapshot:
                return node.source, node.text
            if node.source == "runtime-context":
                return (node.source,)
            return node.source, *names

        subjects = [subject(position) for position in range(len(self._nodes))]
        effective_marks = self._draft.effective_marks
        newest = {
            about: position
            for position, about in enumerate(subjects)
            if effective_marks[position] not in ("drop", "summarise")
        }
        for position in self._old:
            if subjects[position] and newest[subjects[position]] != position:
                yield _one(position, "drop", phrase("a later copy supersedes it"))

    def stale_results(self) -> Iterator[Suggestion]:
        """Looks backwards, so that each call is judged by what succeeded after it."""
        old, calls = set(self._results), self._outline.calls
        failed_tools = {calls[self._nodes[at].seq]["name"] for at in old if self._nodes[at].message.get("isError")}
        repeated: set[tuple[str, str]] = set()
        succeeded: set[tuple[str, str]] = set()
        outdated: dict[str, Phrase] = {}
        reads: list[Suggestion] = []
        failures: list[Suggestion] = []
        for position in reversed(range(len(self._nodes))):
            node = self._nodes[position]
            if node.role != "tool" or node.effect == "mask":
                continue
            call = calls[node.seq]
            name = call["name"]
            # Parsing the arguments is most of the cost here, so it is done only where they can matter.
            path = call_path(call) if name.startswith("read") or _WRITERS.search(name) else None
            same_call, same_aim = (name, call["arguments"]), (name, call_subject(call) if name in failed_tools else "")
            if node.message.get("isError"):
                if position in old and same_aim in succeeded:
                    failures.append(_one(position, "mask", phrase("it failed, and was tried again later")))
                continue
            if position in old and path and name.startswith("read") and (path in outdated or same_call in repeated):
                reason = outdated.get(path) or phrase("{path} was read again later", path=path)
                reads.append(_one(position, "mask", reason))
            repeated.add(same_call)
            succeeded.add(same_aim)
            if path and _WRITERS.search(name):
                outdated[path] = phrase("{path} was changed later", path=path)
            elif path and name.startswith("read") and len(call_input(call)) == 1 and _is_whole_file(node.text):
                outdated[path] = phrase("{path} was read again later", path=path)
        yield from (*reversed(reads), *reversed(failures))

    def old_output(self) -> Iterator[Suggestion]:
        for position in sorted(self._results, key=lambda position: self._sizes[position] < _BULKY):
            yield _one(position, "mask", phrase("old tool output"))

    def old_reasoning(self) -> Iterator[Suggestion]:
        strippable = filter(self._outline.can_strip, self._old)
        return (_one(position, "strip", phrase("old reasoning")) for position in strippable)

    def old_work(self) -> Iterator[Suggestion]:
        for span in self._runs([position for position in self._old if not self._nodes[position].may_be_prompt]):
            yield Suggestion(span, "summarise", phrase("the work of an old turn; your own words stay"))

    def old_turns(self) -> Iterator[Suggestion]:
        """Oldest turn first. Each suggestion includes the one before, as neighbouring summaries are written as one."""
        for run in self._runs(self._old):
            for turn in self._outline.turns:
                if turn.positions.stop in range(run.start + 1, run.stop + 1):
                    yield Suggestion(
                        range(run.start, turn.positions.stop), "summarise", phrase("old turns, prompts included")
                    )

    def recent_output(self) -> Iterator[Suggestion]:
        for position in self._recent:
            if self._nodes[position].role == "tool":
                yield _one(position, "mask", phrase("recent tool output, as nothing else is left"))

    def _runs(self, positions: list[int]) -> Iterator[range]:
        """The unbroken stretches of `positions`, less any unit that is only partly among them."""
        unit_starts, chosen = self._outline.unit_starts, set(positions)
        broken = {unit_start for position, unit_start in enumerate(unit_starts) if position not in chosen}
        whole = [position for position in positions if unit_starts[position] not in broken]
        # Consecutive positions are all the same distance from their index.
        for _, run in groupby(enumerate(whole), key=lambda pair: pair[1] - pair[0]):
            members = [position for _, position in run]
            yield range(members[0], members[-1] + 1)


def _one(position: int, mark: Removal, reason: Phrase) -> Suggestion:
    return Suggestion(range(position, position + 1), mark, reason)


def _is_whole_file(output: str) -> bool:
    """DSH ends a complete read with this note. Without it, the read may have been one page of the file."""
    return "End of file" in output[-200:]
