"""What the default method adds to the error of its average over fits."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.scaling.average import Average
from critsweep.analysis.scaling.drift import between
from critsweep.analysis.scaling.family import Scaling
from critsweep.analysis.statistics.lines import corrected_limit
from critsweep.analysis.statistics.profile import Profile, summits_of
from critsweep.analysis.transitions.learned import Direction
from critsweep.analysis.transitions.thresholds import FEWEST_SIZES, WORST_MISFIT

_REPEATED_FITS, _PEAKS_EXTRAPOLATED = 4, 4
_QUANTITIES = ("critical_point", "inverse_nu", "size_exponent")


def with_training_errors(
    average: Average, others: list[Scaling], directions: list[Direction], warnings: list[str]
) -> list[Estimate]:
    """Repeat the weightiest fits for every seed and anchor, and add their scatter to the error.

    It is the scatter itself that counts, not that of the mean: each direction carries its own
    corrections to scaling, which need not average to zero.
    """
    if not directions:
        return [getattr(average, name) for name in _QUANTITIES]
    rows = []
    for other, direction in zip(others, directions, strict=True):
        for place, choice in enumerate(average.ranked[:_REPEATED_FITS]):
            with suppress(Unanswerable):
                fit = other.fit(choice)
                values = [getattr(fit, name).value for name in _QUANTITIES]
                if fit.chi2 / fit.dof < WORST_MISFIT:  # else it is no estimate of anything
                    rows.append((place, direction.seed, direction.rank, *values))
    fits = pd.DataFrame(rows, columns=["fit", "seeds", "anchors", *_QUANTITIES])
    # A fit that some direction lacks would show the anchors' difference as the seeds'.
    complete = fits.groupby("fit").filter(lambda group: len(group) == len(directions))
    if complete.empty:
        warnings.append("Some seeds or anchors gave no collapse, and are left out of the error.")
        complete = fits
    estimates = []
    for name in _QUANTITIES:
        fitted, parts = getattr(average, name), {}
        for part in ("seeds", "anchors"):
            means = complete.groupby(["fit", part])[name].mean()
            parts[part] = np.nan_to_num(means.groupby("fit").std().mean())
        total = Estimate.from_parts(fitted.value, **fitted.parts, **parts)
        estimates.append(total if fitted.error else fitted)
    return estimates


def with_parts_of(estimate: Estimate, other: Estimate) -> Estimate:
    """With the parts of the error that come from training, which only the other has measured."""
    trained = {name: part for name, part in other.parts.items() if name in ("seeds", "anchors")}
    return Estimate.from_parts(estimate.value, **estimate.parts, **trained)


def with_peak_shift(point: Estimate, profiles: list[Profile], exponent: float) -> Estimate:
    """Meet the variance peaks' first-order extrapolation halfway, and count the gap as error.

    At or near a first-order transition the exponent is still drifting at any affordable size.
    That biases the collapse and the peaks, and by different amounts.
    """
    sizes, places, errors, _, _ = summits_of(profiles[-_PEAKS_EXTRAPOLATED:])
    if len(sizes) < FEWEST_SIZES:
        return point
    return between(point, corrected_limit(sizes, places, errors, exponent))


def with_grid_errors(
    estimates: list[Estimate], scaling: Scaling, average: Average
) -> list[Estimate]:
    """Add what a coarse grid costs: how much the answer depends on the curve between its points."""
    best, fits = average.ranked[0], []
    for change in (-1, 0, 1, 2):
        expansion = replace(best.expansion, degree=max(2, best.expansion.degree + change))
        with suppress(Unanswerable):
            fits.append(scaling.fit(best._replace(expansion=expansion)))
    return [
        Estimate.from_parts(
            e.value, **e.parts, grid=np.ptp([getattr(f, name).value for f in fits]) / 2
        )
        if e.error
        else e
        for e, name in zip(estimates, _QUANTITIES, strict=True)
    ]
