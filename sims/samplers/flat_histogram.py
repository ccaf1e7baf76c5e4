"""A random walk in the action, from its canonical values up to where the spins forget their past.

That crosses the barrier between two phases, melts what is glassy, and passes through forbidden
states where the allowed ones are not linked. The bias is learned as by Wang and Landau, and then
fixed. A record is kept with a probability that undoes it, so the samples are canonical whatever
the bias is.
"""

import math
from contextlib import suppress

import numpy as np

from critsweep.sims.declared.constraints import connected
from critsweep.sims.protocol import NotEquilibrated
from critsweep.sims.samplers.chains import Chains
from critsweep.sims.samplers.contest import Phases
from critsweep.sims.samplers.equilibration import MOST_WORK
from critsweep.sims.samplers.generated.sweeps import NODES
from critsweep.sims.samplers.generated.tracing import LANES
from critsweep.sims.samplers.replicas import HARD, Bias
from critsweep.sims.samplers.wang_landau import Flattener

_BEYOND_MELTING = (0.9, 0.5, 0.2)  # factors of β, for the top of the range
_GAINS = (1 / 4, 1 / 16, 1 / 64, 1 / 256)
_NODES = np.linspace(0, 1, NODES)
_STEPS = 200  # looks at the action in a round trip
_LEAST_TRIPS = 3.5  # of each lane, in the burn-in and the sampling
_MOST_SWEEPS = 1 << 22  # of a stage


class _Divided(Exception):
    pass


class Walk:
    def __init__(self, chains: Chains, phases: Phases | None) -> None:
        self.chains, self.penalty = chains, HARD
        if not connected(chains.hamiltonian):
            self.penalty = 2 * chains.beta * chains.scale + math.log(chains.sites) + 2
        self.limit = chains.work + MOST_WORK
        chains.sweep(64, chains.beta, self.penalty)
        chains.aim()
        for attempt, factor in enumerate(_BEYOND_MELTING):
            # Two phases of nearly one energy are far apart only in another sum of the terms.
            if phases and not attempt and phases.ends[1] - phases.ends[0] > 3 * phases.action_gap:
                self._lay_out(phases.weights, *phases.ends)
            else:
                self.weights = np.full(len(chains.forbids), chains.beta)
                self._lay_out(self.weights, *self._span(factor))
            # A bias beyond any free energy shows that the range leaves some lanes no way across.
            largest = 4 * (self.span + chains.sites * math.log(chains.hamiltonian.spin.q or 100))
            with suppress(_Divided):
                self._stage(1, largest=largest + 300 if factor > _BEYOND_MELTING[-1] else math.inf)
                break
        for left, gain in zip(range(len(_GAINS))[::-1], _GAINS, strict=True):
            if gain < 1 / 16:
                self.flattener.favour_canonical()
            self._stage(gain)
            # Refuse now what the round trips that remain would not pay for.
            if self.trip_work * (_LEAST_TRIPS + 0.75 * left) > self.limit - chains.work:
                raise self.refusal()
        # This last stage is the burn-in, and shows how many records will be kept.
        heights = self._stage(0, trips=1.5)
        self.ceiling = heights.max()
        self.kept_share = float(np.exp(heights - self.ceiling).mean())

    def _lay_out(self, weights: np.ndarray, low: float, high: float) -> None:
        self.weights, self.low, self.span = weights, low, high - low or 1.0
        self.flattener = Flattener(self.span)
        positions = self._coordinates() - low
        self.bias = Bias(weights, self.span / (NODES - 1), np.zeros(NODES), positions)
        self.ends, self.crossings = np.zeros((2, LANES))
        self.round_trip = float(_STEPS * max(2, self.chains.sites // 64))  # in sweeps

    def _coordinates(self) -> np.ndarray:
        terms, forbids = self.chains.terms(), self.chains.forbids
        self.allowed = ~terms[forbids].any(0)
        return np.where(forbids, self.penalty, self.weights) @ terms

    def _span(self, beyond: float) -> tuple[float, float]:
        """Both ends are values that the action can take."""
        start, cold = self.chains.states, self._coordinates()
        self._heat(beyond * self._melting())
        hot = self._coordinates()
        self.chains.place(start)
        low, high = np.sort(cold)[LANES // 5], hot.max()
        return (low, high) if high - low >= 3 else (min(*cold, *hot), max(*cold, *hot))

    def _heat(self, factor: float) -> None:
        penalty = self.penalty * (factor if self.penalty < HARD else 1)
        self.chains.sweep(32 + self.chains.size**2 // 8, factor * self.chains.beta, penalty)

    def _melting(self) -> float:
        """The factor of β at which a lane soon resembles its own past no more than another's."""
        chains, factor = self.chains, 1.0
        while True:
            self._heat(factor)
            chains.shuffler.shuffle()
            past = chains.watcher.features().reshape(-1, LANES).copy()
            self._heat(factor)
            now = chains.watcher.features().reshape(-1, LANES)
            own, other = (np.square(now - np.roll(past, n, 1), dtype=float).mean() for n in (0, 1))
            if own > 0.9 * other or factor * chains.beta * chains.scale < 0.01:
                return factor
            factor *= 0.9 if factor * chains.beta * chains.scale < 20 else 0.5

    def step(self, sweeps: int) -> np.ndarray:
        """Returns each lane's ln weight: the bias where it now is, if its state is allowed."""
        chains, bias = self.chains, self.bias
        most = max(32, int(self.round_trip / 16))  # so that few crossings go unseen
        for start in range(0, sweeps, most):
            chains.biased_sweep(min(most, sweeps - start), chains.beta, self.penalty, bias)
            bias.positions = self._coordinates() - self.low
            self.places = np.clip(bias.positions / self.span, 0, 1)
            near = 0.5 / self.flattener.top
            reached = np.where(
                self.places < near, -1, np.where(self.places > 1 - near, 1, self.ends)
            )
            self.crossings += reached * self.ends < 0
            self.ends = reached
        heights = np.interp(self.places, _NODES, bias.heights)
        return np.where(self.allowed, heights, -np.inf)

    def _stage(self, gain: float, trips: float = 0.75, largest: float = math.inf) -> np.ndarray:
        """Walk until the lanes have made so many round trips each, raising the bias under them."""
        chains, sweeps, before = self.chains, 0, self.chains.work
        heights: list[np.ndarray] = []
        self.crossings[:] = 0
        stride = max(4, round(self.round_trip / _STEPS))
        while self.crossings.mean() < 2 * trips or len(heights) < _STEPS / 2:
            heights.append(self.step(stride))
            sweeps += stride
            if gain:
                self.bias.heights = self.flattener.raised(self.places, gain)
            if np.ptp(self.bias.heights) > largest:
                raise _Divided
            # The later stages are slower, so an early one must leave them most of the time.
            if chains.work > self.limit - MOST_WORK * 0.9 * gain**0.25 or sweeps > _MOST_SWEEPS:
                raise self.refusal()
        self.round_trip = 2 * sweeps / self.crossings.mean()
        self.trip_work = 2 * (chains.work - before) / self.crossings.mean()
        if gain == 0 and np.isinf(heights).all():
            raise self.refusal()
        return np.array(heights)

    def refusal(self) -> NotEquilibrated:
        chains = self.chains
        return NotEquilibrated(
            f"chains from different starts still disagreed after {chains.sweeps} sweeps, even with "
            "a flat histogram. Use a smaller size, one that fits the period of the order, or a "
            "range that ends nearer the disorder"
        )
