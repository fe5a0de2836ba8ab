"""Runs role-play characters inside DSH: their tools, their wake-ups, and what they say."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from dsh_workbench.bridge.protocol import Answer, WakeUp
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.lock import is_held
from dsh_workbench.engines.dsh.names import decode_name
from dsh_workbench.engines.interlude import store, tools, turns
from dsh_workbench.engines.interlude.outbox import load_outbox, save_outbox
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.types import Message


def wake_up_for(session: Session, message: Message | None) -> WakeUp | None:
    route = {"provider": session.config.provider, "model": session.config.model}
    return {"session": session.id, "message": message, "route": route} if message else None


class Characters:
    def __init__(self, env: Environment) -> None:
        self._env = env

    def due_sessions(self, open_here: Collection[str]) -> Iterator[str]:
        """The sessions with wake-ups on that are open here, or whose saved state has something due. Reads no log."""
        home = self._env.home
        inherited = store.inherited_config(home)
        for session_id in sorted(decode_name(flag.name) for flag in home.shared.wake_up_flags.glob("*")):
            with suppress(Refusal):
                if session_id in open_here or self._has_something_due(session_id, inherited):
                    yield session_id

    def _has_something_due(self, session_id: str, inherited: Json) -> bool:
        if not (character := store.character_as_saved(self._env.home, session_id, inherited)):
            return False
        state = character.state
        is_under_way = state.advance_mode or any(intent.status == "delivering" for intent in state.intents)
        return bool(is_under_way) or turns.needs_attention(character, self._env.now())

    def tools_for(self, session: Session) -> list[Json]:
        # An unreadable state is left for the request to report: by then the person's message is in the log.
        with suppress(Refusal):
            if not store.running_character(session):
                return []
            self.finish_turns(session)  # marks where this character's turns begin, the first time
        return tools.definitions()

    def run_tool(self, session: Session, name: str, arguments: Json) -> Answer:
        """A failure is the model's to read, and to correct."""
        try:
            call = tools.TOOLS[name].validated(**arguments)
            with store.changing(self._env, session) as character:
                return {"text": call.run(character, self._env.now())}
        except Refusal as refusal:
            return {"failure": str(refusal)}

    def finish_turns(self, session: Session) -> None:
        """Deals with each turn that has ended since the last time, even if DSH was restarted in between."""
        home = session.log.home
        finished_before = load_outbox(home, session.id).finished_seq
        ends = session.timeline.turns_since(session.next_seq if finished_before is None else finished_before)
        if (finished_before is not None and not ends) or not store.running_character(session):
            return
        with store.changing(self._env, session) as character:
            entries = {
                end.seq: turns.finish_turn(character, end, [node for node in session.context if node.turn == end.turn])
                for end in ends
            }
        # The state is saved first: finishing a turn twice is harmless, but an open to-do would cause another wake-up.
        with store.locked(home, session.id):
            outbox = load_outbox(home, session.id)
            finished_before = outbox.finished_seq or 0
            outbox.entries += [entry for seq, entry in entries.items() if entry and seq >= finished_before]
            outbox.finished_seq = max(finished_before, ends[-1].seq + 1 if ends else session.next_seq)
            save_outbox(home, session.id, outbox)

    def wake_up(self, session: Session, open_here: Collection[str]) -> WakeUp | None:
        """Only for a session that is idle in this DSH, or that no DSH holds."""
        character = store.running_character(session)
        if not (character and character.wakes_up and session.config.model):
            return None
        is_closed = session.id not in open_here
        if is_closed and not character.config.proactive.wake_idle_sessions:
            return None
        finished_before = load_outbox(session.log.home, session.id).finished_seq or 0
        unfinished = session.timeline.turns_since(finished_before)
        if not unfinished and not turns.needs_attention(character, self._env.now()):
            return None
        if is_closed and is_held(session.log):
            return None
        session = self.finish_idle_turns(session, open_here)
        with store.changing(self._env, session) as character:
            message = turns.wake_up(character, self._env.now(), self._env.new_id())
        return wake_up_for(session, message)

    def finish_idle_turns(self, session: Session, open_here: Collection[str]) -> Session:
        """`finish_turns` for a session with no turn running. Returns the session, which may have been read again."""
        if session.id not in open_here and session.lifecycle.turn is not None:
            session = read_session(session.log)  # ends the turn that DSH died in, which may already have spoken
        self.finish_turns(session)
        return session

    def call_off(self, session: Session, failure: str) -> None:
        with suppress(Refusal), store.changing(self._env, session) as character:
            turns.call_off(character, self._env.now(), failure[:200])
