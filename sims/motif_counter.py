"""The inner loop of motif counting."""

import numpy as np

from critsweep.sims.jit import inline, kernel


@kernel
def tally(
    lattices: np.ndarray,
    codes: np.ndarray,
    interchangeable: np.ndarray,
    table: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add each configuration's pattern codes to its row of `counts`."""
    for n in range(len(lattices)):
        commonest, most = 0, 0
        for index, state in enumerate(interchangeable):
            population = _occurrences(lattices[n], state)
            if population > most:
                commonest, most = index, population
        motif_of, histogram = table[commonest], counts[n]
        if len(motif_of) <= 16:  # a few SIMD passes beat scattered increments
            for code in range(len(motif_of)):
                histogram[motif_of[code]] += _occurrences(codes[n], np.uint8(code))
        else:
            for code in codes[n]:
                histogram[motif_of[code]] += 1


@inline
def _occurrences(values: np.ndarray, wanted: np.uint8) -> int:
    total = np.int32(0)
    for i in range(len(values)):
        total = np.int32(total + np.int32(values[i] == wanted))
    return int(total)
