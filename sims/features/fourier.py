"""Local features by wavevector: at all of them in a first look, and then at the few that order."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from critsweep.sims.features.local import Cells, Family
from critsweep.sims.model import Model

VERSION = 1  # in job keys: raise it when the amplitudes change
_SITES_PER_BATCH = 1 << 16  # stays in cache
_SECONDS = 6e-10  # nominal, for one feature of one cell


def structure_factor(cells: Cells, family: Family) -> np.ndarray:
    """For each configuration, each wavevector's part of the features' variance. The means of the
    parts add up to 1, so long-range order has a share that stays as the lattice grows."""
    from scipy.fft import fftn

    power = np.zeros((len(cells.spins), *cells.shape), np.float32)
    for feature in cells.features(family):
        centred = feature - np.float32(feature.mean())
        power += np.abs(fftn(centred, axes=range(1, cells.axes + 1))) ** 2
    total = power.sum() / len(power)
    return power / total if total > 1e-9 * power[0].size ** 2 else 0 * power


@dataclass(frozen=True)
class Modes:
    """One family's features at a few wavevectors, which are `steps` / `period`."""

    family: Family
    period: int
    steps: tuple[tuple[int, ...], ...]  # one of each pair ±k

    @property
    def axes(self) -> int:
        return len(self.steps[0])

    @property
    def waves(self) -> list[tuple[int, ...]]:
        """The step of each cosine, and again for its sine unless that vanishes."""
        return [k for k in self.steps for _ in range(1 + any(2 * n % self.period for n in k))]

    def uniform(self, amplitudes: np.ndarray) -> np.ndarray:
        """Which columns of flattened amplitudes are at wavevector 0."""
        return np.resize([not any(step) for step in self.waves], amplitudes.shape[1])

    def fits(self, shape: tuple[int, ...]) -> bool:
        """A periodic lattice of another size would frustrate the order."""
        return not np.any(np.multiply(self.steps, shape[: self.axes]) % self.period)

    def amplitudes(self, cells: Cells) -> np.ndarray:
        """Sums over the lattice, as [configuration, feature, wave]."""
        waves = _waves(self, cells.shape)
        rows = (f.reshape(len(f), -1).astype(np.float32) for f in cells.features(self.family))
        return np.stack([row @ waves for row in rows], axis=1)

    def measure(self, model: Model, size: int, packed: np.ndarray) -> np.ndarray:
        """The same in one row for each packed configuration."""
        step = max(1, _SITES_PER_BATCH // model.sites(size))
        batches = (packed[start : start + step] for start in range(0, len(packed), step))
        found = [self.amplitudes(Cells.of(model, size, self.axes, rows)) for rows in batches]
        return np.concatenate(found).reshape(len(packed), -1)

    def work(self, shape: tuple[int, ...], amplitudes: np.ndarray) -> float:
        return _SECONDS * math.prod(shape[: self.axes]) * amplitudes.size / len(self.waves)


@lru_cache(maxsize=8)
def _waves(modes: Modes, shape: tuple[int, ...]) -> np.ndarray:
    """As [cell, wave]. Each has the mean square 1."""
    cells = np.indices(shape).reshape(len(shape), -1)
    columns: list[np.ndarray] = []
    for step in modes.steps:
        phase = 2 * np.pi * (step @ cells) / modes.period
        pair = modes.waves.count(step) == 2
        columns += [2**0.5 * np.cos(phase), 2**0.5 * np.sin(phase)] if pair else [np.cos(phase)]
    return np.stack(columns, axis=1).astype(np.float32)
