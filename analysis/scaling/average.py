"""The critical point and ν from a family of collapses, whose disagreement counts as error."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.scaling.ansatz import Expansion
from critsweep.analysis.scaling.collapse import Collapse
from critsweep.analysis.transitions.thresholds import CERTAIN, LARGE_SHIFT, WORST_MISFIT


class Choice(NamedTuple):
    expansion: Expansion
    smallest: float = 0  # size
    reach: float = np.inf  # the largest |u|


@dataclass(frozen=True)
class Average:
    """Among good fits, precise ones count more. Their errors are averaged, not added in
    quadrature, because they share their data."""

    fits: dict[Choice, Collapse]
    known_errors: bool = True
    width: float = np.inf  # of the transition at the largest size, if the sizes span little

    def __post_init__(self) -> None:
        if not self.fits:
            raise Unanswerable("no collapse converged")
        if (least := self.least_misfit) > WORST_MISFIT:
            raise Unanswerable(f"the curves do not collapse (χ²/dof is {least:.1f} at best)")

    def weights(self, quantity: str = "critical_point") -> np.ndarray:
        """A fit counts less once its χ² is over a standard deviation too high. If the errors are
        known, fits of the same rows compete by Akaike's criterion, and share one precision: a fit
        that ignores corrections is precise, but no likelier for that. If not, a precise fit counts
        for less, since χ² is then a weaker guard against its bias."""
        misfit, dof = np.transpose([(fit.chi2, fit.dof) for fit in self.fits.values()])
        # Errors that are too large must not let every fit pass.
        misfit = misfit / np.min(misfit / dof * (1 + np.sqrt(2 / dof)))
        penalty = ((misfit - dof) / np.sqrt(2 * dof) - 1).clip(0) ** 2
        errors = np.array([getattr(fit, quantity).error or 1 for fit in self.fits.values()])
        rows = np.array([(choice.smallest, choice.reach) for choice in self.fits])
        rivals, akaike = (rows[:, None] == rows).all(axis=2), misfit - 2 * dof
        plain = np.array([choice.expansion.omega is None for choice in self.fits])
        if not self.known_errors:  # a misfit that is smooth, and no noise, cannot choose ω
            penalty = np.array([penalty[each].min() for each in rivals & (plain[:, None] == plain)])
        else:
            behind = akaike - [akaike[each].min() for each in rivals]
            # Corrections that small sizes show beyond doubt are there in the large ones too.
            penalty += behind + plain * (behind[plain].max(initial=0) > CERTAIN) * CERTAIN
            errors = softmax(np.where(rivals, -penalty / 2, -np.inf), axis=1) @ errors
        weights = np.exp(-penalty / 2) / errors ** (2 if self.known_errors else 1)
        return weights / weights.sum()

    @property
    def least_misfit(self) -> float:
        return min(fit.chi2 / fit.dof for fit in self.fits.values())

    def _estimate(self, quantity: str) -> Estimate:
        """One term stands for all corrections. Where it moves the critical point by much of the
        transition's width, the terms that it omits are as large as what it took off."""
        found = self._mean(quantity)
        return found.widened(self.omitted * self._taken(quantity)) if found.error else found

    @property
    def omitted(self) -> float:
        """As a share of what the corrections took off."""
        shift = self._taken("critical_point") / self.width
        return min(2, (shift / LARGE_SHIFT) ** 2)

    def _taken(self, quantity: str) -> float:
        """How far the corrections move it, beyond noise, from what the largest sizes give."""
        plain = [choice for choice in self.fits if choice.expansion.omega is None]
        if not plain:
            return 0
        nearest = self.fits[max(plain, key=lambda choice: (choice.smallest, -choice.reach))]
        found, before = self._mean(quantity), getattr(nearest, quantity)
        return max(0, (found.value - before.value) ** 2 - before.error**2) ** 0.5

    def _mean(self, quantity: str) -> Estimate:
        found, weights = [getattr(f, quantity) for f in self.fits.values()], self.weights(quantity)
        values, errors = np.transpose([(each.value, each.error) for each in found])
        if not errors.any():  # held fixed
            return found[0]
        mean, noise = weights @ values, weights @ errors
        # χ² beyond chance could be a bias of up to its square root in errors. Half is counted.
        misfit, dof = np.transpose([(fit.chi2, fit.dof) for fit in self.fits.values()])
        excess = np.min((misfit - dof - 2 * np.sqrt(2 * dof)).clip(0) * dof / misfit.clip(1))
        spread = np.sqrt(weights @ (values - mean) ** 2 + noise**2 * excess / 4)
        return Estimate.from_parts(mean, monte_carlo=noise, fit=spread)

    @property
    def critical_point(self) -> Estimate:
        return self._estimate("critical_point")

    @property
    def inverse_nu(self) -> Estimate:
        return self._estimate("inverse_nu")

    @property
    def size_exponent(self) -> Estimate:
        return self._estimate("size_exponent")

    @property
    def ranked(self) -> list[Choice]:
        """From the most weight to the least."""
        return [list(self.fits)[i] for i in np.argsort(-self.weights())]
