"""Whole space-time histories of a two-state rule on a chain, from a full row."""

from functools import lru_cache

import numpy as np

from critsweep.sims.declared.rule import Rule
from critsweep.sims.samplers.rules.kernels import RUNS
from critsweep.sims.samplers.rules.population import Population

_HELD_SITES = 4096  # of all runs, between two transpositions


def histories(
    rule: Rule,
    parameters: dict[str, float],
    shape: tuple[int, int],
    count: int,
    rng: np.random.Generator,
    drift: float = 0,
) -> np.ndarray:
    """A row of words for each. Time t is shown moved along by `drift` × t sites."""
    rows, width = shape
    held = 32 * max(1, min(-(-rows // 32), _HELD_SITES // (32 * width)))  # so that it fills words
    runs = Population(rule, parameters, width, rng, layers=held)
    words = np.zeros((count, -(-rows * width // 64) * 2), np.int32)
    for first in range(0, count, RUNS):
        runs.layer = 0
        runs.bits[:] = -1
        for time in range(0, rows, held):
            length = min(held, rows - time)
            runs.advance(length - (time == 0))
            order = _order(width, length, drift, int(drift * time) % width)
            runs.gather(order, words[first : first + RUNS, time * width // 32 :])
            if not runs.bits.any():
                break
    return words


@lru_cache(64)
def _order(width: int, length: int, drift: float, moved: int) -> np.ndarray:
    times = np.arange(length)[:, None]
    return (
        times * width + (np.arange(width) - moved - (drift * times).astype(int)) % width
    ).ravel()
