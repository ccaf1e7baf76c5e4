"""How results map onto MLflow runs: a parent for each system and method, a child for each p_c."""

from pathlib import Path
from typing import Any

import pandas as pd

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.report.page import file_stem
from critsweep.analysis.report.results import SystemResult
from critsweep.runner.tracking.tracker import Run

_BY_STEP = ("p_c", "lower", "upper", "accepted", "loss")
_FINAL = ("p_c", "p_c_error", "width", "lower", "upper")


def child_runs(system: str, rows: pd.DataFrame) -> list[Run]:
    """A run for each size, anchor and seed. The `step_` metrics hold every interval step."""
    runs = []
    for (method, size, anchor, seed), steps in rows.groupby(
        ["method", "size", "anchor", "seed"], dropna=False
    ):
        parent = _parent(system, method)
        own = {"L": int(size), "seed": int(seed)} | ({} if pd.isna(anchor) else {"anchor": anchor})
        final = steps[steps.final].iloc[0]
        metrics = {f"step_{name}": _values(steps[name]) for name in _BY_STEP if name in steps}
        metrics |= {name: _values([final[name]]) for name in _FINAL}
        metrics["first_p_c"] = _values(steps.p_c.iloc[:1])
        tags = {"status": final.status, "step_status": " ".join(steps.status), "role": final.role}
        name = " ".join(f"{key}={value:g}" for key, value in own.items())
        runs.append(Run(name, {**parent.parameters, **own}, metrics, tags, parent=parent))
    return runs


def all_runs(systems: list[SystemResult], figures: Path) -> list[Run]:
    runs = []
    for system in systems:
        for result in system.methods:
            runs += child_runs(system.name, result.estimates)
            metrics = dict(result.metrics)
            for transition in result.transitions:
                for name, estimate in vars(transition).items():
                    if isinstance(estimate, Estimate):
                        metrics |= {name: estimate.value, f"{name}_error": estimate.error}
            stems = [file_stem(system, o, f) for o in (result, None) for f in (o or system).figures]
            parent = _parent(system.name, result.method)
            runs.append(
                Run(
                    parent.name,
                    parent.parameters,
                    {name: [float(value)] for name, value in metrics.items()},
                    {"order": result.order, "warnings": "\n".join(result.warnings)[:5000]},
                    [figures / f"{stem}.png" for stem in stems],
                )
            )
    return runs


def _parent(system: str, method: str) -> Run:
    return Run(f"{system} {method}", {"system": system, "method": method})


def _values(column: Any) -> list[float | None]:
    return [None if pd.isna(value) else float(value) for value in column]
