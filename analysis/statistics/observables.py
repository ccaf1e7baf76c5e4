"""The classical observables, from the same samples that the networks see."""

from typing import Any

import numpy as np
import pandas as pd

from critsweep.analysis.report.figure import Figure, Panel, Trace
from critsweep.analysis.statistics.autocorrelation import jackknife
from critsweep.analysis.statistics.ensemble import STATISTICS, Ensemble


def observables(series: Ensemble, sites: int, temperature: float | None) -> dict[str, float]:
    """Means, fluctuations and the Binder ratio, each with a block-jackknife `_error`.

    A fluctuation is a response function only where the temperature is known; k_B = 1.
    """
    responses = "susceptibility", "specific heat"
    if temperature is None or temperature <= 0:
        responses, temperature = ("sites × variance of m", "sites × variance of the energy"), 1.0

    def of_order(m1: Any, m2: Any, m3: Any, m4: Any) -> list[Any]:
        return [
            m1,
            sites * (m2 - m1**2) / temperature,
            STATISTICS["binder"].of_moments(m1, m2, m3, m4),
        ]

    def of_energy(e1: Any, e2: Any) -> list[Any]:
        return [e1, sites * (e2 - e1**2) / temperature**2]

    found: dict[str, float] = {}
    for source, names, statistics, powers in (
        ("order_parameter", ("order parameter", responses[0], "Binder ratio"), of_order, 4),
        ("energy", ("energy", responses[1]), of_energy, 2),
    ):
        if source in series:
            values, covariance = jackknife(series[source], statistics, powers)
            for name, value, variance in zip(names, values, np.diag(covariance), strict=True):
                found |= {name: value, f"{name}_error": np.sqrt(variance)}
    return found


def observables_figure(table: pd.DataFrame, control: str, axes: dict[str, Any]) -> Figure:
    """`table` has `size`, `control` and the columns that `observables` gives."""
    groups = list(table.sort_values("control").groupby("size"))
    panels = [
        Panel(
            name[0].upper() + name[1:],
            control,
            name,
            [Trace(f"L = {size}", g.control, g[name], g[f"{name}_error"]) for size, g in groups],
            axes,
        )
        for name in table
        if f"{name}_error" in table
    ]
    return Figure("observables", "Classical observables, per site, from the same samples.", panels)
