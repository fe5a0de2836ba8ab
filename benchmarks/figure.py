"""A measurement beside its reference from the same run: their ratio carries over to other machines."""

from dataclasses import dataclass

HEADING = "| Measure | Ours | Compared with | Its figure | Ratio | Target |\n|---|--:|---|--:|--:|---|"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    reference_name: str
    reference: float
    unit: str = "ms"
    target: float | None = None
    """The highest ratio that is good enough."""

    def row(self) -> str:
        ratio = self.value / self.reference
        verdict = f"≤ {self.target:.2f}, {'met' if ratio <= self.target else '**missed**'}" if self.target else ""
        ours, theirs = (f"{value:,.{int(value < 100)}f} {self.unit}" for value in (self.value, self.reference))
        return f"| {self.name} | {ours} | {self.reference_name} | {theirs} | {ratio:.2f} | {verdict} |"
