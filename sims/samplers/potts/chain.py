"""What all samplers share: replicas that advance, are measured and are stored."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from critsweep.sims.packing import pack, packed_bytes
from critsweep.sims.samplers.kernels.random_bits import seed_lanes
from critsweep.sims.samplers.potts.observables import measure, relabel
from critsweep.sims.samplers.potts.spin_system import SpinSystem, blank_spins

_CHUNK_BYTES = 2**19  # unpacked configurations are handled while they are still in cache
_CHUNK_SECONDS = 40e-6
_MEASURE_SECONDS = 0.07e-9  # a site
_STORE_SECONDS = (0.08e-9, 0.8e-9)  # a site, for two states and for more


class Record(NamedTuple):
    series: np.ndarray  # (energy and order parameter, replica, time)
    packed: np.ndarray  # (replica, time, byte); no bytes unless they were asked for


class Chain(ABC):
    """Independent Markov chains: the even ones from one start, the odd ones from another."""

    name: ClassVar[str]
    replicas: ClassVar[int] = 2
    relabels: ClassVar[bool] = False  # does each update itself draw the states' names afresh?

    def __init__(self, system: SpinSystem, starts: np.ndarray, rng: np.random.Generator) -> None:
        self.system = system
        self.rng = rng
        self.lanes = seed_lanes(rng)
        self.spins = blank_spins(*starts.shape)
        self.spins[:] = starts
        self.updates = 0  # made by each replica so far
        self.work = 0.0  # nominal seconds so far

    @abstractmethod
    def advance(self, spacing: int, out: np.ndarray) -> float:
        """Fill out[replica, time], `spacing` updates apart. Returns the nominal seconds taken."""

    def run(self, length: int, spacing: int, store: bool = False) -> Record:
        """Record each replica `length` times, `spacing` updates apart."""
        system, replicas = self.system, self.replicas
        row = packed_bytes((system.sites,), system.q) if store else 0
        record = Record(
            np.empty((2, replicas, length)), np.empty((replicas, length, row), np.uint8)
        )
        step = min(length, max(1, _CHUNK_BYTES // (replicas * system.sites)))
        buffer = blank_spins(replicas * step, system.sites)
        for first in range(0, length, step):
            rows = buffer[: replicas * min(step, length - first)]
            spins = rows.reshape(replicas, -1, system.sites)
            self.work += self.advance(spacing, spins) + _CHUNK_SECONDS
            self.work += rows.size * (_MEASURE_SECONDS + store * _STORE_SECONDS[system.q > 2])
            record.series[:, :, first : first + step] = measure(system, spins)
            if store:
                if not (self.relabels or system.field):
                    relabel(rows, system.q, self.rng)
                packed = pack(rows, system.q)
                record.packed[:, first : first + step] = packed.reshape(replicas, -1, row)
        self.updates += length * spacing
        return record
