"""A role-play character's state, which follows changes to its log and goes into its branches."""

from contextlib import suppress

from dsh_workbench.engines.actions.state_kind import Clean, StateKind
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.interlude import dsh_hds_interlude, store, upkeep
from dsh_workbench.engines.interlude.state import State
from dsh_workbench.engines.log.session import Session


class CharacterState(StateKind):
    def before_write(self, log: Log) -> None:
        """dsh-hds-interlude sends its Canon once. If its state missed a change, the model could be left without it."""
        if _is_run_by_plugin(log) and dsh_hds_interlude.is_dsh_running(log.home):
            raise Refusal(
                Code.BUSY,
                phrase("dsh-hds-interlude keeps this session's character while DSH runs, and would miss the change."),
                phrase("Nothing was written. Quit DSH and try again, or apply to a branch."),
            )

    def after_write(self, before: Session | None, after: Session) -> None:
        try:
            upkeep.after_rewrite(self.env, before, after)
        except Refusal as refusal:
            # A character that we run catches up from the log, and an unreadable state is reported where it is used.
            if refusal.code != Code.UNREADABLE and _is_run_by_plugin(after.log):
                raise Refusal(
                    Code.WRITE_FAILED,
                    phrase(
                        "The log was changed, but dsh-hds-interlude's state was not: {reason}", reason=refusal.cause
                    ),
                    phrase("Put that right, restore the latest backup, and make the change again."),
                ) from refusal

    def check_cleaning(self, parent: Session, clean: Clean) -> None:
        home = parent.log.home
        try:
            state, settings = store.load_state(home, parent.id), store.own_settings(home, parent.id)
        except Refusal:  # the branch then inherits no character, and says so
            return
        if state:
            State.validated(**clean(state.as_json()))
        if settings and (cleaned := clean(settings.config)) != settings.config:
            store.checked_config(home, cleaned)

    def after_publishing(self, parent: Session, branch: Session, clean: Clean) -> None:
        try:
            upkeep.inherit(self.env, parent, branch, clean)
        except Refusal as refusal:
            cause = phrase(
                "Branch {id} was made, but without the character: {reason}", id=branch.id, reason=refusal.cause
            )
            raise Refusal(refusal.code, cause, refusal.way_out) from refusal


def _is_run_by_plugin(log: Log) -> bool:
    with suppress(Refusal):
        state = store.load_state(log.home, log.id) if dsh_hds_interlude.owns_state(log.home) else None
        return state is not None and (state.roleplay or state.canon_injected)
    return False
