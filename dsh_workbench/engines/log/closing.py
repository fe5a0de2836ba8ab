"""The rows with which DSH closes an interrupted turn when it resumes a session."""

from dsh_workbench.engines.log.lifecycle import Lifecycle
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.messages.types import Message, text_block

# Both sentences are part of DSH's format: the model reads them, and DSH checks the second word for word.
_OUTCOME_UNKNOWN = (
    "The tool call was interrupted after it was recorded, but no result was durably recorded. Its outcome is unknown. "
    "Decide whether to retry from the tool semantics: retry only if the operation is read-only or idempotent; if it "
    "may have side effects, first verify external state or ask the user. Do not retry blindly."
)
_NOT_STARTED = (
    "The tool call was interrupted before the Harness recorded it as started. Retry it if it is still needed."
)


def interrupted_result(call_id: str, seq: int, started: bool) -> Message:
    return {
        "id": f"interrupted-tool-result-{call_id}-{seq}",
        "role": "tool",
        "toolCallId": call_id,
        "isError": True,
        "source": {"kind": "tool", "callId": call_id},
        "content": [text_block(_OUTCOME_UNKNOWN if started else _NOT_STARTED)],
    }


def close(lifecycle: Lifecycle, rows: Rows) -> None:
    at = {"turn": lifecycle.turn, "step": lifecycle.step}
    for call_id, call in lifecycle.calls.items():
        result = interrupted_result(call_id, rows.next_seq, call.started_at is not None)
        if call.started_at is None:
            rows.add_message(result, {**at, "error": {"name": "ToolNotStartedError", "code": "TOOL_NOT_STARTED"}})
        else:
            error = {"name": "ToolOutcomeUnknownError", "code": "TOOL_OUTCOME_UNKNOWN"}
            rows.add_message(result, {**at, "error": error}, sourceEventSeqs=[call.started_at])
    if lifecycle.step is not None:
        rows.add("step/end", at)
    if lifecycle.turn is not None:
        rows.add("turn/end", {"turn": lifecycle.turn, "reason": {"kind": "interrupted"}})
    if lifecycle.compaction is not None:
        rows.add("session/end-seed", {})
