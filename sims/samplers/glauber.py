"""Glauber, J. Math. Phys. 4, 294 (1963). An update visits every site in turn.

A site proposes one of the other q − 1 states and takes it with probability 1 / (1 + exp(ΔE / T)).
"""

import numpy as np

from critsweep.sims.samplers.chain import Chain
from critsweep.sims.samplers.kernels.clusters import copy_spins
from critsweep.sims.samplers.kernels.jit import kernel
from critsweep.sims.samplers.kernels.random_bits import fill_words, word_buffer
from critsweep.sims.samplers.spin_system import SpinSystem, neighbours

_BOND_SECONDS = 2.3e-9


def acceptance(system: SpinSystem, gained: np.ndarray, field: float = 0.0) -> np.ndarray:
    """For a move that gains this many equal neighbours, and lowers the energy by `field` too."""
    return np.exp(-np.logaddexp(0, -(system.coupling * gained + field) / system.temperature))


class Glauber(Chain):
    """Any number of states, without a field."""

    name = "glauber"

    def advance(self, spacing: int, out: np.ndarray) -> float:
        system = self.system
        coordination = 2 * system.dimension
        _advance(
            self.lanes,
            self.spins,
            system.q,
            acceptance(system, np.arange(-coordination, coordination + 1)),
            neighbours(system.size, system.dimension),
            word_buffer(2 * system.sites),
            spacing,
            out,
        )
        return _BOND_SECONDS * coordination * out.size * spacing


@kernel
def _advance(
    lanes: np.ndarray,
    replicas: np.ndarray,
    q: int,
    acceptance: np.ndarray,
    neighbours: np.ndarray,
    noise: np.ndarray,
    spacing: int,
    out: np.ndarray,
) -> None:
    sites, coordination = neighbours.shape
    for replica in range(len(replicas)):
        spins = replicas[replica]
        for time in range(out.shape[1]):
            for _ in range(spacing):
                fill_words(lanes, noise)
                for site in range(sites):
                    old = np.int64(spins[site])
                    new = (np.int64(noise[2 * site] >> np.uint64(16)) * (q - 1)) >> 48
                    new += new >= old
                    row = coordination
                    for bond in range(coordination):
                        other = spins[neighbours[site, bond]]
                        row += np.int64(other == new) - np.int64(other == old)
                    uniform = np.int64(noise[2 * site + 1] >> np.uint64(11)) * 2.0**-53
                    spins[site] = old + (new - old) * (uniform < acceptance[np.uint64(row)])
            copy_spins(spins, out[replica, time])
