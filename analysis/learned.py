"""The default method's data: motif histograms, and the directions learned through them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from critsweep.analysis.extrapolation import FEWEST_SIZES, shrink_exponent
from critsweep.analysis.profile import Point, profiles_of, table_of
from critsweep.analysis.scaling import Scaling

_LEAST_SHARPENING = 0.25  # 1/ν


@dataclass(frozen=True)
class Ensemble:
    size: int
    control: float
    sites: int
    series: Mapping[str, np.ndarray]  # `motifs`, and any classical observables

    def through(self, weights: np.ndarray) -> Point:
        return Point(self.size, self.control, self.series["motifs"] @ (weights / self.sites))

    def classical(self) -> Point:
        return Point(self.size, self.control, self.series["order_parameter"])


@dataclass(frozen=True)
class Direction:
    """One seed's order parameter, aimed at one anchor."""

    seed: int
    anchor: float
    rank: int  # 0: the anchor at the end of the range; 1: at the labelled interval's inner edge
    weights: np.ndarray


def scaling_statistics(breaking: bool) -> tuple[str, str]:
    """A symmetry fixes the order parameter's zero. Without one, only central moments scale."""
    return ("log_mean", "log_ratio") if breaking else ("log_variance", "skewness")


def scaling_of(points: Sequence[Point], breaking: bool) -> Scaling:
    return Scaling.near_peaks(table_of(points, *scaling_statistics(breaking)))


def sharpens(points: Sequence[Point]) -> bool:
    """Whether the variance's peak still narrows at the largest sizes. Each grid spans its peak."""
    profiles = profiles_of(points)
    profiles = profiles[-max(FEWEST_SIZES, len(profiles) // 2 + 1) :]
    sizes, spans = np.transpose([(p.size, np.ptp(p.controls)) for p in profiles])
    return shrink_exponent(sizes, spans, None).value > _LEAST_SHARPENING
