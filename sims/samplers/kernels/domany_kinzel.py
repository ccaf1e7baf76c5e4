"""The Domany-Kinzel automaton (Phys. Rev. Lett. 53, 311), 64 sites at a time."""

import numpy as np

from critsweep.sims.samplers.kernels.jit import inline, kernel
from critsweep.sims.samplers.kernels.random_bits import LANES, fill_bernoulli

_ONE = np.uint64(1)
_TOP = np.uint64(63)


@kernel
def grow(
    lanes: np.ndarray,
    one: float,
    two: float,
    rows: int,
    width: int,
    staggered: bool,
    histories: np.ndarray,
) -> None:
    """Fill each zeroed row of `histories` with one space-time history, row after row of bits.

    A site is active with probability `one` if one parent is, and `two` if both are. Its parents
    are sites i - 1 and i + 1; when `staggered`, i and i + 1 on odd rows and i - 1 and i on even.
    """
    last = (width - 1) // 64
    edge = np.uint64((width - 1) % 64)
    inside = ~np.uint64(0) >> (_TOP - edge)
    row = np.empty(last + 1, np.uint64)
    # Narrow rows use a mask in slices, so that no random bits are thrown away.
    slice_bits = min(width, 64)
    masks_one, masks_two = np.empty((2, 4 * LANES), np.uint64)
    mask, used = len(masks_one), 64
    for history in histories:
        row[:] = ~np.uint64(0)
        row[last] = inside
        for word in range(last + 1):
            _append(history, 64 * word, row[word])
        for t in range(1, rows):
            from_left = (row[last] >> edge) & _ONE
            wrapped = (row[0] & _ONE) << edge
            alive = np.uint64(0)
            for word in range(last + 1):
                here = row[word]
                left = (here << _ONE) | from_left
                right = (here >> _ONE) | (row[word + 1] << _TOP if word < last else wrapped)
                from_left = here >> _TOP
                if staggered:
                    left, right = (here, right) if t & 1 else (left, here)
                if used + slice_bits > 64:
                    mask, used = mask + 1, 0
                    if mask >= len(masks_one):
                        fill_bernoulli(lanes, one, masks_one)
                        fill_bernoulli(lanes, two, masks_two)
                        mask = 0
                active = (left ^ right) & (masks_one[mask] >> np.uint64(used))
                active |= left & right & (masks_two[mask] >> np.uint64(used))
                used += slice_bits
                if word == last:
                    active &= inside
                row[word] = active
                alive |= active
                _append(history, t * width + 64 * word, active)
            if not alive:
                break


@inline
def _append(history: np.ndarray, position: int, bits: np.uint64) -> None:
    word, offset = np.uint64(position >> 6), np.uint64(position & 63)
    history[word] |= bits << offset
    history[word + _ONE] = (bits >> _ONE) >> (_TOP - offset)  # a shift by 64 is undefined
