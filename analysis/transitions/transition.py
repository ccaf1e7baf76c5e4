"""What is known of one transition."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from critsweep.analysis.estimate import Estimate

Kind = Literal["continuous", "first", "undecided"]


@dataclass(frozen=True)
class Transition:
    critical_point: Estimate
    order: Kind = "undecided"
    nu: Estimate | None = None
    evidence: Mapping[str, Any] = field(default_factory=dict)  # for its order, as JSON

    def summary(self) -> dict[str, Any]:
        point, nu = asdict(self.critical_point), self.nu and asdict(self.nu)
        return {"order": self.order, "critical_point": point, "nu": nu}
