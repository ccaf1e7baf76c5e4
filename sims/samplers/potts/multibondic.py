"""Janke and Kappler, Phys. Rev. Lett. 74, 212 (1995): Swendsen–Wang with any weight W(b).

The canonical weight of b ties is v^b, with v = exp(coupling / T) − 1. Raising W(b) between the
two phases removes the barrier that traps a plain chain at a first-order transition.

The chain keeps a clock that each update advances by v^b / W(b), scaled to at most 1. Read at
equal intervals of that clock, it is canonical, so its samples need no weights.
"""

from typing import NamedTuple

import numpy as np

from critsweep.sims.samplers.kernels.jit import kernel
from critsweep.sims.samplers.kernels.random_bits import next_uniform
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
from critsweep.sims.samplers.potts.spin_system import SpinSystem, Strips, strips


class Weights(NamedTuple):
    log_weight: np.ndarray  # ln W(b)
    tick: np.ndarray  # the clock's advance at b
    log_odds: np.ndarray  # of the ties proposed among n equal pairs; only efficiency depends on it
    low: int  # a round trip goes from b ≤ low to b ≥ high and back
    high: int


class Multibondic(Chain):
    """Its unit of time is the clock's, not the update."""

    name = "multibondic"
    relabels = True

    def __init__(
        self, system: SpinSystem, starts: np.ndarray, rng: np.random.Generator, ensemble: Weights
    ) -> None:
        super().__init__(system, starts, rng)
        self.ensemble = ensemble
        self.tied = np.stack([bond_buffer(system)] * self.replicas)
        # Each replica's number of ties (−1 before the first update), last end reached, and clock.
        self.state = np.tile([-1.0, 0.0, 0.0], (self.replicas, 1))
        self.crossings = np.zeros(self.replicas, np.int64)
        # At each b: the updates made, and their total of equal pairs left untied.
        self.tally = np.zeros((2, system.bonds + 1))

    @property
    def round_trips(self) -> float:
        return float(self.crossings.sum() / 2)

    def advance(self, spacing: int, out: np.ndarray) -> float:
        system = self.system
        return _advance(
            self.lanes,
            (self.spins, self.tied, self.state, self.crossings),
            system.q,
            self.ensemble,
            strips(system.graph),
            (bond_buffer(system), bond_buffer(system)),
            make_forest(system),
            self.tally,
            spacing,
            out,
        )


@kernel
def _advance(
    lanes: np.ndarray,
    replicas: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    q: int,
    ensemble: Weights,
    bonds: Strips,
    buffers: tuple[np.ndarray, np.ndarray],
    forest: Forest,
    tally: np.ndarray,
    spacing: int,
    out: np.ndarray,
) -> float:
    all_spins, all_tied, state, crossings = replicas
    log_weight, tick, log_odds, low, high = ensemble
    equal, proposal = buffers
    unpinned, ghost = equal[:0], np.int64(0)
    work = 0.0
    for replica in range(len(all_spins)):
        spins, tied = all_spins[replica], all_tied[replica]
        b, end, clock = int(state[replica, 0]), state[replica, 1], state[replica, 2]
        pairs = find_equal(spins, bonds, equal)
        for time in range(out.shape[1]):
            while clock < spacing:
                # Metropolis–Hastings on all ties at once. The old ones still fit the spins.
                odds = log_odds[pairs]
                new = tie(lanes, 1 / (1 + np.exp(-odds)), equal, proposal)
                gain = log_weight[new] - log_weight[b] - odds * (new - b)
                if b < 0 or next_uniform(lanes) < np.exp(gain):
                    b = new
                    for strip in range(len(tied)):
                        tied[strip] = proposal[strip]
                work += recolour(lanes, spins, q, bonds, tied, unpinned, ghost, forest)
                pairs = find_equal(spins, bonds, equal)
                tally[0, b] += 1
                tally[1, b] += pairs - b
                clock += tick[b]
                reached = -1.0 if b <= low else 1.0 if b >= high else end
                crossings[replica] += reached * end < 0
                end = reached
            clock -= spacing
            copy_spins(spins, out[replica, time])
        state[replica, 0], state[replica, 1], state[replica, 2] = b, end, clock
    return work
