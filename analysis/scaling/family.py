"""The critical point and ν from a family of collapses, whose disagreement counts as error."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.scaling.collapse import Ansatz, Collapse, Table, collapse
from critsweep.analysis.statistics.lines import FEWEST_SIZES, fit_line, shrink_exponent

_OMEGAS = (1.0, 2.0)
_NARROW = 0.7  # the share of the points, nearest the critical point, in the narrow window
_DEGREES = range(2, 10)
_WORST_MISFIT = 5  # χ²/dof


class Choice(NamedTuple):
    smallest: float
    narrow: bool
    ansatz: Ansatz
    reach: float = np.inf  # the largest |u|, unless `narrow` sets it


@dataclass(frozen=True)
class Average:
    """Among good fits, precise ones count more. Their errors are averaged, not added in
    quadrature, because they share their data."""

    fits: dict[Choice, Collapse]

    def weights(self, quantity: str = "critical_point") -> np.ndarray:
        # A fit counts less once its χ² is over a standard deviation too high, measured from the
        # best fit's if even that is high.
        misfit, dof = np.transpose([(fit.chi2, fit.dof) for fit in self.fits.values()])
        excess = (misfit / max(1, self.least_misfit) - dof) / np.sqrt(2 * dof)
        errors = np.array([getattr(fit, quantity).error or 1 for fit in self.fits.values()])
        weights = np.exp(-0.5 * (excess - 1).clip(0) ** 2) / errors**2
        return weights / weights.sum()

    @property
    def least_misfit(self) -> float:
        return min(fit.chi2 / fit.dof for fit in self.fits.values())

    def check(self) -> None:
        if not self.fits:
            raise Unanswerable("no collapse converged")
        if (least := self.least_misfit) > _WORST_MISFIT:
            raise Unanswerable(f"the curves do not collapse (χ²/dof is {least:.1f} at best)")

    def _estimate(self, quantity: str) -> Estimate:
        found, weights = [getattr(f, quantity) for f in self.fits.values()], self.weights(quantity)
        values, errors = np.transpose([(each.value, each.error) for each in found])
        if not errors.any():  # held fixed
            return found[0]
        mean = weights @ values
        spread = np.sqrt(weights @ (values - mean) ** 2)
        return Estimate.from_parts(mean, monte_carlo=weights @ errors, fit=spread)

    @property
    def critical_point(self) -> Estimate:
        return self._estimate("critical_point")

    @property
    def inverse_nu(self) -> Estimate:
        return self._estimate("inverse_nu")

    @property
    def ranked(self) -> list[Choice]:
        """From the most weight to the least."""
        return [list(self.fits)[i] for i in np.argsort(-self.weights())]


@dataclass(frozen=True)
class Scaling:
    table: Table
    start: tuple[float, float]  # x_c, 1/ν
    fixed: tuple[bool, bool] = (False, False)

    @classmethod
    def near_peaks(cls, table: Table) -> "Scaling":
        """For grids that each span their size's peak, and so close in as the peaks do."""
        sizes = np.unique(table.sizes)
        sizes = sizes[[np.count_nonzero(table.sizes == size) > 1 for size in sizes]]
        grids = [table.controls[table.sizes == size] for size in sizes]
        spans, centres = np.transpose([(np.ptp(grid), grid.mean()) for grid in grids])
        exponent = max(0.2, shrink_exponent(sizes, spans, None).value)
        point = fit_line(sizes**-exponent, centres, spans).intercept.value
        found = []
        # A grid that was given, not zoomed, says little of the exponent.
        for start in ((point, exponent), (centres[-1], 1.0), (centres[-1], 2.0)):
            with suppress(Unanswerable):
                found.append(cls(table, start).settled())
                if found[-1].central.chi2 < 2 * found[-1].central.dof:
                    break
        if not found:
            raise Unanswerable("no collapse converged")
        return min(found, key=lambda scaling: scaling.central.chi2)

    def settled(self) -> "Scaling":
        """The same, starting from the central fit's answer."""
        central = self.central
        return replace(self, start=(central.critical_point.value, central.inverse_nu.value))

    def with_exponent(self, exponent: float) -> "Scaling":
        return Scaling(self.table, (self.start[0], exponent), (False, True)).settled()

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.unique(self.table.sizes)

    @cached_property
    def central(self) -> Collapse:
        """Every point, with a correction where there are sizes enough to fit one."""
        degree = int(np.clip(len(self.table.sizes) // len(self.sizes) - 2, 2, 5))
        return self.fit(Choice(0, False, Ansatz(degree, self._omega, 2, self.fixed, True)))

    @property
    def _omega(self) -> float | None:
        return _OMEGAS[0] if len(self.sizes) > FEWEST_SIZES else None

    def select(self, choice: Choice) -> Table:
        table = self.table
        distance = np.abs(table.controls - self.start[0]) * table.sizes ** self.start[1]
        reach = np.quantile(distance, _NARROW) if choice.narrow else choice.reach
        return table[(table.sizes >= choice.smallest) & (distance <= reach)]

    def fit(self, choice: Choice) -> Collapse:
        return collapse(self.select(choice), choice.ansatz, self.start)

    def average(self) -> Average:
        fits = {}
        for choice in self._choices():
            with suppress(Unanswerable):
                fits[choice] = self.fit(choice)
        average = Average(fits)
        average.check()
        return average

    def _choices(self) -> Iterator[Choice]:
        for narrow in (False, True):
            with suppress(Unanswerable):
                ansatz = self._polynomials(narrow)
                for first, omega in product(range(len(self.sizes)), (None, *_OMEGAS)):
                    if len(self.sizes) - first >= FEWEST_SIZES + (omega is not None):
                        yield Choice(self.sizes[first], narrow, replace(ansatz, omega=omega))

    def _polynomials(self, narrow: bool) -> Ansatz:
        """Degrees by Akaike's criterion, with the smallest size left out if it can be spared."""
        smallest = self.sizes[int(len(self.sizes) > FEWEST_SIZES + 1)]
        scores = {}
        for degree in _DEGREES:
            ansatz = Ansatz(degree, self._omega, max(1, degree - 3), self.fixed, True)
            with suppress(Unanswerable):
                fit = self.fit(Choice(smallest, narrow, ansatz))
                scores[ansatz] = fit.chi2 - 2 * fit.dof
        if not scores:
            raise Unanswerable("no collapse converged")
        return min(scores, key=scores.__getitem__)
