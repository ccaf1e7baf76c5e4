"""A time series of any length, reduced as it is read: to sums by block of time and bin of energy,
and to a thinned copy."""

import math

import numpy as np

from critsweep.analysis.transitions.thresholds import THERMALISING

BLOCKS = 32
_FINE_BLOCKS, _MOST_BINS, _MOST_KEPT = 128, 2048, 1 << 14
_BINS_PER_SIGMA = 32  # binning then errs by under 10⁻⁴ in a slope


class Reduction:
    def __init__(self) -> None:
        self.rows, self.length, self.every, self.width = 0, 1, 1, 0.0
        self.bins = np.empty(0, np.int64)
        self.sums = np.zeros((_FINE_BLOCKS, 0, 5))  # of 1, m², m⁴, m and the energy
        self.kept = np.empty((0, 2))

    def add(self, order: np.ndarray, energy: np.ndarray) -> None:
        if not self.width:
            scatter = energy[len(energy) // 2 :].std() or 1e-6 * abs(energy).max() or 1
            self.width = 2.0 ** math.floor(math.log2(scatter / _BINS_PER_SIGMA))
        first, self.rows = self.rows, self.rows + len(order)
        while self.rows > _FINE_BLOCKS * self.length:
            self.sums = np.concatenate([self.sums[::2] + self.sums[1::2], 0 * self.sums[::2]])
            self.length *= 2
        while self.rows > _MOST_KEPT * self.every:
            self.kept, self.every = self.kept[::2], 2 * self.every
        chosen = slice(-first % self.every, None, self.every)
        self.kept = np.concatenate([self.kept, np.column_stack([order[chosen], energy[chosen]])])
        places = self._places(energy)
        places += np.arange(first, self.rows) // self.length * len(self.bins)
        square = order * order
        for column, weights in enumerate((None, square, square * square, order, energy)):
            found = np.bincount(places, weights, self.sums[..., 0].size)
            self.sums[..., column] += found.reshape(_FINE_BLOCKS, -1)

    def _places(self, energy: np.ndarray) -> np.ndarray:
        """Only bins that are visited are kept, so a cold or hot start costs few."""
        new, which = np.unique_inverse(
            np.floor(energy / self.width).clip(-(2**62), 2**62).astype(np.int64)
        )
        old = self.bins
        while len(bins := np.union1d(old, new)) > _MOST_BINS:
            old, new, self.width = old >> 1, new >> 1, 2 * self.width
        if not np.array_equal(bins, self.bins) or old is not self.bins:
            sums = np.zeros((_FINE_BLOCKS, len(bins), self.sums.shape[2]))
            np.add.at(sums.swapaxes(0, 1), bins.searchsorted(old), self.sums.swapaxes(0, 1))
            self.bins, self.sums = bins, sums
        return bins.searchsorted(new)[which]

    def finished(self) -> tuple[int, dict[str, np.ndarray]]:
        """How many first rows were still thermalising; and, without them, what is kept."""
        fine = self.sums[: -(-self.rows // self.length)]
        totals = fine.sum(axis=1)
        means = totals[:, [1, 4]] / totals[:, :1]
        late = means[len(means) // 2 : -1]
        far = abs(means - late.mean(axis=0)) > THERMALISING * late.std(axis=0) + 1e-9 * abs(means)
        # A transient goes on, unseen, for as long again.
        dropped = min(2 * int(np.argmin(far.any(axis=1))), len(means) // 2)
        sums = np.array([group.sum(axis=0) for group in np.array_split(fine[dropped:], BLOCKS)])
        order, energy = self.kept[-(-dropped * self.length // self.every) :].T
        arrays = {"sums": sums[:, sums[..., 0].any(axis=0)], "order": order, "energies": energy}
        return dropped * self.length, arrays
