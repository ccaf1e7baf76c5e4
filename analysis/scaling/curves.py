"""One size at several control values, for what cannot be reweighted: slopes are interpolated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from critsweep.analysis.scaling.ratios import Quantities, Ratios
from critsweep.analysis.transitions.thresholds import CURVE_STEP, CURVE_WINDOW

_NEAREST = 5  # points that a cubic goes through, however far they are


@dataclass(frozen=True, eq=False)
class Curve:
    """Blocks are independent: stretches of time, or whole realisations at every control value."""

    size: int
    controls: np.ndarray  # rising
    sums: np.ndarray  # block, control, observable. The first observable is 1.
    quantities: Quantities

    symptoms = None  # the search has judged its equilibrium

    @cached_property
    def means(self) -> np.ndarray:
        """[observable, control, jackknife sample]. Sample 0 has every block."""
        sums = self.sums[self.sums[..., 0].any(axis=1)].T
        total = sums.sum(axis=2, keepdims=True)
        sums = np.concatenate([total, total - sums], axis=2)
        with np.errstate(invalid="ignore", divide="ignore"):
            return sums[1:] / sums[0]

    @cached_property
    def logarithms(self) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.quantities.logarithms(self.size, self.means)

    @property
    def order(self) -> np.ndarray:
        """The logarithm of the order parameter's square."""
        return self.logarithms[2, :, 0]

    @property
    def count(self) -> int:
        return round(self.sums[..., 0].sum())

    @property
    def coupling(self) -> float:
        return float(np.median(self.controls))

    def steepness(self, control: float) -> float:
        slopes = abs(np.gradient(self.order, self.controls))
        return float(np.interp(control, self.controls, slopes))

    @property
    def spread(self) -> float:
        """As a tally's: the inverse of the distance over which it changes much."""
        return 3 * float(np.nanmax(abs(np.diff(self.order) / np.diff(self.controls))))

    def reaches(self, control: float) -> bool:
        if not (len(self.controls) > 2 and self.controls[0] <= control <= self.controls[-1]):
            return False
        above = max(1, int(np.searchsorted(self.controls, control)))
        return bool(abs(self.order[above] - self.order[above - 1]) < CURVE_STEP)

    def at(self, control: float) -> np.ndarray:
        """[derivative, quantity, jackknife sample], from a cubic through the nearest points."""
        away = abs(self.order - np.interp(control, self.controls, self.order))
        near = np.argsort(abs(self.controls - control), kind="stable")
        near = near[: max(_NEAREST, np.sum(away < CURVE_WINDOW))]
        near = near[np.isfinite(self.logarithms[:, near]).all(axis=(0, 2))]
        if len(near) < 3:
            return np.full((3, *self.logarithms[:, 0].shape), np.nan)
        unit = np.ptp(self.controls[near])
        powers = np.vander((self.controls[near] - control) / unit, min(4, len(near)), True)
        weights = np.linalg.pinv(powers)[:3] * np.array([1, 1 / unit, 2 / unit**2])[:, None]
        return np.einsum("dc,qcs->dqs", weights, self.logarithms[:, near])


def interpolated(curves: Sequence[Any], control: float) -> Ratios:
    """From one size's curves, or from anything else with their `at`."""
    parts = [(part, c.count) for c in curves if np.isfinite(part := c.at(control)).all()]
    found, counts = zip(*parts or [(curves[0].at(control), 1)], strict=True)
    return Ratios.joined(curves[0].size, found, counts, curves[0].quantities)


def smoothed(sizes: Sequence[Ratios]) -> list[Ratios]:
    """A curve's bend is mostly noise, and a fit that believed it would stay where it began. Scaling
    makes it the same at every size, in units of the steepness, so the sizes are averaged."""
    half = len(sizes[0].values) // 2
    bends = [ratios.response[half:] / ratios.response[2] for ratios in sizes]
    common = np.average(bends, axis=0, weights=[ratios.errors[half:] ** -2 for ratios in sizes])
    return [
        replace(r, response=np.append(r.response[:half], common * r.response[2])) for r in sizes
    ]


def jackknifed(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values and errors, from jackknife samples on the last axis."""
    with np.errstate(invalid="ignore"):
        return samples[..., 0], np.sqrt(samples.shape[-1] - 2) * samples[..., 1:].std(axis=-1)
