"""The results as tables, and the run's settings as a methods paragraph."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.report.results import MethodResult, SystemResult
from critsweep.analysis.transitions.transition import ESTIMATES

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
    }
)


def _results(systems: list[SystemResult]) -> list[tuple[SystemResult, MethodResult]]:
    return [(system, result) for system in systems for result in system.methods]


def latex_table(systems: list[SystemResult]) -> str:
    def number(estimate: Estimate | None) -> str:
        return f"${estimate}$" if estimate else "--"

    rows = []
    for system, result in _results(systems):
        each: list[tuple[Any, ...]] = [
            (f" at {place.at:.6g}" if place else "", found.order, found.critical_point, found.nu)
            for place, found in result.points
        ]
        for where, order, *numbers in each or [("", result.order, None, None)]:
            name, method = (x.translate(_ESCAPES) for x in (system.name + where, result.method))
            # The braces keep a leading [ or * from being read as part of the previous row's end.
            rows.append(" & ".join([f"{{{name}}}", method, order, *map(number, numbers)]) + r" \\")
    head = r"System & Method & Order & Critical point & $\nu$ \\"
    lines = [r"\begin{tabular}{lllll}", r"\hline", head, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def transitions_table(systems: list[SystemResult]) -> pd.DataFrame:
    rows = []
    for system, result in _results(systems):
        for place, found in result.points:
            where = (place.at, place.at_error) if place else (None, None)
            estimates = [getattr(found, name) for name in ESTIMATES]
            numbers = [n for e in estimates for n in ((e.value, e.error) if e else (None, None))]
            order = found.order_parameter and found.order_parameter.description
            rows.append([system.name, result.method, *where, found.order, *numbers, order])
    names = [f"{name}{part}" for name in ESTIMATES for part in ("", "_error")]
    columns = ["system", "method", "at", "at_error", "order", *names, "order_parameter"]
    return pd.DataFrame(rows, columns=columns)


def methods_text(systems: list[SystemResult], versions: Mapping[str, str], seed: int) -> str:
    software = f"critsweep {versions.get('critsweep', '')}".strip()
    return "\n".join(
        f"We analysed {system.name} with {software}, from the seed {seed}. {system.sampling} "
        f"{found.procedure}\n"
        for system in systems
        for found in system.methods
    )
