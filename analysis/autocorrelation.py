"""Errors of means along a Markov chain, from the means of blocks."""

import numpy as np

_FEWEST_BLOCKS = 16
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
        means, length = blocks(means, 2), 2 * length
        if _TIMES_PER_BLOCK * means.var(ddof=1) <= variance:
            break
    return length


def standard_error(series: np.ndarray) -> float:
    means = blocks(series, block_length(series))
    return float(means.std(ddof=1) / np.sqrt(len(means)))
