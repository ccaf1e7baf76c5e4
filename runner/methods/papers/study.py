"""The papers' protocol on one system: a grid for each size, then every trial's interval search."""

import numpy as np

from critsweep.analysis.crossings.interval import coarse_steps, nearest_bounds
from critsweep.analysis.statistics.ensemble import Ensemble
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.papers.curves import Anchor, Experiment
from critsweep.runner.methods.papers.method import Crossings, CrossingsRecord
from critsweep.runner.methods.papers.trial import HistogramTrial, IntervalTrial
from critsweep.runner.store.chunks import Chunks, chunks_of, keys_of, load_ensemble, point_of, tidy
from critsweep.runner.store.files import Store

_PROBE_INDEX = 1 << 30  # keeps the histogram test's chains apart from the training data


class IntervalStudy:
    def __init__(self, method: Crossings, system: System, store: Store) -> None:
        self.method, self.system, self.store = method, system, store

    def run(self) -> Stage[CrossingsRecord]:
        grids = yield from self._grids()
        trials = [
            self._trial(grids[size], seed)
            for size in reversed(self.system.sizes)  # long ones first, so that all end together
            for seed in range(self.system.settings.seeds)
        ]
        anchors = {a for trial in trials for a in trial.anchors + trial.scanned if a}
        yield [chunk for anchor in anchors for chunk in anchor]
        for trial in trials:
            trial.reopen_if_curves_are_lost(self.store)
        yield trials
        return CrossingsRecord(
            expanded=self.method.expands(self.system),
            points=[point_of(point) for grid in grids.values() for point in grid],
            trials=keys_of(trials),
            histogram=(yield from self._histogram(trials)),
        )

    def _grids(self) -> Stage[dict[int, tuple[Chunks, ...]]]:
        """Halve the steps that are too coarse for the transition at each size."""
        system = self.system
        ensembles: dict[int, dict[float, Ensemble]] = {size: {} for size in system.sizes}
        wanted = {size: system.grid(size) for size in ensembles}
        for _ in range(system.adaptive * system.entry.refine + 1):
            points = [system.chunks(size, x) for size in reversed(wanted) for x in wanted[size]]
            yield [chunk for point in points for chunk in point]
            for point in points:
                ensembles[point[0].size][point[0].control] = load_ensemble(
                    self.store, point_of(point)
                )
            wanted = {size: list(map(tidy, coarse_steps(own))) for size, own in ensembles.items()}
        return {
            size: tuple(system.chunks(size, x) for x in sorted(ensembles[size]))
            for size in ensembles
        }

    def _trial(self, grid: tuple[Chunks, ...], seed: int) -> IntervalTrial:
        system, size, experiment = self.system, grid[0][0].size, Experiment(self.method, seed, grid)
        anchors: tuple[Anchor, ...] = (None,)
        scanned: tuple[Chunks, ...] = ()
        if self.method.anchored:
            anchors = tuple(dict.fromkeys(system.chunks(size, x) for x in system.anchors))
            scanned = tuple(system.chunks(size, x) for x in system.scanned_anchors(size))
        first = nearest_bounds(experiment.controls, system.first_interval)
        return IntervalTrial(experiment, first, anchors, scanned, self.method.expands(system))

    def _histogram(self, trials: list[IntervalTrial]) -> Stage[str | None]:
        """Probe half a sigmoid width below and above the first seed's crossing."""
        system, test = self.system, self.system.entry.histogram_test
        for trial in trials:
            experiment, anchor = trial.experiment, trial.anchors[0]
            if test is None or experiment.grid[0][0].size != test.size:
                continue
            own = anchor[0].control if anchor else None
            if rows := [
                r for r in self.store.note(trial.key) if r["accepted"] and r["anchor"] == own
            ]:
                best, seed = rows[-1], system.settings.seed
                sides = best["p_c"] + np.array([-0.5, 0.5]) * best["width"]
                probes = tuple(
                    chunks_of(system.model, seed, test.size, x, test.samples, _PROBE_INDEX)
                    for x in sides.clip(*system.range)
                )
                bounds = nearest_bounds(experiment.controls, (best["lower"], best["upper"]))
                yield [chunk for probe in probes for chunk in probe]
                yield [probing := HistogramTrial(experiment, bounds, anchor, probes)]
                return probing.key
        return None
