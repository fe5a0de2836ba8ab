"""What happens around a turn: waking the character, and dealing with what it then said."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dsh_workbench.engines.interlude import advance, memory, speech, todos
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.commitments import find_commitment, record_commitment
from dsh_workbench.engines.interlude.outbox import Cause, OutboxEntry
from dsh_workbench.engines.interlude.tools import PLAN, SAY
from dsh_workbench.engines.log.timeline import TurnEnd
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import call_input
from dsh_workbench.engines.messages.events import OURS
from dsh_workbench.engines.messages.types import Message, MessageSource, ToolCall, new_message, text_block

WAKE_UP = f"{OURS}/wake-up"
FROM_QQ = f"{OURS}/qq"


class _Speech(NamedTuple):
    """What the character said in one turn."""

    said: str
    """The words meant for the user."""
    prose: str
    """The text of the model's replies."""
    withheld: str | None
    """Why `said` is not sent."""
    chunks: list[str]
    """The messages to send."""

    @property
    def why_silent(self) -> str | None:
        if self.chunks:
            return None
        return self.withheld or "no-speech"


def needs_attention(character: Character, now: int) -> bool:
    """Whether `wake_up` would do anything worth a lock and a write. This changes `character`: do not save it after."""
    found = todos.tidy(character.state, character.config, now)
    return bool(found.recovered or found.expired or wake_up(character, now, ""))


def wake_up(character: Character, now: int, message_id: str) -> Message | None:
    """The message that wakes the character, if a to-do or an advance is due. The state marks that as under way."""
    state, config = character.state, character.config
    found = todos.scan(state, config, now)
    source: MessageSource = {"kind": WAKE_UP, "form": "notice", "summary": "interlude"}
    if found.lead:
        found.lead.forget("pending_text", "pending_remaining")
        text = character.prompts.todo_wake_up([found.lead, *found.bundled], now)
        source["toDo"] = found.lead.id
    elif _is_advance_due(character, now):
        silence = advance.begin_advance(state, config, now)
        text = character.prompts.advance_wake_up(now, not silence)
        source["advance"] = str(state.advance_mode)
    else:
        return None
    return new_message(message_id, "user", source, [text_block(text)])


def _is_advance_due(character: Character, now: int) -> bool:
    state = character.state
    if any(intent.status == "delivering" for intent in state.intents):
        return False
    return advance.advance_cause(state, character.config, now, advance.draw_for(state)) is not None


def call_off(character: Character, now: int, failure: str) -> None:
    """Records that a wake-up never reached the model."""
    delivering = [intent for intent in character.state.intents if intent.status == "delivering"]
    for intent in delivering:
        todos.fail(intent, now, failure)
    if character.state.advance_mode:
        advance.finish_advance(character.state, now, 0, failure)


def finish_turn(character: Character, end: TurnEnd, nodes: Sequence[ContextMessage]) -> OutboxEntry | None:
    """Updates the state after a turn, and returns what goes into the outbox. `nodes` are that turn's messages."""
    state, now = character.state, end.time
    # The source of the turn's wake-up message, which says what it was for. Empty if the turn had none.
    woken: Mapping[str, object] = next((node.message["source"] for node in nodes if node.source == WAKE_UP), {})
    calls = _successful_calls(nodes)
    spoken = _speech_of(character, nodes, calls, woken)

    todos.tidy(state, character.config, now, is_being_woken=True)
    _finish_todo(character, woken.get("toDo"), end, spoken)
    if "advance" in woken and state.advance_mode:
        advance.finish_advance(state, now, len(spoken.chunks), spoken.why_silent or "")
    if any(node.is_prompt for node in nodes):
        _record_unplanned_promise(character, calls, spoken, now)
        _mark_facts_seen(character, now)
    state.last_injected_at = now

    if not (spoken.said.strip() and (spoken.chunks or spoken.withheld)):
        return None
    answers_qq = {node.source for node in nodes if node.is_prompt} == {FROM_QQ}
    return OutboxEntry(now, end.turn, _cause_of(woken), spoken.chunks, spoken.withheld, answers_qq)


def _speech_of(
    character: Character, nodes: Sequence[ContextMessage], calls: Sequence[ToolCall], woken: Mapping[str, object]
) -> _Speech:
    settings = character.config.im
    said = "\n".join(str(call_input(call).get("text", "")) for call in calls if call["name"] == SAY)
    prose = "\n".join(node.text for node in nodes if node.role == "assistant")
    if not said and woken and settings.say_fallback == "loose":
        said = speech.quoted_lines(prose)
    if speech.is_self_talk(said):
        return _Speech(said, prose, "self-talk", [])
    if woken.get("advance") == "story-only":
        return _Speech(said, prose, "story-only", [])
    return _Speech(said, prose, None, speech.chunks(said, settings.chunking))


def _finish_todo(character: Character, todo_id: object, end: TurnEnd, spoken: _Speech) -> None:
    """Closes the to-do that the character was woken for. It fails only if the turn broke off with nothing to send."""
    state = character.state
    still_open = (intent for intent in state.intents if intent.status in ("pending", "delivering"))
    lead = next((intent for intent in still_open if intent.id == todo_id), None)
    if not lead:
        return
    if end.is_completed or spoken.chunks:
        todos.deliver(state, lead, end.time, spoken.why_silent)
    else:
        todos.fail(lead, end.time, f"turn-{end.reason}")


def _record_unplanned_promise(character: Character, calls: Sequence[ToolCall], spoken: _Speech, now: int) -> None:
    """Adds a to-do for a promise that the character made in words, if it planned nothing itself."""
    settings = character.config.proactive
    if not settings.commitment_backstop or any(call["name"] == PLAN for call in calls):
        return
    promised = find_commitment(spoken.said, settings) if spoken.chunks else None
    if not promised and not (spoken.chunks and speech.is_self_talk(spoken.prose)):
        promised = find_commitment(spoken.prose, settings)
    if promised:
        record_commitment(character.state, promised, now, character.prompts.words["promise"])


def _mark_facts_seen(character: Character, now: int) -> None:
    shown = memory.ranked(character.state, now)[: character.config.runtime.memory_limit]
    for fact in shown:
        fact.last_seen_at = now


def _cause_of(woken: Mapping[str, object]) -> Cause:
    if "toDo" in woken:
        return "to-do"
    return "advance" if woken else "reply"


def _successful_calls(nodes: Sequence[ContextMessage]) -> list[ToolCall]:
    succeeded = {node.call_id for node in nodes if node.role == "tool" and not node.message.get("isError")}
    return [call for node in nodes if node.role == "assistant" for call in node.calls if call["id"] in succeeded]
