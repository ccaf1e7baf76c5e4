"""Sampling the stiffness of an order's angle: first for a critical phase, and then at its ends."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace

import numpy as np

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.scaling.flow import End, flow
from critsweep.analysis.scaling.spin_waves import Stiffness
from critsweep.analysis.statistics.ensemble import Ensemble
from critsweep.analysis.transitions import bkt
from critsweep.analysis.transitions.search import Window, grid_across
from critsweep.analysis.transitions.thresholds import FLOW_WINDOW
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.allocation import GROWTH, fill
from critsweep.runner.methods.order_parameter.places import Place, Places
from critsweep.runner.methods.order_parameter.wave_chunk import ReducedWaves, WaveChunk
from critsweep.runner.store.chunks import Chunk, load_ensemble, point_of, tidy
from critsweep.runner.store.files import Store
from critsweep.sims.features.fourier import Modes

_MOST_HALVINGS, _MOST_DOUBLINGS, _MOST_ROUNDS = 8, 6, 40
_STEPS_PER_WINDOW = 4  # at least. The stiffness is smooth, and each chain pays a burn-in.
_PILOT_SHARE = 0.06  # of the time spent, that one more size's pilots may take
_PLATEAU_SHARE = 0.05  # of what a place at an end gets


class CriticalPhase(Places):
    ledger = "wave-costs"
    lengths = Places.lengths[0], 2048, 4096, 8192  # later ones keep only sums

    def __init__(
        self, system: System, store: Store, modes: Modes, trial: str, directions: int | None
    ) -> None:
        super().__init__(system, store, modes)
        self.trial, self.directions = trial, directions
        self.weights = store.load(trial, "weights")["weights"][0]
        self.grids: dict[End | None, list[float]] = {}  # None for the plateau

    def following(self, place: Place) -> Chunk:
        chunk = super().following(place)
        if chunk.index < len(self.lengths):
            return chunk
        return self.job(replace(chunk, count=self.lengthened(place, chunk.count)), ReducedWaves)

    def job(self, chunk: Chunk, kind: type[WaveChunk] = WaveChunk) -> Chunk:
        given = {each.name: getattr(chunk, each.name) for each in fields(Chunk)}
        return kind(**given, trial=self.trial, weights=self.weights)

    def _load(self, chunks: list[Chunk]) -> Ensemble:
        return load_ensemble(self.store, point_of(chunks), "powers")

    def _stiffness(self) -> Stiffness:
        return Stiffness.of([self.ensemble(place) for place in self.chunks])

    def test(
        self, scan: Sequence[Place], ordered_below: bool, sizes: list[int], budget: float
    ) -> Stage[bkt.Plateau]:
        """Sample until the stiffness is seen to stay the same as L grows, or not to."""
        size, controls = scan[0][0], [control for _, control in scan]
        for _ in range(_MOST_HALVINGS if self.system.adaptive else 1):
            yield from self.visit(size, controls)
            pilot = bkt.Pilot.of(self._stiffness(), ordered_below)
            controls = pilot.coarse_steps(self.directions).tolist()
        windows = {end: pilot.near(end) for end in bkt.ends(self.directions)}
        self.grids = {end: self._grid(window, size) for end, window in windows.items()}
        self.grids[None] = self._grid(pilot.window(bkt.inside(self.directions)), size)
        for size in sizes:
            yield from self.visit(size, self._held(size, self.grids[None]))
        places = [place for place in self.chunks if place[1] in self.grids[None]]
        for doubling in range(_MOST_DOUBLINGS * self.system.adaptive):
            yield from self.make([self.extend(at) for at in places if at not in self.refused])
            plateau = bkt.Plateau.of(self._stiffness(), self.directions)
            if plateau.flat or plateau.sloped or (doubling > 1 and self.spent > budget):
                break
        return bkt.Plateau.of(self._stiffness(), self.directions)

    def measure(self, sizes: list[int], larger: list[int], budget: float) -> Stage[None]:
        """Start on `sizes`, and add `larger` ones in turn."""
        target, larger = self.system.settings.target_error, larger.copy()
        if len(bkt.ends(self.directions)) > 1:  # where the order should be of long range
            deepest = max(self.chunks, key=lambda place: self.ensemble(place).order.mean())[1]
            for size in (sizes[0], sizes[-1]):
                yield from self.visit(size, self._held(size, [deepest]))
        for size in sizes:
            yield from self._add(size)
        for _ in range(_MOST_ROUNDS * self.system.adaptive):
            goal, top = min(budget, GROWTH * self.spent), max(self.chunks)[0]
            pilots = self.work(chunks[0] for at, chunks in self.chunks.items() if at[0] == top)
            affordable = larger and self.scaled(pilots, top, larger[0]) < _PILOT_SHARE * goal
            if affordable and not self.left_out:
                yield from self._add(larger.pop(0))
            relevance, errors = self._relevance()
            if target and max(errors, default=target) < 0.9 * target:
                return
            places = [at for at in self.chunks if at[1] in relevance]
            work = np.array([self.work(self.chunks[place]) for place in places])
            counts = [sum(chunk.count for chunk in self.chunks[place]) for place in places]
            shares = np.sqrt(work / counts) * [relevance[control] for _, control in places]
            if not (chunks := fill(self, places, work, shares, goal - self.spent)):
                return
            yield from self.make(chunks)

    def _add(self, size: int) -> Stage[None]:
        """Pilots, except where a smaller size has already left the flow behind."""
        data, controls = self._stiffness(), set[float]()
        for end, grid in self.grids.items():
            gone = end.distance(data.x) < FLOW_WINDOW[0] - 0.1 if end else False
            controls |= set(grid) - set(data.controls[gone & (data.sizes < size)])
        yield from self.visit(size, self._held(size, sorted(controls)))

    def _relevance(self) -> tuple[dict[float, float], list[float]]:
        """Of each control value; and the errors of the ends."""
        data, errors = self._stiffness(), list[float]()
        found = dict.fromkeys(self.grids[None], _PLATEAU_SHARE)
        for end, grid in self.grids.items():
            if end and grid:
                centre = np.mean(grid)
                with suppress(Unanswerable):  # more samples may yet make the fit work
                    point = flow(data, end).point
                    centre, errors = np.clip(point.value, grid[0], grid[-1]), [*errors, point.error]
                found |= {x: 1 / (1 + (4 * (x - centre) / np.ptp(grid)) ** 2) for x in grid}
        return found, errors

    def _grid(self, window: Window | None, size: int) -> list[float]:
        if window is None:
            return []
        if self.system.adaptive:
            return [tidy(x) for x in grid_across(window, steps=_STEPS_PER_WINDOW)]
        return [x for x in self.system.grid(size) if window[0] <= x <= window[1]]

    def _held(self, size: int, controls: list[float]) -> list[float]:
        """Those that can be had."""
        return [x for x in controls if self.system.adaptive or x in self.system.grid(size)]
