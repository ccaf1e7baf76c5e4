"""Find phase transitions in lattice models with neural networks."""

from critsweep.runner.api import Status, plan, report, run, sample, status, ui
from critsweep.runner.errors import BadInput, RunFailed
from critsweep.runner.plan import Plan
from critsweep.runner.results import Results

__all__ = [
    "BadInput",
    "Plan",
    "Results",
    "RunFailed",
    "Status",
    "plan",
    "report",
    "run",
    "sample",
    "status",
    "ui",
]
