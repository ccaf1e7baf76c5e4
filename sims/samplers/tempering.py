"""Copies of LANES realisations at a ladder of temperatures, which exchange configurations
(Hukushima and Nemoto 1996). Each replica of the realisations has a ladder of its own."""

from functools import lru_cache

import numpy as np

from critsweep.sims.declared.disorder import realisations
from critsweep.sims.declared.hamiltonian import Hamiltonian
from critsweep.sims.packing import pack
from critsweep.sims.samplers.clusters import Clusters
from critsweep.sims.samplers.generated.compiling import Kernel
from critsweep.sims.samplers.generated.layout import aligned_rows
from critsweep.sims.samplers.generated.program import Program
from critsweep.sims.samplers.generated.sweeps import NODES
from critsweep.sims.samplers.generated.tracing import LANES, Array, Value, loop, when, where
from critsweep.sims.samplers.replicas import CALL_SECONDS, HARD, Replicas

SWEEPS = 8  # in a round
_STORE_SECONDS = 1e-9  # nominal, for a plane of a site of a lane
_IN_CACHE = 0.45  # of a sweep's nominal cost, as lattices are small and couplings cheap to read


class Ladder:
    """`betas` fall. `head` is pointed at one copy after another, for the moves that it knows."""

    def __init__(self, head: Replicas, betas: np.ndarray, replicas: int, top: int = 0) -> None:
        """From the rung `top` upwards, spins soon forget. If that is all, nothing is exchanged."""
        self.head, self.top, self.exchanges = head, top, top > 0
        self.clusters: Clusters | None = None
        self.shape = replicas, len(betas)
        frozen = len(realisations(head.hamiltonian, head.size, 0, head.rng))
        self.spins = aligned_rows(np.float32, *self.shape, head.sites + frozen, head.layout.planes)
        self.terms = np.zeros((*self.shape, len(head.forbids), LANES))
        self._bias = np.zeros(NODES + 2 + LANES, np.float32)
        self._sweep = _sweep_kernel(head.program)
        self.set_betas(betas)

    def set_betas(self, betas: np.ndarray) -> None:
        self.betas = np.minimum(betas, self.head.coldest)
        each = np.tile(self.betas, self.shape[0])
        self._weights = np.outer(each, np.ones(2 * len(self.head.forbids))).astype(np.float32)
        self._widths = np.array(list(map(self.head.step_width, each)), np.float32)

    @property
    def hamiltonian(self) -> Hamiltonian:
        return self.head.hamiltonian

    @property
    def round_work(self) -> float:
        each = _IN_CACHE * (SWEEPS * self.head.sweep_work + 2 * self.head.pass_work)
        return 4 * CALL_SECONDS + self.shape[0] * self.shape[1] * each

    def quench(self, rng: np.random.Generator) -> None:
        """New realisations, with random spins."""
        head = self.head
        self.spins[..., head.sites :, 0, :] = realisations(self.hamiltonian, head.size, LANES, rng)
        for copy in np.ndindex(self.shape):
            self.copy(*copy).randomise()
        head.work += 5 * _STORE_SECONDS * self.spins.size
        self.rounds, self.arrivals = 0, np.zeros(LANES)
        self._from_the_top = np.zeros((*self.shape, LANES), bool)

    def copy(self, replica: int, rung: int) -> Replicas:
        self.head.spins = self.spins[replica, rung]
        return self.head

    def advance(self, rounds: int) -> None:
        head, cells = self.head, self.head.size**self.hamiltonian.lattice.dimension
        arrays = self.spins, *head.tables, head.values, head.columns, head.random, self._weights
        more = self._widths, self._bias, self.terms
        for _ in range(rounds):
            for replica, rung in np.ndindex(self.shape) if self.clusters else ():
                self.copy(replica, rung)
                assert self.clusters
                self.clusters.update(self.betas[rung], HARD)
            seed, stride = int(head.rng.integers(2**31)), self.spins[0, 0].size
            self._sweep(*arrays, *more, len(self._widths), stride, cells, seed, HARD)
            if self.exchanges:
                self._exchange()
        self.rounds += rounds
        head.work += rounds * self.round_work

    def _exchange(self) -> None:
        """Between every other pair of rungs. `arrivals` counts, for each realisation, those
        configurations that reach the coldest rung from the top."""
        head, first = self.head, int(self.head.rng.integers(2)) if len(self.betas) > 2 else 0
        cold, hot = slice(first, -1, 2), slice(first + 1, None, 2)
        energy = self.energy
        gain = (self.betas[cold] - self.betas[hot])[:, None] * (energy[:, cold] - energy[:, hot])
        swap = head.rng.standard_exponential(gain.shape) > -gain
        masks = np.zeros((*self.shape, LANES), np.int32)
        masks[:, cold] = swap
        rows, stride = head.sites * head.layout.planes, self.spins[0, 0].size
        _swap(self.spins, masks, len(self._widths) - 1, stride, rows)
        for each, chosen in ((self._from_the_top, swap), (self.terms, swap[:, :, None])):
            one, other = each[:, cold], each[:, hot]
            one[:], other[:] = np.where(chosen, other, one), np.where(chosen, one, other)
        self.arrivals += self._from_the_top[:, 0].sum(axis=0) / self.shape[0]
        self._from_the_top[:, 0], self._from_the_top[:, self.top :] = False, True

    @property
    def energy(self) -> np.ndarray:
        """[replica, rung, realisation]"""
        return ~self.head.forbids @ self.terms

    def packed(self, replica: int, rung: int) -> np.ndarray:
        """A row for each realisation. An empty site has a state of its own, or a spin of 0."""
        head, q = self.copy(replica, rung), self.hamiltonian.spin.q
        states = head.states
        head.work += CALL_SECONDS + 2 * _STORE_SECONDS * states.size
        if not self.hamiltonian.vacancies:
            return pack(states, q)
        layers = head.spins[head.sites : 2 * head.sites, 0]
        occupied = layers.reshape(self.hamiltonian.lattice.cell_sites, -1, LANES).T
        states[occupied.reshape(LANES, -1) == 0] = q
        return pack(states, q and q + 1)


@lru_cache(32)
def _sweep_kernel(program: Program) -> Kernel:
    def sweep(
        spins: Array,
        table: Array,
        places: Array,
        values: Array,
        states: Array,
        random: Array,
        weights: Array,
        widths: Array,
        bias: Array,
        terms: Array,
        copies: Value,
        stride: Value,
        cells: Value,
        seed: Value,
        penalty: Value,
    ) -> None:
        count = len(program.terms)
        with loop(copies) as n:
            own, beta = spins + n * stride, weights + n * (2 * count)
            rest = bias, n * 0 + SWEEPS, seed + n * 40503, penalty, widths[n]
            program.sweep.body(own, table, values, states, random, beta, *rest)
            program.measure.body(own, places, values, terms + n * (count * LANES), cells)

    return Kernel(sweep)


@Kernel
def _swap(spins: Array, masks: Array, copies: Value, stride: Value, rows: Value) -> None:
    """Each copy with the next, in the lanes that its mask has."""
    with loop(copies) as n:
        chosen, one, other = masks.row(n * LANES) > 0, spins + n * stride, spins + (n + 1) * stride
        with when(chosen.as_mask() > 0), loop(rows) as row:
            x, y = one.row(row * LANES), other.row(row * LANES)
            one[row * LANES], other[row * LANES] = where(chosen, y, x), where(chosen, x, y)
