"""The figure and prose of a search by ratios, with disorder or an absorbing state."""

from collections.abc import Sequence

import numpy as np

from critsweep.analysis.report.figure import Figure, Panel, Trace
from critsweep.analysis.report.order_parameter_tables import how_learned
from critsweep.analysis.scaling.curves import Curve, jackknifed
from critsweep.analysis.scaling.ratios import ACTIVITY
from critsweep.analysis.transitions.bracket import pointer
from critsweep.analysis.transitions.learned import Learned


def flow(curves: Sequence[Curve], control: str) -> Figure:
    quantities = curves[0].quantities
    order = [
        Trace(f"L = {c.size}", c.controls, *jackknifed(np.exp(c.logarithms[2] / 2))) for c in curves
    ]
    ratio = [Trace(f"L = {curve.size}", curve.controls, *pointer(curve)) for curve in curves]
    name = "ln(1 + (2πξ/L)²)" if quantities.has_length else f"−ln({quantities.names[0][1:]} − 1)"
    panels = [
        Panel("Order parameter", control, "⟨ρ⟩" if quantities is ACTIVITY else "rms m", order),
        Panel("A ratio that grows with L in an ordered phase", control, name, ratio),
    ]
    return Figure("scan-ratios", "The whole range, on two sizes.", panels)


def ratio_procedure(learned: Learned) -> str:
    if learned.series:
        return " ".join(["The data were time series of an order parameter.", *learned.series.notes])
    if learned.coarse[0].quantities is ACTIVITY:
        return (
            "The rule has an absorbing state. We sampled its quasi-stationary state, replacing "
            "each run that died by a copy of a living one (Fleming and Viot), and measured the "
            "density ρ of active sites and the mean lifetime τ. The jackknife's blocks were "
            "stretches of time."
        )
    learnt = how_learned(learned) if learned.directions else ""
    return (
        f"{learnt or 'No local pattern orders, so m is the overlap of two replicas.'} Its moments "
        "were averaged within each realisation of the disorder, and then over realisations, "
        "whole groups of which were the blocks of the jackknife."
    )
