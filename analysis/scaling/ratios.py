"""What one size says at the critical point: three dimensionless ratios, ⟨m²⟩, and their slopes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from critsweep.analysis.statistics.reweighting import Tally, means_at

# The logarithms of ξ/L, U − 1, ⟨m²⟩ and V − 1, where U = ⟨m⁴⟩/⟨m²⟩² and V = ⟨m²⟩/⟨|m|⟩². Then
# the logarithms of their derivatives by the coupling. These masks pick some out.
SQUARE, SLOPES, SQUARE_SLOPE = np.eye(8)[2], np.repeat([0.0, 1.0], 4), np.eye(8)[6]


def observables(square: np.ndarray, nearby: np.ndarray) -> np.ndarray:
    """What to tally, from m² and the same one step from the order's wavevectors."""
    return np.array([square, square**2, nearby, np.sqrt(square)])


@dataclass(frozen=True, eq=False)
class Ratios:
    size: int
    values: np.ndarray
    covariance: np.ndarray
    response: np.ndarray  # of the values, to the coupling

    @classmethod
    def of(cls, size: int, tallies: Sequence[Tally], coupling: float) -> "Ratios":
        means, slopes, bends = means_at(tallies, coupling)
        step = 1e-3 / tallies[0].spread
        with np.errstate(invalid="ignore", divide="ignore"):
            found = _logarithms(size, means, slopes)
            beside = _logarithms(size, means + step * slopes, slopes + step * bends)
            count = found.shape[1] - 1
            # The inverse of a covariance from few blocks is too large by this factor (Hartlap).
            caution = count / max(1, count - len(found) - 2)
            covariance = caution * (count - 1) * np.cov(found[:, 1:], bias=True)
            return cls(size, found[:, 0], covariance, (beside - found)[:, 0] / step)

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(np.diag(self.covariance))


def _logarithms(size: int, means: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    square, fourth, nearby, modulus = means
    of_square, of_fourth, of_nearby, of_modulus = slopes / means
    length = np.sqrt(square / nearby - 1) / (2 * size * np.sin(np.pi / size))
    excess, scatter = fourth / square**2 - 1, square / modulus**2 - 1
    of_length = (of_square - of_nearby) / (2 - 2 * nearby / square)
    of_excess = (of_fourth - 2 * of_square) * (1 + 1 / excess)
    of_scatter = (of_square - 2 * of_modulus) * (1 + 1 / scatter)
    found = [length, excess, square, scatter, of_length, of_excess, of_square, of_scatter]
    return np.log(np.abs(found))
