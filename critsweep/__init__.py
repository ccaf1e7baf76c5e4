"""Find phase transitions in lattice models with neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from critsweep.runner.api import Status, check, fit, plan, report, run, sample, status, ui
    from critsweep.runner.errors import BadInput, RunFailed
    from critsweep.runner.plan import Plan
    from critsweep.runner.store.results import Results

__all__ = [
    "BadInput",
    "Plan",
    "Results",
    "RunFailed",
    "Status",
    "check",
    "fit",
    "plan",
    "report",
    "run",
    "sample",
    "status",
    "ui",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    # On demand, because every Ray and Slurm process imports this package and needs none of these.
    if name not in __all__:
        raise AttributeError(f"module 'critsweep' has no attribute '{name}'")
    module = "errors" if name in ("BadInput", "RunFailed") else "api"
    return getattr(import_module(f"critsweep.runner.{module}"), name)
