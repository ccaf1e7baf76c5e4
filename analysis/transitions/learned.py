"""The default method's data: motif histograms, and the directions learned through them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from critsweep.analysis.scaling.family import Scaling
from critsweep.analysis.statistics.lines import FEWEST_SIZES, shrink_exponent
from critsweep.analysis.statistics.profile import Point, profiles_of, table_of

_LEAST_NARROWING, _LEAST_GROWTH = 0.25, 0.5  # 1/ν and γ/ν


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


@dataclass(frozen=True)
class Learned:
    """What the search left behind."""

    method: str
    control: str
    range: tuple[float, float]
    volume_exponent: float
    marginal: bool  # the model is known to have logarithmic corrections
    given_grid: bool  # the control values are those of stored configurations
    lost: Sequence[int]  # sizes that showed no peak
    refusal: Mapping[str, Any] | None
    trainings: pd.DataFrame
    directions: list[Direction]
    motifs: Sequence[str]
    response: np.ndarray  # the network's P0 along the order parameter, as two rows
    scan: list[Ensemble]
    ensembles: list[Ensemble]

    @property
    def breaking(self) -> bool:
        return bool(self.trainings.breaking.iloc[0])

    @property
    def weights(self) -> np.ndarray:
        return np.mean([direction.weights for direction in self.directions], axis=0)


def scaling_statistics(breaking: bool) -> tuple[str, str]:
    """A symmetry fixes the order parameter's zero. Without one, only central moments scale."""
    return ("log_mean", "log_ratio") if breaking else ("log_variance", "skewness")


def scaling_of(points: Sequence[Point], breaking: bool) -> Scaling:
    return Scaling.near_peaks(table_of(points, *scaling_statistics(breaking)))


def sharpens(points: Sequence[Point], sites: Callable[[int], int]) -> bool:
    """Whether, at the largest sizes, the variance's peak still narrows, or the susceptibility
    still grows. Each grid spans its peak, but a given grid may be too coarse to show it narrow."""
    profiles = profiles_of(points)
    profiles = profiles[-max(FEWEST_SIZES, len(profiles) // 2 + 1) :]
    rows = [(p.size, np.ptp(p.controls), 1 / (sites(p.size) * p.variance.max())) for p in profiles]
    sizes, spans, stiffness = np.transpose(rows)
    narrowing, growing = (shrink_exponent(sizes, y, None).value for y in (spans, stiffness))
    return narrowing > _LEAST_NARROWING or growing > _LEAST_GROWTH
