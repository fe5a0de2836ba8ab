"""What happens around a turn: waking the character, and dealing with what it then said."""

from collections.abc import Mapping, Sequence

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


def needs_attention(character: Character, now: int) -> bool:
    """Whether `wake_up` would do anything worth a lock and a write. It spends `character`, which is not to be saved."""
    found = todos.tidy(character.state, character.config, now)
    return bool(found.recovered or found.expired or wake_up(character, now, ""))


def wake_up(character: Character, now: int, message_id: str) -> Message | None:
    """The message to wake it with, if a to-do or an advance is due. The state then says that it is under way."""
    state, config = character.state, character.config
    found = todos.scan(state, config, now)
    source: MessageSource = {"kind": WAKE_UP, "form": "notice", "summary": "interlude"}
    if found.lead:
        found.lead.forget("pending_text", "pending_remaining")
        text = character.prompts.todo_wake_up([found.lead, *found.bundled], now)
        source["toDo"] = found.lead.id
    elif not any(i.status == "delivering" for i in state.intents) and advance.advance_cause(
        state, config, now, advance.draw_for(state)
    ):
        silence = advance.begin_advance(state, config, now)
        text = character.prompts.advance_wake_up(now, not silence)
        source["advance"] = str(state.advance_mode)
    else:
        return None
    return new_message(message_id, "user", source, [text_block(text)])


def call_off(character: Character, now: int, failure: str) -> None:
    """The wake-up never reached the model."""
    for intent in (intent for intent in character.state.intents if intent.status == "delivering"):
        todos.fail(intent, now, failure)
    if character.state.advance_mode:
        advance.finish_advance(character.state, now, 0, failure)


def finish_turn(character: Character, end: TurnEnd, nodes: Sequence[ContextMessage]) -> OutboxEntry | None:
    """`nodes` are the messages of the turn that `end` closed."""
    state, config, now = character.state, character.config, end.time
    woken: Mapping[str, object] = next((node.message["source"] for node in nodes if node.source == WAKE_UP), {})
    calls = _successful_calls(nodes)
    said = "\n".join(str(call_input(call).get("text", "")) for call in calls if call["name"] == SAY)
    prose = "\n".join(node.text for node in nodes if node.role == "assistant")
    if not said and woken and config.im.say_fallback == "loose":
        said = speech.quoted_lines(prose)
    withheld = (
        "self-talk" if speech.is_self_talk(said) else "story-only" if woken.get("advance") == "story-only" else None
    )
    chunks = [] if withheld else speech.chunks(said, config.im.chunking)

    todos.tidy(state, config, now, is_being_woken=True)
    if lead := next(
        (i for i in state.intents if i.id == woken.get("toDo") and i.status in ("pending", "delivering")), None
    ):
        if end.is_completed or chunks:
            todos.deliver(state, lead, now, None if chunks else withheld or "no-speech")
        else:
            todos.fail(lead, now, f"turn-{end.reason}")
    if "advance" in woken and state.advance_mode:
        advance.finish_advance(state, now, len(chunks), withheld or ("" if chunks else "no-speech"))
    is_answer = any(node.is_prompt for node in nodes)
    has_planned = any(call["name"] == PLAN for call in calls)
    if is_answer and config.proactive.commitment_backstop and not has_planned:
        promised = find_commitment(said, config.proactive) if chunks else None
        if not promised and not (chunks and speech.is_self_talk(prose)):
            promised = find_commitment(prose, config.proactive)
        if promised:
            record_commitment(state, promised, now, character.prompts.words["promise"])
    for fact in memory.ranked(state, now)[: config.runtime.memory_limit] if is_answer else ():
        fact.last_seen_at = now
    state.last_injected_at = now
    cause: Cause = "to-do" if "toDo" in woken else "advance" if woken else "reply"
    answers_qq = {node.source for node in nodes if node.is_prompt} == {FROM_QQ}
    return (
        OutboxEntry(now, end.turn, cause, chunks, withheld, answers_qq)
        if said.strip() and (chunks or withheld)
        else None
    )


def _successful_calls(nodes: Sequence[ContextMessage]) -> list[ToolCall]:
    succeeded = {node.call_id for node in nodes if node.role == "tool" and not node.message.get("isError")}
    return [call for node in nodes if node.role == "assistant" for call in node.calls if call["id"] in succeeded]
