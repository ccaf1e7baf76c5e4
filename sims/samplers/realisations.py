"""Equilibrium samples of a disordered Hamiltonian, LANES realisations at a time.

Clusters serve where nothing is frustrated. Otherwise the temperatures are joined, by a ladder, to
one where single spins soon forget their past.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from critsweep.sims.declared.hamiltonian import Hamiltonian
from critsweep.sims.declared.involutions import cluster_mirrors
from critsweep.sims.declared.scale import HOTTEST
from critsweep.sims.protocol import NotEquilibrated, Samples
from critsweep.sims.samplers.autocorrelation import integrated_time
from critsweep.sims.samplers.clusters import Clusters
from critsweep.sims.samplers.generated.tracing import LANES
from critsweep.sims.samplers.replicas import Replicas
from critsweep.sims.samplers.tempering import SWEEPS, Ladder

SPACINGS = 16  # between records, in a burn-in
_COOLING, _ROUNDS = 1.1, 8  # of the anneal that places the rungs: its steps in β, and each's length
_FORGOTTEN = 0.9  # of the distance between two replicas, that one moves in a step of the anneal
_RUNG = 1.0  # Δβ × the energy's scatter, at which half of all exchanges succeed
_MOST_RUNGS = 64
_TRIPS, _SLOWEST_TRIPS = 2, 0.25  # of each configuration: in the median realisation, and the worst
_LENGTH, _LONGEST_TAU = 32, 1.5  # in records
_MOST_WORK = 240.0  # nominal seconds for one burn-in


class Realisations:
    def __init__(
        self,
        hamiltonian: Hamiltonian,
        temperatures: Sequence[float],
        size: int,
        rng: np.random.Generator,
        replicas: int = 1,
        patience: int = 1,
    ) -> None:
        """`patience` multiplies the burn-in."""
        self.head = head = Replicas(hamiltonian, size, rng)
        wanted, self.patience, self.stride = 1 / np.array(temperatures), patience, 0
        clusters = bool(cluster_mirrors(hamiltonian)[1])
        betas = np.unique(wanted)[::-1]
        betas, top = (betas, 0) if clusters else _rungs(head, betas)
        self.ladder = Ladder(head, betas, replicas, top)
        self.ladder.clusters = Clusters(head) if clusters else None
        self.rungs = [int(abs(self.ladder.betas - beta).argmin()) for beta in wanted]

    def quench(self, rng: np.random.Generator) -> None:
        """Draw new realisations from `rng`, and bring them to equilibrium."""
        ladder, began = self.ladder, self.head.work
        ladder.quench(rng)
        if ladder.exchanges:
            self._temper()
        else:
            self._relax()
        if ladder.terms[:, :, self.head.forbids].any():
            raise NotEquilibrated("some realisations were left with forbidden states")
        self.burn_in, self.burn_work = ladder.rounds, self.head.work - began

    def _burn(self, rounds: int) -> None:
        if (self.ladder.rounds + rounds) * self.ladder.round_work > _MOST_WORK:
            raise NotEquilibrated("the realisations could not be shown to reach equilibrium")
        self.ladder.advance(rounds)

    def _temper(self) -> None:
        ladder = self.ladder
        trips = self.patience * (ladder.top + 1)
        while np.median(ladder.arrivals) < _TRIPS * trips:
            self._burn(4 + ladder.rounds // 16)
        usual = ladder.rounds
        # A realisation with a deep valley holds the others back, but not for ever.
        while ladder.arrivals.min() < _SLOWEST_TRIPS * trips and ladder.rounds < 4 * usual:
            self._burn(4 + ladder.rounds // 16)
        self.stride = math.ceil(ladder.rounds / SPACINGS)

    def _relax(self) -> None:
        """The first realisations show how long the others need."""
        self._burn(SPACINGS * self.stride)
        stride = 1
        while not self.stride:
            series = np.stack([self._energies(stride) for _ in range(_LENGTH)], axis=-1)
            series = series[..., _LENGTH // 8 :]
            series -= series.mean(axis=-1, keepdims=True)
            if integrated_time(series) <= _LONGEST_TAU:
                self.stride = stride * self.patience
            stride *= 2

    def _energies(self, stride: int) -> np.ndarray:
        self._burn(stride)
        return np.concatenate(self.ladder.energy.round(2), axis=1)

    def records(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Packed configurations and energies, as [temperature, replica, realisation, time]."""
        ladder, rows, energies = self.ladder, [], []
        for _ in range(count):
            ladder.advance(self.stride)
            replicas = range(ladder.shape[0])
            rows.append([[ladder.packed(n, rung) for n in replicas] for rung in self.rungs])
            energies.append(ladder.energy[:, self.rungs].swapaxes(0, 1) / self.head.sites)
        return np.stack(rows, axis=3), np.stack(energies, axis=3)

    @property
    def notes(self) -> dict[str, float | str]:
        name = "tempering" if self.ladder.exchanges else "metropolis"
        sweeps = {"burn_in": SWEEPS * self.burn_in, "spacing": SWEEPS * self.stride}
        return {"sampler": "clusters" if self.ladder.clusters else name, **sweeps}


