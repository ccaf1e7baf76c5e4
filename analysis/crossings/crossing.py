"""Where a network's mean output P0 passes one half, and how sharply (Siamese paper, Eq. 10)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import isotonic_regression, least_squares
from scipy.special import expit, logit

from critsweep.analysis.estimate import OK
from critsweep.analysis.statistics.autocorrelation import standard_error
from critsweep.analysis.transitions.thresholds import PLATEAU


@dataclass(frozen=True)
class Curve:
    """The logit of P0 for each configuration, in chain order, at each control value."""

    controls: np.ndarray
    counts: np.ndarray
    logits: np.ndarray

    @cached_property
    def outputs(self) -> list[np.ndarray]:
        return np.split(expit(self.logits.astype(float)), np.cumsum(self.counts)[:-1])

    @cached_property
    def mean(self) -> np.ndarray:
        return np.array([output.mean() for output in self.outputs])

    @cached_property
    def error(self) -> np.ndarray:
        return np.array([standard_error(output) for output in self.outputs])

    @property
    def falls(self) -> bool:
        return bool(self.mean[0] > self.mean[-1])


@dataclass(frozen=True)
class Crossing:
    status: str
    p_c: float | None = None
    p_c_error: float | None = None  # Monte Carlo noise alone
    width: float | None = None


def shape_of(mean: np.ndarray) -> str:
    low, high = sorted((mean[0], mean[-1]))
    if not np.isfinite(mean).all() or np.ptp(mean) < PLATEAU:
        return "collapsed"
    if low <= PLATEAU and high >= 1 - PLATEAU:
        return OK
    # An anchor near the transition resembles its neighbours more than it does either phase.
    return "peaked" if mean.max() > high + PLATEAU / 2 else "unseparated"


def crossing(curve: Curve) -> Crossing:
    status = shape_of(curve.mean)
    if status != OK:
        return Crossing(status)
    x = curve.controls
    rising = 1 - curve.mean if curve.falls else curve.mean
    # Noise can make a fine grid cross several times; the nearest monotonic curve crosses once.
    monotonic = isotonic_regression(rising, weights=curve.counts).x
    after = int(np.argmax(monotonic >= 0.5))
    pair = slice(after - 1, after + 1)
    floor = 0.5 / curve.counts[pair]
    log_odds = logit(np.clip(monotonic[pair], floor, 1 - floor))
    centre = float(np.interp(0, log_odds, x[pair]))
    step = float(np.diff(x[pair])[0])
    fit = least_squares(
        lambda p: expit((x - centre - p[0] * step) / (step * np.exp(p[1]))) - rising,
        [0, -np.log(np.diff(log_odds)[0])],
        bounds=([-np.inf, -5], [np.inf, 15]),
    )
    noise = max(standard_error(output) for output in curve.outputs[pair])
    width = step * float(np.exp(fit.x[1]))
    # A step between two grid points could lie anywhere between them.
    unresolved = step / np.sqrt(12) if np.diff(monotonic[pair])[0] > 0.8 else 0
    return Crossing(OK, centre, float(np.hypot(4 * width * noise, unresolved)), width)
