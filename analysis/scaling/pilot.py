"""From a table's rows to the form in which they are fitted: a start, a scale, a noise model."""

from dataclasses import dataclass, replace

import numpy as np

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.scaling.average import Choice
from critsweep.analysis.scaling.collapse import Collapse, Table
from critsweep.analysis.scaling.family import Scaling
from critsweep.analysis.scaling.noise import chained, errors_of, roughness, scatter, with_errors
from critsweep.analysis.scaling.start import size_exponent, starts

_CLEAR_OF_ZERO = 8  # errors; nearer than that, a logarithm is biased
_GUESSED_NOISE = 0.01  # of the values' spread, until the residuals tell
_TOLERABLE = 2  # χ²/dof
_WORST_SMOOTH_MISFIT = 0.03  # of the values' spread


@dataclass(frozen=True)
class Pilot:
    """A table in the form in which it is fitted, and a first collapse of it."""

    scaling: Scaling
    fitted: Table  # the rows in that collapse
    fit: Collapse
    power: float  # the values have been divided by L to this power

    @property
    def misfit(self) -> float:
        return self.fit.chi2 / self.fit.dof


def table_from(rows: np.ndarray, dimensionless: bool) -> Table:
    sizes, controls, values, errors = np.nan_to_num(rows).T
    table = Table(sizes, controls, values[:, None], np.empty(0), (not dimensionless,))
    if not dimensionless and (np.sign(values[0]) * values > _CLEAR_OF_ZERO * errors).all():
        table, errors = replace(table, values=np.log(np.abs(table.values))), errors / abs(values)
    elif not dimensionless:
        table = replace(table, gain=values)
    return with_errors(table, errors)


def prepare(rows: np.ndarray, dimensionless: bool, warnings: list[str]) -> Pilot:
    """`rows` hold L, x, value and error (NaN if unknown), sorted by L and then by x."""
    known = not np.isnan(rows[:, 3]).any()
    pilot = _best_start(table_from(rows, dimensionless), known)
    for _ in range(1 if known else 2):
        table, start, power = pilot.scaling.table, pilot.scaling.start, pilot.power
        if not known:
            table = with_errors(table, scatter(table, pilot.fitted, pilot.fit, start))
        if table.gain is not None:  # then b is fitted to first order: take off what was found
            step = pilot.fit.size_exponent.value
            table, power = _divided(table, step, start), power + step
        pilot = _pilot(Scaling(table, start), power)
    table = _checked_errors(pilot, warnings) if known else _guessed_errors(pilot, warnings)
    return replace(pilot, scaling=replace(pilot.scaling, table=table))


def _checked_errors(pilot: Pilot, warnings: list[str]) -> Table:
    table, rough = pilot.scaling.table, roughness(pilot.fitted, pilot.fit)
    chance = np.exp(3 * np.sqrt(3 / pilot.fit.dof))  # three standard deviations of `rough`
    if rough < 1 / max(chance, 1.5):
        warnings.append(
            "Neighbouring points scatter less than their errors, so they are taken to share "
            "their noise, as after reweighting."
        )
        return chained(table, pilot.fitted, pilot.scaling.start, 1 - rough)
    if rough > chance and rough > 0.5 * pilot.misfit:
        warnings.append(f"The points scatter {rough**0.5:.1f} times more than their errors.")
        return with_errors(table, errors_of(table) * rough**0.5)
    return table


def _guessed_errors(pilot: Pilot, warnings: list[str]) -> Table:
    warnings.append("The table has no errors, so they come from the scatter of its points.")
    table, smoothness = pilot.scaling.table, pilot.misfit / roughness(pilot.fitted, pilot.fit)
    table = with_errors(table, errors_of(table) * pilot.misfit**0.5)
    if smoothness < 1.5:
        return table
    share = np.median(errors_of(pilot.fitted)) * pilot.misfit**0.5 / pilot.fitted.values.std()
    if share > _WORST_SMOOTH_MISFIT and smoothness > 3:
        raise Unanswerable(f"the curves do not collapse (they miss by {share:.0%} of their spread)")
    return chained(table, pilot.fitted, pilot.scaling.start, 1 - 1 / smoothness)


def _best_start(table: Table, known: bool) -> Pilot:
    found, failure = [], Unanswerable()
    for start in starts(table, 3):
        power = 0.0 if table.gain is None else size_exponent(table, start)
        scaled = table if table.gain is None else _divided(table, power, start)
        if not known:
            guess = _GUESSED_NOISE * scaled.values.std()
            scaled = with_errors(scaled, np.full(len(table.sizes), guess))
        try:
            found.append(_pilot(Scaling(scaled, start), power))
            if found[-1].misfit < _TOLERABLE:
                break
        except Unanswerable as error:
            failure = error
    if not found:
        raise failure
    return min(found, key=lambda pilot: pilot.misfit)


def _pilot(scaling: Scaling, power: float) -> Pilot:
    """The widest window that collapses tolerably, or else the one that comes nearest.

    Its corrections are left very free, so that what remains is noise.
    """
    smallest, found = scaling.sizes[-5:][0], []
    failure = Unanswerable("too few points near the transition for a collapse")
    for reach in scaling.windows()[::2]:
        try:
            fit = scaling.best_degree(smallest, reach, most=10)
        except Unanswerable as error:
            failure = error
            continue
        fitted = scaling.select(Choice(fit.expansion, smallest, reach))
        found.append(Pilot(replace(scaling, start=fit.answer), fitted, fit, power))
        if found[-1].misfit < _TOLERABLE:
            break
    if not found:
        raise failure
    # If a narrower window is little better, the errors are at fault and not the width.
    least = min(pilot.misfit for pilot in found)
    good = [pilot for pilot in found if pilot.misfit < _TOLERABLE]
    return (good or [pilot for pilot in found if pilot.misfit <= _TOLERABLE * least])[0]


def _divided(table: Table, power: float, start: tuple[float, float]) -> Table:
    """Values over L^power. The gain is all sizes' mean curve: a point's own value would let the
    fit scale its noise away."""
    factor = (table.sizes / table.sizes.max()) ** -power
    values, u = table.values[:, 0] * factor, Scaling(table, start).u
    curves = [table.sizes == size for size in np.unique(table.sizes)]
    gain = np.nanmean([np.interp(u, u[c], values[c], np.nan, np.nan) for c in curves], axis=0)
    errors = errors_of(table) * factor
    gain = gain.clip(values - 3 * errors, values + 3 * errors)  # where a grid is too coarse
    return with_errors(replace(table, values=values[:, None], gain=gain), errors)
