"""Random words in bulk, from xoshiro256++ generators that run side by side in SIMD lanes."""

import numpy as np

from critsweep.sims.jit import inline, kernel

LANES = 64  # buffers must be a multiple of this long
_ALL = np.uint64(2**64 - 1)
_BULK_DIGITS = 12  # after these, one word in 64 still has an undecided bit


def seed_lanes(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(2**64, size=4 * LANES, dtype=np.uint64)


@inline
def rotate_left(word: np.uint64, by: int) -> np.uint64:
    return (word << np.uint64(by)) | (word >> np.uint64(64 - by))


@inline
def next_word(lanes: np.ndarray, lane: int) -> np.uint64:
    a, b = lanes[lane], lanes[LANES + lane]
    c, d = lanes[2 * LANES + lane] ^ a, lanes[3 * LANES + lane]
    lanes[lane] = a ^ b ^ d
    lanes[LANES + lane] = b ^ c
    lanes[2 * LANES + lane] = c ^ (b << np.uint64(17))
    lanes[3 * LANES + lane] = rotate_left(b ^ d, 45)
    return rotate_left(a + d, 23) + a


@kernel
def fill_words(lanes: np.ndarray, out: np.ndarray) -> None:
    for start in range(0, len(out), LANES):
        block = out[start : start + LANES]
        for lane in range(LANES):
            block[lane] = next_word(lanes, lane)


@kernel
def fill_bernoulli(lanes: np.ndarray, p: float, out: np.ndarray) -> None:
    """Set each bit of `out` independently with probability p, exactly.

    Every bit compares a uniform number of its own with p, one binary digit at a time, and is
    decided at the first digit where they differ.
    """
    undecided = np.empty(LANES, np.uint64)
    for start in range(0, len(out), LANES):
        block = out[start : start + LANES]
        block[:] = 0
        undecided[:] = _ALL
        rest = p
        for _ in range(_BULK_DIGITS):
            digit, rest = _next_digit(rest)
            for lane in range(LANES):
                decided = undecided[lane] & next_word(lanes, lane)
                block[lane] |= decided & digit
                undecided[lane] ^= decided
        for lane in range(LANES):
            tail = rest
            while undecided[lane]:
                digit, tail = _next_digit(tail)
                decided = undecided[lane] & next_word(lanes, lane)
                block[lane] |= decided & digit
                undecided[lane] ^= decided


@inline
def _next_digit(fraction: float) -> tuple[np.uint64, float]:
    """The leading binary digit, copied to all 64 bits, and what is left. 1 reads as 0.111..."""
    return (_ALL, 2 * fraction - 1) if fraction >= 0.5 else (np.uint64(0), 2 * fraction)
