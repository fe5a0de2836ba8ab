"""When the two last spoke, folded from the log."""

from dsh_workbench.engines.interlude.state import State
from dsh_workbench.engines.log.session import Session


def fold_timing(state: State, session: Session) -> None:
    """Only a person's words count, QQ's included; no plugin's do, nor the rows of a curation."""
    timeline, end = session.timeline, session.next_seq - len(session.closing_rows)
    if state.last_seen_seq > end:  # the log was put back to an earlier one
        state.last_seen_seq = state.turns = 0
        state.last_user_at = state.previous_user_at = state.last_assistant_at = None
    cursor = state.last_seen_seq
    for seq, time in timeline.last_prompts:
        if seq >= cursor:
            state.previous_user_at, state.last_user_at = state.last_user_at, time
    if timeline.last_reply and timeline.last_reply[0] >= cursor:
        state.last_assistant_at = max(timeline.last_reply[1], state.last_assistant_at or 0)
    state.turns += sum(cursor <= turn.seq < end for turn in timeline.turns_since(cursor))
    state.last_seen_seq = end