def _rungs(head: Replicas, wanted: np.ndarray) -> tuple[np.ndarray, int]:
    """Falling values of β that include those wanted, and the first at which spins soon forget."""
    hottest = min(wanted[-1], 1 / (HOTTEST * head.scale))
    steps = max(2, math.ceil(math.log(wanted[0] / hottest, _COOLING)))
    betas, scatter, fluid = np.geomspace(hottest, wanted[0], steps), [], hottest
    pair = Ladder(head, betas[:1], 2)
    pair.quench(head.rng)
    for n, beta in enumerate(betas):
        pair.set_betas(betas[n : n + 1])
        pair.advance(_ROUNDS // 2)
        before, gaps = pair.spins.copy(), []
        for _ in range(_ROUNDS):
            pair.advance(1)
            gaps.append(np.diff(pair.energy, axis=0))
        scatter.append(np.sqrt(np.mean(np.square(gaps)) / 2))
        moved, apart = (np.square(pair.spins - each).mean() for each in (before, before[::-1]))
        if moved >= _FORGOTTEN * apart and fluid == betas[max(0, n - 1)]:
            fluid = beta
    if fluid == betas[-1]:
        return wanted, 0
    # Where the anneal has frozen, rungs still keep within a factor of each other.
    density = np.maximum(np.array(scatter) / _RUNG, 2 / betas)
    distance = np.cumsum([0, *np.diff(betas) * (density[1:] + density[:-1]) / 2])
    marks = np.unique([*wanted, min(fluid, wanted[-1])])
    places, rungs = np.interp(marks, betas, distance), list(marks)
    for start, end in itertools.pairwise(places):
        between = np.linspace(start, end, max(1, round(end - start + 0.2)) + 1)[1:-1]
        rungs += np.interp(between, distance, betas).tolist()
    if len(rungs) > _MOST_RUNGS + len(wanted):
        raise NotEquilibrated(f"tempering would need over {_MOST_RUNGS} temperatures")
    return np.sort(rungs)[::-1], int(np.sum(np.array(rungs) > fluid))


def disordered_samples(
    hamiltonian: Hamiltonian, temperature: float, size: int, count: int, rng: np.random.Generator
) -> Samples:
    """Up to LANES realisations, one after another."""
    chains, length = Realisations(hamiltonian, [temperature], size, rng), -(-count // LANES)
    chains.quench(rng)
    packed, energy = (each.reshape(LANES * length, -1)[:count] for each in chains.records(length))
    notes = chains.notes | {"chains": -(-count // length), "work": chains.head.work}
    return Samples(packed, None, energy[:, 0], notes)
