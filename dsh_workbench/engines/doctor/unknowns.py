"""Whether DSH refuses something that we do not know. Mostly we cannot tell: a later release may have written it."""

from collections.abc import Collection
from dataclasses import dataclass

from dsh_workbench.engines.doctor import problems
from dsh_workbench.engines.doctor.problems import Problem
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.dsh.presence import live_reports, past_reports
from dsh_workbench.engines.dsh.releases import ROW_TYPES, is_plugin_name
from dsh_workbench.engines.log.unknown import Unknown


@dataclass(frozen=True)
class UsersDsh:
    """What the bridge has reported of the user's own DSH."""

    known_types: frozenset[str] = frozenset()
    """The row types known to any release that has run on this home."""

    @classmethod
    def of(cls, home: Home) -> "UsersDsh":
        reports = (*live_reports(home), *past_reports(home))
        return cls(frozenset(kind for report in reports for kind in report.event_types or ()))

    def knows(self, kind: str) -> bool:
        return kind in ROW_TYPES or kind in self.known_types

    def refuses(self, kind: str) -> bool:
        """Whether DSH surely refuses a row of this type that is not marked ignorable.

        A report that lacks the type does not prove it, as another release may share the home.
        """
        return not self.knows(kind) and is_plugin_name(kind)

    def refuses_any(self, found: Collection[Unknown]) -> bool:
        return any(part == "row" and self.refuses(name) for part, name in found)

    def doubts(self, found: Collection[Unknown]) -> list[Problem]:
        types = [name for part, name in found if part == "row" and not (self.knows(name) or self.refuses(name))]
        members = [name for part, name in found if part in ("envelope", "header", "fixed-source")]
        kinds = {"unknown-event": types, "unknown-member": members}
        return [problems.doubt(code, names) for code, names in kinds.items() if names]
