"""The inner loops of motif counting."""

import numpy as np

from critsweep.sims.samplers.kernels.jit import inline, kernel
from critsweep.sims.samplers.kernels.simd import popcount


@kernel
def tally_codes(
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
            population = 0
            for site in range(lattices.shape[1]):
                population += lattices[n, site] == state
            if population > most:
                commonest, most = index, population
        motif_of, histogram = table[commonest], counts[n]
        for code in codes[n]:
            histogram[motif_of[code]] += 1


@kernel
def tally_bits(
    lattices: np.ndarray,
    distances: np.ndarray,
    edges: np.ndarray,
    sites: int,
    table: np.ndarray,
    counts: np.ndarray,
) -> None:
    """The same for two states, straight from the packed words, 64 sites at a time."""
    words, axes = lattices.shape[1], len(distances)
    padded = np.zeros(3 * words + 2, np.uint64)
    # Row c marks the sites whose pattern, over the axes seen so far, has the code c.
    marks = np.empty((2 << axes, words), np.uint64)
    neighbours, wrapped = np.empty(words, np.uint64), np.empty(words, np.uint64)
    for n in range(len(lattices)):
        for w in range(words):
            padded[words + w] = marks[1, w] = lattices[n, w]
            marks[0, w] = ~lattices[n, w]
        marks[:2, -1] &= ~np.uint64(0) >> np.uint64(-sites % 64)
        commonest = int(len(table) == 2 and 2 * _ones(marks[1]) > sites)
        for axis in range(axes):
            _shifted(padded, 64 * words + distances[axis, 0], neighbours)
            _shifted(padded, 64 * words + distances[axis, 1], wrapped)
            for w in range(words):
                neighbours[w] ^= (neighbours[w] ^ wrapped[w]) & edges[axis, w]
            for code in range((2 << axis) - 1, -1, -1):
                old, even, odd = marks[code], marks[2 * code], marks[2 * code + 1]
                for w in range(words):
                    odd[w], even[w] = old[w] & neighbours[w], old[w] & ~neighbours[w]
        for code in range(len(marks)):
            counts[n, table[commonest, code]] += _ones(marks[code])


@inline
def _shifted(bits: np.ndarray, start: int, out: np.ndarray) -> None:
    source, offset = bits[start >> 6 :], np.uint64(start & 63)
    for w in range(len(out)):
        out[w] = (source[w] >> offset) | (source[w + 1] << np.uint64(1) << (np.uint64(63) - offset))


@inline
def _ones(words: np.ndarray) -> int:
    total = 0
    for w in range(len(words)):
        total += int(popcount(words[w]))
    return total
