"""How results map onto MLflow runs: a parent for each system and method, a child for each p_c."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from critsweep.analysis.report.page import file_stem
from critsweep.analysis.report.results import MethodResult, SystemResult
from critsweep.analysis.transitions.transition import ESTIMATES, Transition
from critsweep.runner.tracking.tracker import Run

_BY_STEP = ("p_c", "lower", "upper", "accepted", "loss")
_FINAL = ("p_c", "p_c_error", "width", "lower", "upper")


def child_runs(system: str, rows: pd.DataFrame) -> list[Run]:
    """A run for each size, anchor and seed. The `step_` metrics hold every interval step."""
    runs, within = [], [name for name in ("cut", "part") if name in rows]
    for (method, size, anchor, seed, *where), steps in rows.groupby(
        ["method", "size", "anchor", "seed", *within], dropna=False
    ):
        parent = _parent(system, method)
        own = {"L": int(size), "seed": int(seed)} | ({} if pd.isna(anchor) else {"anchor": anchor})
        final = steps[steps.final].iloc[0]
        metrics = {f"step_{name}": _values(steps[name]) for name in _BY_STEP if name in steps}
        metrics |= {name: _values([final[name]]) for name in _FINAL}
        metrics["L"] = [float(size)]  # a parameter is text, which neither sorts nor plots
        metrics["first_p_c"] = _values(steps.p_c.iloc[:1])
        tags = {"status": final.status, "step_status": " ".join(steps.status), "role": final.role}
        name = " ".join(f"{key}={value:g}" for key, value in own.items())
        place = {key: value for key, value in zip(within, where, strict=True) if pd.notna(value)}
        runs.append(Run(name, {**parent.parameters, **own, **place}, metrics, tags, parent=parent))
    return runs


def all_runs(systems: list[SystemResult], figures: Path) -> list[Run]:
    runs = []
    for system in systems:
        for result in system.methods:
            runs += child_runs(system.name, result.estimates)
            metrics = {name: [float(value)] for name, value in result.metrics.items()}
            # Named alike in every run, so that Compare shows them side by side.
            files = {
                f"{figure.name}.png": figures / f"{file_stem(system, owner, figure)}.png"
                for owner in (result, None)
                for figure in (owner or system).figures
            }
            parent = _parent(system.name, result.method)
            runs.append(
                Run(
                    parent.name,
                    parent.parameters,
                    metrics | (_metrics(result.only) if result.only else {}),
                    {"order": result.order, "warnings": "\n".join(result.warnings)[:5000]},
                    files,
                )
            )
            runs += _transition_runs(result, parent)
    return runs


def _transition_runs(result: MethodResult, parent: Run) -> Iterator[Run]:
    """A run for each point of a boundary, or for each of several transitions."""
    for point in result.boundary or ():
        where = {"at": [point.at], "at_error": [point.at_error]}
        metrics, tags = _metrics(point.transition) | where, {"order": point.transition.order}
        yield Run(
            point.name, {**parent.parameters, "point": point.name}, metrics, tags, parent=parent
        )
    for number, found in enumerate(() if result.only else result.transitions, 1):
        name, tags = f"transition {number}", {"order": found.order}
        yield Run(name, {**parent.parameters, "point": name}, _metrics(found), tags, parent=parent)


def _metrics(transition: Transition) -> dict[str, list[float | None]]:
    found: dict[str, list[float | None]] = {}
    for name in ESTIMATES:
        if estimate := getattr(transition, name):
            found |= {name: [estimate.value], f"{name}_error": [estimate.error]}
    return found


def _parent(system: str, method: str) -> Run:
    return Run(f"{system} {method}", {"system": system, "method": method})


def _values(column: Any) -> list[float | None]:
    return [None if pd.isna(value) else float(value) for value in column]
