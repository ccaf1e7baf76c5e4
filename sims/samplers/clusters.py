"""Clusters of an Ising model embedded by a mirror (Wolff 1989), all flipped as by Swendsen–Wang.

The pair terms do not change when both spins are mirrored. A bond is tied with probability
1 − exp(−cost), where the cost is that of mirroring one end alone. Terms on one site tie it to a
ghost, which never flips. This holds for either sign of coupling. Any rule for flipping that looks
at the ties alone keeps the weights, and flipping most clusters against the largest shortens τ.
"""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from critsweep.sims.declared.hamiltonian import Hamiltonian, Members
from critsweep.sims.declared.involutions import cluster_mirrors
from critsweep.sims.samplers.generated import functions as f
from critsweep.sims.samplers.generated.compiling import Kernel
from critsweep.sims.samplers.generated.program import Program
from critsweep.sims.samplers.generated.tracing import LANES, Array, Value, loop
from critsweep.sims.samplers.kernels.forest import commonest_root, merge
from critsweep.sims.samplers.kernels.jit import kernel
from critsweep.sims.samplers.kernels.simd import trailing_zeros
from critsweep.sims.samplers.replicas import CALL_SECONDS, Replicas

_BITS = 3  # a cluster flips against the largest unless this many random bits are all 0
_VOTERS = 16  # random sites, whose commonest cluster is taken for the largest
_SITE, _BOND = 2e-9, 2.5e-9  # nominal seconds in one lane


class Clusters:
    def __init__(self, replicas: Replicas) -> None:
        self.replicas, hamiltonian = replicas, replicas.hamiltonian
        self.symmetries, self.mirrors = cluster_mirrors(hamiltonian)
        groups = _groups(hamiltonian, replicas.program)
        self.tie = _tie(replicas.program, tuple((m, len(places)) for m, places in groups.items()))
        places = (place for each in groups.values() for place in each)
        rows = [hamiltonian.lattice.numbers(replicas.size, place) for place in places]
        self.table = replicas.layout.offsets(np.concatenate([row.ravel() for row in rows]))
        # In the forest, the ghost is site 0.
        spins = [row[:, row[0] < replicas.sites] for row in rows]
        ends = [np.pad(row + 1, ((0, 0), (0, 2 - row.shape[1]))) for row in spins]
        self.ends, self.cells = (LANES * np.concatenate(ends)).astype(np.uint32), len(rows[0])
        self.ties = np.empty(len(self.ends), np.int32)
        self.parent = np.empty(LANES * (replicas.sites + 1), np.uint32)
        self.queue: list[np.ndarray] = []

    def update(self, beta: float, penalty: float) -> None:
        replicas, mirror = self.replicas, self._mirror()
        arrays = replicas.spins, self.table, replicas.values, replicas.layout.turning(mirror)
        beta = float(min(beta, replicas.coldest))
        self.tie(*arrays, replicas.random, self.ties, self.cells, beta, float(penalty))
        rng, count = replicas.rng, replicas.sites + 1
        flips = np.bitwise_or.reduce(
            rng.integers(1 << LANES, size=(_BITS, count), dtype=np.uint16), dtype=np.int32
        )
        voters = LANES * rng.integers(1, count, _VOTERS, np.uint32)
        _follow_roots(
            self.ends, self.ties, self.parent, flips, voters, int(rng.integers(1 << LANES))
        )
        replicas.flip(mirror, flips[1:])
        replicas.work += 2 * CALL_SECONDS + replicas.pass_work
        replicas.work += LANES * (_SITE * replicas.sites + _BOND * len(self.ends))

    def _mirror(self) -> np.ndarray:
        """One of the mirrors, in a frame that a random symmetry has turned."""
        rng = self.replicas.rng
        if not self.queue:
            for frame in self.symmetries.random_turns(rng, 32):
                mirror = self.mirrors[rng.integers(len(self.mirrors))]
                discrete = mirror.ndim == 1
                self.queue.append(
                    frame[mirror[frame.argsort()]] if discrete else frame @ mirror @ frame.T
                )
        return self.queue.pop()


def _groups(hamiltonian: Hamiltonian, program: Program) -> dict[Members, list]:
    if hamiltonian.disordered:  # each term has couplings, and so bonds, of its own
        return {((term, tuple(range(term.sites))),): list(term.places) for term in program.terms}
    groups = defaultdict(list)
    for place, members in hamiltonian.interactions.items():
        groups[members].append(place)
    return groups


@lru_cache(32)
def _tie(program: Program, groups: tuple[tuple[Members, int], ...]) -> Kernel:
    def tie(
        spins: Array,
        table: Array,
        values: Array,
        mirror: Array,
        random: Array,
        ties: Array,
        cells: Value,
        beta: Value,
        penalty: Value,
    ) -> None:
        for members, places in groups:
            sites, count = len(members[0][1]), cells * places
            with loop(count) as bond:
                old = [program.layout.load(spins, table[bond * sites + n]) for n in range(sites)]
                new, costs = [program.layout.turned(old[0], mirror), *old[1:]], []
                for term, order in members:
                    before, after = (
                        program.coefficients.trace(
                            term.expression, [held[n] for n in order], values
                        )
                        for held in (old, new)
                    )
                    costs.append((penalty if term.forbids else beta) * (after - before))
                ties[bond] = (f.exponential(random) < sum(costs[1:], costs[0])).as_mask()
            table, ties = table + count * sites, ties + count

    return Kernel(tie)


@kernel
def _follow_roots(
    ends: np.ndarray,
    ties: np.ndarray,
    parent: np.ndarray,
    flips: np.ndarray,
    voters: np.ndarray,
    coins: int,
) -> None:
    """Give each site, in each lane, the bit of `flips` that its cluster's first site has.

    Those bits are relative to the largest cluster, whose own is in `coins`.
    """
    for node in range(len(parent)):
        parent[node] = node
    for bond in range(len(ties)):
        lanes = np.uint64(ties[bond])
        while lanes:
            bit = np.uint32(trailing_zeros(lanes))
            lanes &= lanes - np.uint64(1)
            merge(parent, np.uint32(ends[bond, 0] + bit), np.uint32(ends[bond, 1] + bit))
    for lane in range(LANES):
        largest = commonest_root(parent, voters + np.uint32(lane)) // LANES
        flips[largest] &= ~(1 << lane)
        if largest == 0:
            coins &= ~(1 << lane)
    for site in range(len(flips)):
        flips[site] ^= coins
    flips[0] = 0
    for site in range(len(flips)):
        mask = 0
        for lane in range(LANES):
            mask |= flips[np.uint32(parent[np.uint64(LANES * site + lane)] // LANES)] & (1 << lane)
        flips[site] = mask
