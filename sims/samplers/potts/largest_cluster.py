"""Swendsen–Wang for two states, with both of its halves made to undo the last update's choices.

Each equal pair changes between tied and untied as often as Metropolis's rule allows. Then the
largest cluster flips, and each other with a small chance. Given the ties, all colourings are
equally likely, so any rule that looks at the ties alone keeps the weights. Near a transition, this
more than halves τ.
"""

import numpy as np

from critsweep.sims.samplers.kernels.forest import commonest_root
from critsweep.sims.samplers.kernels.jit import kernel
from critsweep.sims.samplers.kernels.random_bits import fill_bernoulli, fill_words, next_uniform
from critsweep.sims.samplers.kernels.simd import WIDTH
from critsweep.sims.samplers.potts.chain import Chain
from critsweep.sims.samplers.potts.clusters import (
    Forest,
    bond_buffer,
    copy_spins,
    find_equal,
    grow,
    make_forest,
    paint,
    tie,
)
from critsweep.sims.samplers.potts.spin_system import SpinSystem, Strips, strips

_VOTERS = 24  # random sites, whose commonest cluster is taken for the largest
_CHANCE = 24  # in 256, that another cluster flips


class LargestCluster(Chain):
    name = "largest-cluster"

    @staticmethod
    def fits(system: SpinSystem) -> bool:
        """At a bond probability of ½, the ties would follow from the last ones without chance."""
        return system.q == 2 and not system.field and abs(system.bond_probability - 0.5) > 0.005

    def __init__(self, system: SpinSystem, starts: np.ndarray, rng: np.random.Generator) -> None:
        super().__init__(system, starts, rng)
        self.tied = np.stack([bond_buffer(system)] * self.replicas)
        self.buffers, self.forest = (bond_buffer(system), bond_buffer(system)), make_forest(system)
        for spins, tied in zip(self.spins, self.tied, strict=True):
            find_equal(spins, strips(system.graph), self.buffers[0])
            tie(self.lanes, system.bond_probability, self.buffers[0], tied)

    def advance(self, spacing: int, out: np.ndarray) -> float:
        p, bonds = self.system.bond_probability, strips(self.system.graph)
        scratch = self.buffers, self.forest, self.forest.noise.view(np.uint8)
        return _advance(self.lanes, self.spins, self.tied, p, bonds, *scratch, spacing, out)


@kernel
def _advance(
    lanes: np.ndarray,
    replicas: np.ndarray,
    all_tied: np.ndarray,
    p: float,
    bonds: Strips,
    buffers: tuple[np.ndarray, np.ndarray],
    forest: Forest,
    noise_bytes: np.ndarray,
    spacing: int,
    out: np.ndarray,
) -> float:
    (equal, coins), (run, parent, flips, noise, _) = buffers, forest
    sites, work, votes = replicas.shape[1], 0.0, np.empty(_VOTERS, np.uint32)
    flipped = np.empty(sites, np.uint8)
    for replica in range(len(replicas)):
        spins, tied = replicas[replica], all_tied[replica]
        for time in range(out.shape[1]):
            for _ in range(spacing):
                find_equal(spins, bonds, equal)
                fill_bernoulli(lanes, 2 - 1 / p if p > 0.5 else p / (1 - p), coins)
                for strip in range(len(tied)):
                    was, coin = tied[strip], coins[strip]
                    tied[strip] = equal[strip] & (~was | coin if p > 0.5 else ~was & coin)
                nodes, seconds = grow(sites, bonds, tied, equal[:0], forest)
                work += seconds
                fill_words(lanes, noise[: nodes // 8 + WIDTH])
                for node in range(nodes):
                    flips[node] = noise_bytes[node] < _CHANCE
                for voter in range(_VOTERS):
                    votes[voter] = run[int(next_uniform(lanes) * sites)]
                flips[commonest_root(parent, votes)] = 1
                paint(flipped, nodes, forest)
                for site in range(sites):
                    spins[site] ^= flipped[site]
            copy_spins(spins, out[replica, time])
    return work
