"""Keeps a character's state right when its log is changed or branched."""

from collections.abc import Callable

from dsh_workbench.engines.base.files import save_record
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.interlude import store
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.dsh_hds_interlude import PLUGIN
from dsh_workbench.engines.interlude.outbox import Outbox, load_outbox, save_outbox
from dsh_workbench.engines.interlude.state import State
from dsh_workbench.engines.interlude.store import fold_timing
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage

CANON = f"{PLUGIN}:canon"
_LOGGED_RULES = {f"{PLUGIN}:{name}" for name in ("rules", "story", "im-form")}


def logged_section(node: ContextMessage) -> str | None:
    """The name of the text that dsh-hds-interlude logged in this message, if the message is that plugin's."""
    match node.message["source"]:
        case {"kind": str(kind), "sections": [{"name": str(name)}, *_]} if kind.removeprefix("plugin:") == PLUGIN:
            return name
    return None


def is_superseded(node: ContextMessage, character: Character) -> bool:
    """Whether the message is a Canon or rules that dsh-hds-interlude once logged, and that ours now replace."""
    section = logged_section(node) if node.role == "user" else None
    return section in _LOGGED_RULES or (section == CANON and bool(character.prompts.canon()))


def after_rewrite(env: Environment, before: Session | None, after: Session) -> None:
    """Moves the state's `lastSeenSeq` past our rows, which dsh-hds-interlude would count as the person speaking.

    That plugin sends its Canon only once, so `canonInjected` must say whether the context still holds the Canon.
    """
    with store.locked(after.log.home, after.id):
        if state := store.load_state(after.log.home, after.id):
            fold_timing(state, after)
            if before is None or _has_canon(before) != _has_canon(after):
                state.canon_injected = _has_canon(after)
            store.write_state(env, after.log.home, after.id, state)
        outbox = load_outbox(after.log.home, after.id)
        if (outbox.finished_seq or 0) > after.next_seq:
            save_outbox(after.log.home, after.id, Outbox(outbox.entries, after.next_seq))


def inherit(env: Environment, parent: Session, branch: Session, clean: Callable[[Json], Json] = dict) -> None:
    """The branch gets the state and the settings, with wake-ups off and no channel of the parent's."""
    home = branch.log.home
    if state := store.load_state(parent.log.home, parent.id):
        fold_timing(state, parent)
        state.last_seen_seq = branch.next_seq
        state.canon_injected = _has_canon(branch)
        state.advance_mode = None
        extra = state.model_extra or {}
        for holder in (extra, extra.get("extensions") or {}):
            holder.pop("imBinding", None)
            # The plugin keeps copies of messages here, by the parent's seqs, and the branch may have left them out.
            holder.pop("ledger", None)
        for intent in state.intents:
            if intent.status == "delivering":
                intent.status = "pending"
        store.write_state(env, home, branch.id, State.validated(**clean(state.as_json())))
        save_outbox(home, branch.id, Outbox([], branch.next_seq))
        if own := store.own_settings(parent.log.home, parent.id):
            save_record(home.shared.session(branch.id).interlude_settings, store.OwnSettings(clean(own.config)))


def _has_canon(session: Session) -> bool:
    return any(logged_section(node) == CANON for node in session.context)
