"""The observables by which chains are judged, for an order that nobody has named.

They are each term, the mean of each feature of a spin, and the structure factor at wavevector 0
and at the brightest others.
"""

import itertools
from functools import lru_cache

import numpy as np

from critsweep.sims.samplers.generated import functions as f
from critsweep.sims.samplers.generated.compiling import Kernel
from critsweep.sims.samplers.generated.program import Program
from critsweep.sims.samplers.generated.tracing import LANES, Array, Value, Variable, lanes, loop
from critsweep.sims.samplers.replicas import CALL_SECONDS, Replicas

_PEAKS = 4  # wavevectors beside 0, counting k and −k as one
_BRIGHT = 0.25  # of the brightest peak
_HARMONICS = 3  # of a discrete state, taken as an angle: a complete set for up to 7 states
_SECONDS, _FFT_SECONDS = 0.6e-9, 8e-9  # nominal, for a feature of a site of a lane


class Watcher:
    def __init__(self, replicas: Replicas) -> None:
        self.replicas, lattice = replicas, replicas.hamiltonian.lattice
        self.table, self.count, self.kernel = _features(replicas.program)
        self.box = (replicas.size,) * lattice.dimension
        self.cells, self.channels = (
            replicas.sites // lattice.cell_sites,
            lattice.cell_sites * self.count,
        )
        self.buffer = np.empty((self.cells, self.channels, LANES), np.float32)
        self.waves = np.zeros((self.cells, 1 + 2 * _PEAKS), np.float32)
        self.waves[:, 0] = 1 / self.cells

    def features(self) -> np.ndarray:
        """[cell, channel, lane], until the next call."""
        self.kernel(self.replicas.spins, self.table, self.buffer, self.replicas.sites)
        self.replicas.work += 3 * CALL_SECONDS + self.buffer.size * _SECONDS
        return self.buffer

    def aim(self) -> np.ndarray:
        """Watch the wavevectors that are brightest now.

        Returns Σ S(k)² for each lane: a fingerprint of its state that symmetries keep.
        """
        features = self.features().reshape(*self.box, self.channels, LANES)
        amplitudes = np.fft.fftn(features, axes=range(len(self.box)))
        structure = (amplitudes.real**2 + amplitudes.imag**2).sum(-2).reshape(-1, LANES)
        power = structure.sum(1)
        cells = np.indices(self.box).reshape(len(self.box), -1)
        opposite = np.ravel_multi_index(tuple(-cells), self.box, mode="wrap")
        power = np.round(power / (power.max() or 1), 3) * (np.arange(self.cells) <= opposite)
        power[0] = 0
        peaks = np.argsort(-power, kind="stable")[:_PEAKS]
        peaks = peaks[power[peaks] > _BRIGHT * power.max()]
        phases = 2 * np.pi / self.replicas.size * (cells.T @ cells[:, peaks])
        self.waves[:, 1:] = 0
        self.waves[:, 1 : 1 + 2 * len(peaks)] = (
            np.hstack([np.cos(phases), np.sin(phases)]) / self.cells
        )
        self.replicas.work += self.buffer.size * _FFT_SECONDS
        return np.square(structure, dtype=float).sum(0)

    def observe(self) -> np.ndarray:
        """[observable, lane]. The terms, per site, come first."""
        sums = np.empty((self.channels, self.waves.shape[1], LANES), np.float32)
        _project(self.features(), self.waves, sums, self.cells, self.channels)
        power = np.square(sums, dtype=float).sum(0)
        uniform, total = power[0], power.sum(0)
        peaks = np.sqrt([uniform, power[1:].sum(0), total])
        return np.vstack([self.replicas.terms() / self.replicas.sites, peaks, sums[:8, 0]])


@lru_cache(32)
def _features(program: Program) -> tuple[np.ndarray, int, Kernel]:
    layout, q = program.layout, program.layout.spin.q
    angles = np.outer(range(1, min(_HARMONICS, q // 2) + 1), 2 * np.pi * np.arange(q) / max(q, 1))
    waves = (row for row in (*np.cos(angles), *np.sin(angles)) if abs(row).max() > 0.1)
    rows = [row / np.sqrt(2 * np.mean(row**2)) for row in waves]
    table = np.array(rows, np.float32)
    # A term that is not linear may order the spins' axes and not their directions.
    pairs = [] if q or program.is_linear else list(itertools.combinations(range(layout.planes), 2))
    count = len(table) if q else layout.planes + 2 * len(pairs)

    def features(spins: Array, table: Array, out: Array, sites: Value) -> None:
        with loop(sites) as site:
            values = planes = layout.load(spins, site * (layout.planes * LANES))
            if q:
                values = [layout.look_up(table + n * q, layout.state(planes)) for n in range(count)]
            for x, y in ((planes[i], planes[j]) for i, j in pairs):
                values = [*values, 2 * x * y, x * x - y * y]
            for n, value in enumerate(values):
                out[(site * count + n) * LANES] = value

    return table, count, Kernel(features)


@Kernel
def _project(features: Array, waves: Array, out: Array, cells: Value, channels: Value) -> None:
    count = 1 + 2 * _PEAKS
    with loop(channels) as channel:
        for group in (range(5), range(5, count)):  # as many sums as there are registers for
            totals = {wave: Variable(lanes(0)) for wave in group}
            with loop(cells) as cell:
                feature = features.row((cell * channels + channel) * LANES)
                for wave, total in totals.items():
                    total.value = f.multiply_add(feature, waves[cell * count + wave], total.value)
            for wave, total in totals.items():
                out[(channel * count + wave) * LANES] = total.value
