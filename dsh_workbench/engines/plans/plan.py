"""A plan: the changes to make to a context, all or none."""

import hashlib

import msgspec

from dsh_workbench.engines.base.jsontext import dumps
from dsh_workbench.engines.plans.changes import Change, Summarise


class Plan(msgspec.Struct, frozen=True):
    id: str
    changes: tuple[Change, ...]

    @property
    def unwritten_summaries(self) -> dict[int, Summarise]:
        """By their index among the changes."""
        numbered = enumerate(self.changes)
        return {index: change for index, change in numbered if isinstance(change, Summarise) and change.text is None}

    def replacement_id(self, first_hidden_id: str) -> str:
        """The same each time that the plan is resolved, so that a later queued plan can name what this one leaves."""
        return f"{self.id}-{hashlib.sha256(dumps(first_hidden_id)).hexdigest()[:12]}"
