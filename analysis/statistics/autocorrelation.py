"""Errors of means along a Markov chain, from the means of blocks."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np

_FEWEST_BLOCKS, _MOST_BLOCKS = 16, 1024
_TIMES_PER_BLOCK = 10  # in units of 2 tau; leaves the error of the mean 2.5% low at worst


def blocks(series: np.ndarray, length: int) -> np.ndarray:
    """The means of consecutive stretches along the first axis."""
    whole = len(series) // length
    return series[: whole * length].reshape(whole, length, *series.shape[1:]).mean(axis=1)


def block_length(series: np.ndarray) -> int:
    """A stretch long enough to be independent of the next, or the longest that the chain allows."""
    variance, length = series.var(), 1
    means = series
    while len(means) >= 2 * _FEWEST_BLOCKS and variance > 0:
        # As `blocks(means, 2)`, which is many times slower over so short an axis.
        means, length = (means[:-1:2] + means[1::2]) / 2, 2 * length
        if _TIMES_PER_BLOCK * means.var(ddof=1) <= variance:
            break
    return length


def standard_error(series: np.ndarray) -> float:
    means = blocks(series, block_length(series))
    return float(means.std(ddof=1) / np.sqrt(len(means)))


def jackknife(
    series: np.ndarray, statistics: Callable[..., Any], powers: int
) -> tuple[np.ndarray, np.ndarray]:
    """Values and covariance of `statistics(<s>, <s²>, ...)`, leaving out one block at a time."""
    series = series.astype(float)
    moments = list(accumulate([series] * powers, np.multiply))
    length = max(block_length(series), len(series) // _MOST_BLOCKS)
    means = np.stack([blocks(moment, length) for moment in moments])
    count = means.shape[1]
    left_out = (means.sum(axis=1, keepdims=True) - means) / (count - 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        covariance = np.cov(statistics(*left_out), bias=True) * (count - 1)
        return np.array(statistics(*map(np.mean, moments))), np.atleast_2d(covariance)


def start_bias(starts: np.ndarray, chain: np.ndarray) -> float:
    """By how many standard errors many chains' first rows of counts differ from one's late rows."""
    late = chain[len(chain) // 2 :]
    spread = np.maximum(starts.var(axis=0, ddof=1), late.var(axis=0)) / len(starts)
    noise = np.sqrt(spread + np.square([standard_error(column) for column in late.T]))
    # A single defect in a frozen lattice is no drift.
    return float(np.max(np.abs(starts.mean(axis=0) - late.mean(axis=0)) / (noise + 0.25)))
