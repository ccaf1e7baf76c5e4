"""The classical observables, from the same samples that the networks see."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from critsweep.analysis.autocorrelation import block_length, blocks
from critsweep.analysis.figure import Figure, Panel, Trace


def observables(series: Mapping[str, np.ndarray], sites: int, control: float) -> dict[str, float]:
    """Means, fluctuations and the Binder ratio, each with a block-jackknife `_error`.

    A model with an energy has a temperature for its control value, with k_B = 1.
    """
    found: dict[str, float] = {}

    def measure(name: str, powers: np.ndarray, function: Callable[..., np.ndarray]) -> None:
        means = blocks(powers, block_length(powers[:, 0]))
        left_out = (means.sum(axis=0) - means) / (len(means) - 1)
        with np.errstate(invalid="ignore", divide="ignore"):
            found[name] = float(function(*powers.mean(axis=0)))
            found[f"{name}_error"] = float(function(*left_out.T).std() * np.sqrt(len(means) - 1))

    temperature = control if "energy" in series else 1.0
    if "order_parameter" in series:
        m = series["order_parameter"].astype(float)[:, None] ** [1, 2, 4]
        measure("order parameter", m, lambda m1, m2, m4: m1)
        measure("susceptibility", m, lambda m1, m2, m4: sites * (m2 - m1**2) / temperature)
        measure("Binder ratio", m, lambda m1, m2, m4: 1 - m4 / (3 * m2**2))
    if "energy" in series:
        e = series["energy"].astype(float)[:, None] ** [1, 2]
        measure("energy", e, lambda e1, e2: e1)
        measure("specific heat", e, lambda e1, e2: sites * (e2 - e1**2) / temperature**2)
    return found


def observables_figure(table: pd.DataFrame, control: str) -> Figure:
    """`table` has `size`, `control` and the columns that `observables` gives."""
    groups = list(table.sort_values("control").groupby("size"))
    panels = [
        Panel(
            name.capitalize(),
            control,
            name,
            [Trace(f"L = {size}", g.control, g[name], g[f"{name}_error"]) for size, g in groups],
        )
        for name in table
        if f"{name}_error" in table
    ]
    return Figure("observables", "Classical observables, per site, from the same samples.", panels)
