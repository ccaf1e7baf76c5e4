"""Thermal averages within realisations of the disorder, and what their scatter says."""

import numpy as np

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.transitions.thresholds import CLEAR_FLOW, DRIFTING, LOPSIDED

COLUMNS = 9
_SQUARE, _SIGNED, _DRIFT, _DRIFT_SQUARED, _MEAN_SQUARED = 1, 5, 6, 7, 8


def realisation_means(square: np.ndarray, nearby: np.ndarray, signed: np.ndarray) -> np.ndarray:
    """A row for each realisation, from series as [realisation, time]. It counts as one, however
    long it ran. The first columns are those of `ratios.ORDER`."""
    square, half = square.astype(float), square.shape[1] // 2
    means = [each.mean(axis=1) for each in (square, square**2, nearby, np.sqrt(square), signed)]
    drift = (square[:, :half].sum(axis=1) - square[:, -half or 1 :].sum(axis=1)) / max(1, 2 * half)
    return np.column_stack([np.ones(len(square)), *means, drift, drift**2, means[0] ** 2])


def drifts(sums: np.ndarray) -> bool:
    """Whether runs' halves differ, in sums[block, control, column]."""
    total = sums.sum(axis=0)
    return bool(np.any(total[:, _DRIFT] ** 2 > DRIFTING**2 * total[:, _DRIFT_SQUARED] + 1e-12))


def thermal_share(sums: np.ndarray) -> float:
    """Of the variance of one realisation's ⟨m²⟩, the part that a longer run would remove."""
    means = sums.sum(axis=0) / sums[..., :1].sum(axis=0)
    variance = np.sum(means[:, _MEAN_SQUARED] - means[:, _SQUARE] ** 2)
    return float(np.clip(means[:, _DRIFT_SQUARED].sum() / (variance + 1e-30), 0.02, 0.9))


def check_symmetric(sums: np.ndarray) -> None:
    total = sums.sum(axis=0)
    rms = np.sqrt(total[:, _SQUARE] / total[:, 0])
    least = np.maximum(LOPSIDED, (CLEAR_FLOW + 1) / np.sqrt(total[:, 0])) * rms
    if np.any(total[:, _SIGNED] / total[:, 0] > least):
        raise Unanswerable(
            "no local pattern orders, and replicas agree on average, as in a field, so that their "
            "overlap has no symmetry to break"
        )
