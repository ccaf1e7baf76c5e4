"""How the collapses of a table are weighed against each other."""

from dataclasses import dataclass

import numpy as np

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.scaling.family import Average

_CERTAIN = 25  # a gain in χ² of five standard deviations


@dataclass(frozen=True)
class TableAverage(Average):
    """Fits of the same rows also compete by Akaike's criterion, if the table states its errors.
    Otherwise a precise fit counts for less, since χ² is then a weaker guard against its bias."""

    known_errors: bool = True

    def weights(self, quantity: str = "critical_point") -> np.ndarray:
        misfit, dof = np.transpose([(fit.chi2, fit.dof) for fit in self.fits.values()])
        # Errors that are too large must not let every fit pass.
        misfit = misfit / np.min(misfit / dof * (1 + np.sqrt(2 / dof)))
        penalty = ((misfit - dof) / np.sqrt(2 * dof) - 1).clip(0) ** 2
        errors = np.array([getattr(fit, quantity).error for fit in self.fits.values()])
        if self.known_errors:
            rows = np.array([(choice.smallest, choice.reach) for choice in self.fits])
            akaike = misfit - 2 * dof
            behind = akaike - [akaike[(rows == own).all(axis=1)].min() for own in rows]
            plain = np.array([choice.ansatz.omega is None for choice in self.fits])
            # Corrections that small sizes show beyond doubt are there in the large ones too.
            penalty += behind + plain * (behind[plain].max(initial=0) > _CERTAIN) * _CERTAIN
        weights = np.exp(-penalty / 2) / errors ** (2 if self.known_errors else 1)
        return weights / weights.sum()

    def _estimate(self, quantity: str) -> Estimate:
        """χ² beyond chance could be a bias of up to its square root in errors. Half is counted."""
        found = super()._estimate(quantity)
        misfit, dof = np.transpose([(fit.chi2, fit.dof) for fit in self.fits.values()])
        excess = np.min((misfit - dof - 2 * np.sqrt(2 * dof)).clip(0) * dof / misfit.clip(1))
        bias = found.parts["monte_carlo"] * np.sqrt(excess) / 2
        return Estimate.from_parts(found.value, **found.parts, misfit=bias)
