"""Wolff, Phys. Rev. Lett. 62, 361 (1989). An update grows and changes one cluster.

In a field the change is accepted with Metropolis's probability.
"""

import numpy as np

from critsweep.sims.samplers.kernels.jit import kernel
from critsweep.sims.samplers.kernels.random_bits import fill_bernoulli, next_uniform, word_buffer
from critsweep.sims.samplers.potts.chain import Chain
from critsweep.sims.samplers.potts.clusters import copy_spins
from critsweep.sims.samplers.potts.spin_system import SpinSystem, neighbours

_CLUSTER_SECONDS, _BOND_SECONDS = 25e-9, 1.6e-9


class Wolff(Chain):
    name = "wolff"

    @staticmethod
    def fits(system: SpinSystem) -> bool:
        return 0 < system.graph.coordination <= 8  # the bits of a byte

    def advance(self, spacing: int, out: np.ndarray) -> float:
        system = self.system
        coins = word_buffer(128)
        return _advance(
            self.lanes,
            self.spins,
            system.q,
            system.bond_probability,
            system.field / system.temperature,
            neighbours(system.graph),
            (coins, coins.view(np.uint8)),
            np.empty(system.sites + 1, np.uint32),
            spacing,
            out,
        )


@kernel
def _advance(
    lanes: np.ndarray,
    replicas: np.ndarray,
    q: int,
    p: float,
    field: float,
    neighbours: np.ndarray,
    coins: tuple[np.ndarray, np.ndarray],
    queue: np.ndarray,
    spacing: int,
    out: np.ndarray,
) -> float:
    coin_words, coin_bytes = coins  # a byte of coins serves one site's bonds
    sites, coordination = neighbours.shape
    unused = grown = 0
    for replica in range(len(replicas)):
        spins = replicas[replica]
        for time in range(out.shape[1]):
            for _ in range(spacing):
                queue[0] = int(next_uniform(lanes) * sites)
                old = spins[queue[0]]
                new = np.uint8((old + 1 + int(next_uniform(lanes) * (q - 1))) % q)
                spins[queue[0]] = new
                head, tail = 0, 1
                while head < tail:
                    if unused == 0:
                        fill_bernoulli(lanes, p, coin_words)
                        unused = len(coin_bytes)
                    unused -= 1
                    tosses = coin_bytes[np.uint64(unused)]
                    site = queue[np.uint64(head)]
                    head += 1
                    for bond in range(coordination):
                        # No branch: whether a neighbour joins cannot be predicted.
                        other = neighbours[site, bond]
                        joins = np.int64(spins[other] == old) & (tosses >> bond)
                        spins[other] ^= (old ^ new) & -joins
                        queue[np.uint64(tail)] = other
                        tail += joins
                grown += tail
                if field and next_uniform(lanes) >= np.exp(tail * (field if new else -field)):
                    for member in range(tail):
                        spins[queue[member]] = old
            copy_spins(spins, out[replica, time])
    clusters = out.shape[0] * out.shape[1] * spacing
    return _CLUSTER_SECONDS * clusters + _BOND_SECONDS * coordination * grown
