"""What the default method adds to the error of its average over fits."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.scaling.family import Average, Scaling
from critsweep.analysis.statistics.lines import FEWEST_SIZES, corrected_limit
from critsweep.analysis.statistics.profile import Profile, summits_of
from critsweep.analysis.transitions.learned import Direction

_REPEATED_FITS, _PEAKS_EXTRAPOLATED = 4, 4
_QUANTITIES = ("critical_point", "inverse_nu")


def with_training_errors(
    average: Average, others: list[Scaling], directions: list[Direction]
) -> list[Estimate]:
    """Repeat the weightiest fits for every seed and anchor, and add their scatter to the error.

    It is the scatter itself that counts, not that of the mean: each direction carries its own
    corrections to scaling, which need not average to zero.
    """
    choices = average.ranked[:_REPEATED_FITS]
    fits = [[other.fit(choice) for choice in choices] for other in others]
    estimates = []
    for name in _QUANTITIES:
        fitted = getattr(average, name)
        values = pd.DataFrame([[getattr(fit, name).value for fit in row] for row in fits])
        scatter = {
            part: np.nan_to_num(values.groupby(groups).mean().std().mean())
            for part, groups in (
                ("seeds", [direction.seed for direction in directions]),
                ("anchors", [direction.rank for direction in directions]),
            )
        }
        parts = {**fitted.parts, **scatter}
        estimates.append(Estimate.from_parts(fitted.value, **parts) if fitted.error else fitted)
    return estimates


def with_peak_shift(point: Estimate, profiles: list[Profile], exponent: float) -> Estimate:
    """Meet the variance peaks' own extrapolation halfway, and count the gap as error.

    At or near a first-order transition the exponent is still drifting at any affordable size.
    That biases the collapse and the peaks, and by different amounts.
    """
    sizes, places, errors, _, _ = summits_of(profiles[-_PEAKS_EXTRAPOLATED:])
    if len(sizes) < FEWEST_SIZES:
        return point
    gap = corrected_limit(sizes, places, errors, exponent).value - point.value
    parts = {**point.parts, "fit": np.hypot(point.parts["fit"], gap / 2)}
    return Estimate.from_parts(point.value + gap / 2, **parts)


def with_grid_errors(
    estimates: list[Estimate], scaling: Scaling, average: Average
) -> list[Estimate]:
    """Add what a coarse grid costs: how much the answer depends on the curve between its points."""
    best, fits = average.ranked[0], []
    for change in (-1, 0, 1, 2):
        ansatz = replace(best.ansatz, degree=max(2, best.ansatz.degree + change))
        with suppress(Unanswerable):
            fits.append(scaling.fit(best._replace(ansatz=ansatz)))
    return [
        Estimate.from_parts(
            e.value, **e.parts, grid=np.ptp([getattr(f, name).value for f in fits]) / 2
        )
        if e.error
        else e
        for e, name in zip(estimates, _QUANTITIES, strict=True)
    ]
