"""Whether chains from independent starts tell the same story."""

import math
from dataclasses import dataclass

import numpy as np

from critsweep.sims.samplers.autocorrelation import integrated_time

COLD, HOT = slice(0, None, 2), slice(1, None, 2)  # the lanes of each kind of start
_GROUPS, _LANE = 4.2, 5.5  # standard errors; a hundred lanes' means are compared at a time
_ROUNDING = 2e-6  # of single precision, over a lattice


@dataclass(frozen=True)
class Agreement:
    tau: float  # of the slowest observable, in records. Lanes that differ lengthen it.
    settled: bool  # the two starts agree, early and late agree, and no lane stands out
    stuck: bool  # lanes differ by more than each one moves


def judge(series: np.ndarray, terms: int) -> Agreement:
    """series[observable, lane, time], of which the first are `terms` terms."""
    series = blurred(series, terms)
    series = series[np.ptp(series, axis=(1, 2)) > 0]
    lanes, length = series.shape[1:]
    taus = np.array([integrated_time(each[None]) for each in series])
    # Of the mean of one lane. Those of half of all records differ by 2/√lanes times as much.
    error = series.std((1, 2)) * np.sqrt(2 * taus / length)
    means, half = series.mean(2), length // 2
    pairs = (series[:, COLD], series[:, HOT]), (series[..., :half], series[..., half:])
    gaps = np.abs([one.mean((1, 2)) - other.mean((1, 2)) for one, other in pairs])
    outlier = abs(means - means.mean(1, keepdims=True)).max(1)
    settled = np.all(gaps <= _GROUPS * error * 2 / math.sqrt(lanes)) and np.all(
        outlier <= _LANE * error
    )
    stuck = np.any(np.ptp(means, axis=1) > 4 * np.sqrt(series.var(2).mean(1)))
    return Agreement(float(taus.max()), bool(settled), bool(stuck))


def remembers(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether lanes have kept fingerprints that differ, as when frozen in unrelated states."""
    spread = min(before.std(), after.std())
    return bool(spread > 1e-4 * after.mean() and np.std(after - before) < 0.15 * spread)


def blurred(series: np.ndarray, terms: int) -> np.ndarray:
    """With noise that hides the rounding errors by which frozen lanes might differ."""
    sizes = np.ones(len(series))
    sizes[:terms] = abs(series[:terms]).max((1, 2))
    noise = np.random.default_rng(0).normal(size=series.shape)
    return series + _ROUNDING * sizes[:, None, None] * noise
