"""A table, and its collapse. Labels are plain text: TeX would take longer than the fit."""

import numpy as np

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.report.figure import Figure, Panel, Trace
from critsweep.analysis.scaling.average import Average
from critsweep.analysis.scaling.collapse import Collapse, Table
from critsweep.analysis.scaling.essential import Law
from critsweep.analysis.scaling.noise import errors_of
from critsweep.analysis.scaling.pilot import Pilot


def unfitted(rows: np.ndarray) -> Figure:
    return Figure("fit", "The table. It has no collapse.", [_data(rows)])


def fitted(rows: np.ndarray, pilot: Pilot, average: Average) -> Figure:
    choice = average.ranked[0]
    table, fit = pilot.scaling.select(choice), average.fits[choice]
    traces = _collapsed(rows, table, fit)
    power = pilot.power + fit.size_exponent.value
    ylabel = f"value · L^{-power:.3f}" if table.scales[0] else "value"
    if table.scales[0]:
        ylabel = f"ln |{ylabel}| + const." if table.gain is None else f"{ylabel} · const."
    title = f"x_c = {average.critical_point}, 1/ν = {average.inverse_nu}"
    panel = Panel(title, f"(x − x_c) · L^{fit.inverse_nu.value:.3f}", ylabel, traces)
    caption = "The table, and the fit with most weight, with its corrections to scaling taken off."
    return Figure("fit", caption, [_data(rows), panel])


def merged(rows: np.ndarray, law: Law, point: Estimate) -> Figure:
    ylabel = "value, less its power of L" if law.table.scales[0] else "value"
    traces = _collapsed(rows, law.table, law.fit)
    panel = Panel(f"BKT at x_c = {point}", "L/ξ · const.", ylabel, traces)
    return Figure("fit", "The table, and its collapse in L/ξ.", [_data(rows), panel])


def _collapsed(rows: np.ndarray, table: Table, fit: Collapse) -> list[Trace]:
    return [
        Trace(f"L = {size:g}", fit.u[m], fit.collapsed[m, 0], errors_of(table)[m], "points", colour)
        for colour, size in enumerate(np.unique(rows[:, 0]))
        if (m := table.sizes == size).any()
    ]


def _data(rows: np.ndarray) -> Panel:
    traces = []
    for size in np.unique(rows[:, 0]):
        _, controls, values, errors = rows[rows[:, 0] == size].T
        known = not np.isnan(errors).any()
        traces.append(Trace(f"L = {size:g}", controls, values, errors if known else None))
    return Panel("The table", "x", "value", traces)
