"""The Blume-Capel model, as an example of a model of your own.

critsweep check examples/blume_capel.py:BlumeCapel
critsweep run examples/blume_capel.yaml
"""

from dataclasses import dataclass

import numba
import numpy as np


@dataclass(frozen=True)
class BlumeCapel:
    """H = −Σ s_i s_j + anisotropy Σ s_i², with s = −1, 0 or 1 on a periodic square lattice."""

    anisotropy: float = 0.0  # each dataclass field can be set in the sweep file

    control = "T"
    site_values = (-1, 0, 1)
    interchangeable = (0, 2)  # indices into site_values: −1 and 1 may swap, 0 may not
    default_range = (0.5, 4.0)

    def shape(self, size):
        return size, size

    def check_control(self, value):
        if value <= 0:
            raise ValueError("the temperature must be positive")

    def sample(self, size, control, count, rng):
        # Local updates decorrelate in about L² sweeps at worst, and the burn-in is many of those.
        spacing = max(1, size**2 // 16)
        return heat_bath(size, control, self.anisotropy, count, 20 * size**2, spacing, rng)


@numba.njit
def heat_bath(size, temperature, anisotropy, count, burn_in, spacing, rng):
    up = np.exp((np.arange(-4, 5) - anisotropy) / temperature)  # by the neighbours' sum, plus 4
    down = up[::-1]
    below_zero, below_one = down / (down + 1 + up), (down + 1) / (down + 1 + up)
    spins = np.ones((size, size), np.int8)
    stored = np.empty((count, size, size), np.int8)
    for n in range(count):
        for _ in range(spacing if n else burn_in):
            for i in range(size):
                for j in range(size):
                    # Negative indices wrap round.
                    total = 4 + spins[i - 1, j] + spins[i + 1 - size, j]
                    total += spins[i, j - 1] + spins[i, j + 1 - size]
                    chance = rng.random()
                    spins[i, j] = (chance >= below_zero[total]) + (chance >= below_one[total]) - 1
        stored[n] = spins if rng.random() < 0.5 else -spins
    return stored
