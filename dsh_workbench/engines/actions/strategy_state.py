"""A session's strategy and its Tavern resources, which a branch inherits."""

from dsh_workbench.engines.actions.state_kind import Clean, StateKind
from dsh_workbench.engines.assembly import applied
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.strategy.format import Strategy
from dsh_workbench.engines.tavern import attached


class StrategyState(StateKind):
    def check_cleaning(self, parent: Session, clean: Clean) -> None:
        if in_force := applied.applied_to(parent):
            clean(in_force.library_id)
            Strategy.validated(**clean(in_force.strategy.as_json()))

    def before_publishing(self, parent: Session, blank: Session, clean: Clean) -> None:
        applied.inherit(parent, blank, clean)


class TavernState(StateKind):
    def check_cleaning(self, parent: Session, clean: Clean) -> None:
        clean(attached.attached_to(parent).as_json())

    def before_publishing(self, parent: Session, blank: Session, clean: Clean) -> None:
        attached.inherit(parent, blank, clean)
