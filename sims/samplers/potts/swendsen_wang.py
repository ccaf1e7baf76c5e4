"""Swendsen and Wang, Phys. Rev. Lett. 58, 86 (1987). An update recolours every cluster."""

import math

import numpy as np

from critsweep.sims.samplers.kernels.jit import kernel
from critsweep.sims.samplers.kernels.random_bits import fill_bernoulli, word_buffer
from critsweep.sims.samplers.kernels.simd import bytes_holding
from critsweep.sims.samplers.potts.chain import Chain
from critsweep.sims.samplers.potts.clusters import (
    Forest,
    bond_buffer,
    copy_spins,
    find_equal,
    make_forest,
    recolour,
    tie,
)
from critsweep.sims.samplers.potts.spin_system import Strips, strips


class SwendsenWang(Chain):
    name = "swendsen-wang"
    relabels = True

    def advance(self, spacing: int, out: np.ndarray) -> float:
        system = self.system
        return _advance(
            self.lanes,
            self.spins,
            system.q,
            system.bond_probability,
            -math.expm1(-abs(system.field) / system.temperature),
            int(system.field > 0),
            strips(system.graph),
            (bond_buffer(system), bond_buffer(system)),
            word_buffer(-(-system.sites // 64) if system.field else 0),
            make_forest(system),
            spacing,
            out,
        )


@kernel
def _advance(
    lanes: np.ndarray,
    replicas: np.ndarray,
    q: int,
    p: float,
    p_ghost: float,
    ghost: int,
    bonds: Strips,
    buffers: tuple[np.ndarray, np.ndarray],
    pinned: np.ndarray,
    forest: Forest,
    spacing: int,
    out: np.ndarray,
) -> float:
    equal, tied = buffers
    sites = replicas.shape[1]
    words = (sites + 63) // 64
    work = 0.0
    for replica in range(len(replicas)):
        spins = replicas[replica]
        for time in range(out.shape[1]):
            for _ in range(spacing):
                find_equal(spins, bonds, equal)
                tie(lanes, p, equal, tied)
                if len(pinned):
                    fill_bernoulli(lanes, p_ghost, pinned)
                    for word in range(words):
                        pinned[word] &= bytes_holding(spins, 64 * word, ghost)
                    pinned[words - 1] &= ~np.uint64(0) >> np.uint64(64 * words - sites)
                work += recolour(lanes, spins, q, bonds, tied, pinned[:words], ghost, forest)
            copy_spins(spins, out[replica, time])
    return work
