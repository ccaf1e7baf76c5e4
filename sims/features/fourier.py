"""Local features by wavevector: at all of them in a first look, and then at the few that order."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from critsweep.sims.features.local import Cells, Family
from critsweep.sims.model import Model

Steps = tuple[tuple[int, ...], ...]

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
    steps: Steps  # one of each pair ±k

    @property
    def axes(self) -> int:
        return len(self.steps[0])

    @property
    def wavevectors(self) -> set[tuple[float, ...]]:
        return {tuple(n / self.period for n in step) for step in self.steps}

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

    def amplitudes(self, cells: Cells, nearby: Steps = ()) -> np.ndarray:
        """Sums over the lattice, as [configuration, feature, wave]. The waves come again, times a
        cosine and then a sine, for each `nearby` modulation: so many periods along each axis."""
        waves = _waves(self, cells.shape, nearby)
        rows = (f.reshape(len(f), -1).astype(np.float32) for f in cells.features(self.family))
        return np.stack([row @ waves for row in rows], axis=1)

    def measure(
        self, model: Model, size: int, packed: np.ndarray, nearby: Steps = ()
    ) -> np.ndarray:
        """The same in one row for each packed configuration."""
        step = max(1, _SITES_PER_BATCH // model.sites(size))
        batches = (packed[start : start + step] for start in range(0, len(packed), step))
        cells = (Cells.of(model, size, self.axes, rows) for rows in batches)
        return np.concatenate([self.amplitudes(c, nearby) for c in cells]).reshape(len(packed), -1)

    def squares(
        self, model: Model, size: int, packed: np.ndarray, weights: np.ndarray, nearby: Steps
    ) -> np.ndarray:
        """An order parameter's square, then the same at each `nearby` wavevector, as rows."""
        found = self.measure(model, size, packed, nearby) / model.sites(size)
        found = found.reshape(len(packed), -1, 1 + 2 * len(nearby), len(self.waves))
        components = found.transpose(2, 0, 1, 3).reshape(-1, len(weights)) @ weights
        power = np.einsum("nc,nc->n", components, components).reshape(-1, len(packed))
        return np.vstack([power[0], np.add(*np.split(power[1:], 2))])

    @property
    def slowest(self) -> Steps:
        """One period along each axis."""
        return tuple(map(tuple, np.eye(self.axes, dtype=int).tolist()))

    def work(self, shape: tuple[int, ...], amplitudes: int, nearby: bool = False) -> float:
        each = _SECONDS * (1 + nearby)
        return each * math.prod(shape[: self.axes]) * amplitudes / len(self.waves)


@lru_cache(maxsize=8)
def _waves(modes: Modes, shape: tuple[int, ...], nearby: Steps) -> np.ndarray:
    """As [cell, wave]. Each has the mean square 1."""
    cells = np.indices(shape).reshape(len(shape), -1)
    columns: list[np.ndarray] = []
    for step in modes.steps:
        phase = 2 * np.pi * (step @ cells) / modes.period
        pair = modes.waves.count(step) == 2
        columns += [2**0.5 * np.cos(phase), 2**0.5 * np.sin(phase)] if pair else [np.cos(phase)]
    if nearby:
        slowest = 2 * np.pi * np.divide(nearby, shape) @ cells
        columns += [c * slow for slow in (*np.cos(slowest), *np.sin(slowest)) for c in columns]
    return np.stack(columns, axis=1).astype(np.float32)
