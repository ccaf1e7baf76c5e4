"""Which collapses to try on a table that may reach far from its transition."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.scaling.collapse import Ansatz, Collapse, Table, collapse
from critsweep.analysis.scaling.family import Choice, Scaling
from critsweep.analysis.statistics.lines import FEWEST_SIZES
from critsweep.analysis.table.start import scaling_variable

_OMEGAS = (0.8, 1.3, 2.0)
_DEGREES = (2, 3, 4, 6, 8, 10, 13, 16, 20)
_CORRECTION_DEGREE = 2  # a freer g lets a window that is too wide pass, with a bias
_SHRINK = 0.7  # the share of a window's points that the next one keeps
_FEWEST_POINTS = 15
_GOOD_WINDOWS = 2
_MOST_CUTS = 5


def family(scaling: Scaling) -> dict[Choice, Collapse]:
    """Narrow the window until it fits. In each, vary the smallest size and the corrections."""
    fits: dict[Choice, Collapse] = {}
    good, sizes = 0, scaling.sizes
    last = len(sizes) - FEWEST_SIZES
    cuts = sizes[np.unique(np.linspace(0, last, _MOST_CUTS).round().astype(int))]
    for reach in windows(scaling):
        with suppress(Unanswerable):
            ansatz = polynomials(scaling, cuts[len(cuts) // 2], reach, _CORRECTION_DEGREE).ansatz
            found: dict[Choice, Collapse] = {}
            for smallest in cuts[::-1]:
                found |= (tried := _corrections(scaling, Choice(smallest, False, ansatz, reach)))
                if tried and min(fit.chi2 / fit.dof for fit in tried.values()) > 1.5:
                    break  # smaller sizes would only fit worse
            fits |= found
            good += any(fit.p_value > 0.02 for fit in found.values())
        if good == _GOOD_WINDOWS:
            break
    return fits


def windows(scaling: Scaling) -> list[float]:
    """Limits on |u|, widest first. Where only one size has points, they say nothing of scaling."""
    table = scaling.table
    distance = np.abs(scaling_variable(table, scaling.start))
    shared = 1.2 * sorted(distance[table.sizes == size].max() for size in scaling.sizes)[-2]
    ranked = np.sort(distance[distance <= shared])
    counts = (len(ranked) * _SHRINK ** np.arange(8)).astype(int)
    return [float(ranked[n - 1]) for n in counts if n >= min(_FEWEST_POINTS, len(ranked))]


def polynomials(scaling: Scaling, smallest: float, reach: float, most: int) -> Collapse:
    """The corrected fit whose degree is best by Akaike's criterion. `most` limits g's degree."""
    table = scaling.select(Choice(smallest, False, Ansatz(), reach))
    if len(np.unique(table.sizes)) < FEWEST_SIZES:
        raise Unanswerable("too few sizes have points near the transition")
    stretch, start = _stretch(scaling, reach), scaling.start
    fits: list[Collapse] = []
    failure = Unanswerable("too few points near the transition for a collapse")
    for degree in _DEGREES[2 * (len(table.sizes) > 40) :]:
        ansatz = Ansatz(
            degree,
            _OMEGAS[1],
            min(most, degree // 2),
            analytic=True,
            stretch=stretch,
            slope_prior=1,
        )
        if len(table.sizes) < 2 * degree + 8:
            ansatz = replace(ansatz, correction_degree=0)
        if len(table.sizes) < 2.5 * degree + 3:
            break
        try:
            fits.append(_nearby(collapse(table, ansatz, start), table))
        except Unanswerable as error:
            failure = error
        # Give up on higher degrees after one that does not help a good fit, or two for a bad one.
        if len(fits) > 1 and _akaike(fits[-1]) > _akaike(fits[-2]) and fits[-2].p_value > 0.05:
            break
        if len(fits) > 2 and _akaike(fits[-1]) > _akaike(fits[-3]):
            break
    if not fits:
        raise failure
    return min(fits, key=_akaike)


def _nearby(fit: Collapse, table: Table) -> Collapse:
    """Curves that do not depend on L collapse too, with 1/ν = 0 and any x_c."""
    if fit.inverse_nu.value < 0.05:
        raise Unanswerable("the curves do not sharpen as L grows")
    if abs(fit.critical_point.value - table.controls.mean()) > 1.5 * np.ptp(table.controls):
        raise Unanswerable("the collapse points far outside the table's range")
    return fit


def _akaike(fit: Collapse) -> float:
    return fit.chi2 - 2 * fit.dof


def _corrections(scaling: Scaling, choice: Choice) -> dict[Choice, Collapse]:
    fits = {}
    if len(np.unique(scaling.select(choice).sizes)) >= FEWEST_SIZES:
        for omega in (None, *_OMEGAS):
            varied = choice._replace(ansatz=replace(choice.ansatz, omega=omega))
            with suppress(Unanswerable):
                fits[varied] = _nearby(scaling.fit(varied), scaling.table)
    return fits


def _stretch(scaling: Scaling, reach: float) -> float:
    """The window's span over the transition's width, so that polynomials resolve both."""
    curve = scaling.table[scaling.table.sizes == scaling.sizes[-2]]
    u, values = scaling_variable(curve, scaling.start), curve.values[:, 0]
    if curve.scales[0] and curve.gain is None:
        values = np.exp(values)  # the logarithm goes on changing far out in the tails
    change = np.append(0, np.abs(np.diff(values)).cumsum())
    width = np.ptp(np.interp([0.25 * change[-1], 0.75 * change[-1]], change, u))
    return float(np.clip(2 * reach / (width or reach), 0.1, 100))
