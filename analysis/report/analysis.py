"""What the analysis hands to the report, MLflow and the user."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar

import pandas as pd

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.report.figure import Figure

Value = TypeVar("Value")


@dataclass(frozen=True)
class Listing:
    """A table in the report."""

    caption: str
    frame: pd.DataFrame


@dataclass
class Finding:
    """What one method found for one system."""

    method: str
    estimates: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row for each finite-size p_c
    order: str = "undecided"
    critical_point: Estimate | None = None
    nu: Estimate | None = None
    procedure: str = ""  # for a paper's methods section
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # more for result.json
    metrics: dict[str, float] = field(default_factory=dict)  # more for MLflow
    listings: list[Listing] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)

    def attempt(self, quantity: str, compute: Callable[[], Value]) -> Value | None:
        """The result, or None with the reason among the warnings."""
        try:
            return compute()
        except Unanswerable as reason:
            self.warnings.append(f"No {quantity}: {reason}.")
            return None

    def summary(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "order": self.order,
            "critical_point": self.critical_point and asdict(self.critical_point),
            "nu": self.nu and asdict(self.nu),
            "warnings": self.warnings,
        }


@dataclass
class SystemFindings:
    name: str
    model: dict[str, Any]  # the model's name and parameters
    control: str
    findings: list[Finding]  # the first is the headline
    sampling: str = ""  # these three concern the samples
    listings: list[Listing] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
