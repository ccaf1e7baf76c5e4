"""The papers' protocol on one system: a fixed grid, then an interval search for every trial."""

from typing import Any

import numpy as np

from critsweep.runner.config.schema import Sweep
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage, Study
from critsweep.runner.methods.papers.curves import Experiment
from critsweep.runner.methods.papers.networks import Method
from critsweep.runner.methods.papers.scoring import Anchor
from critsweep.runner.methods.papers.trial import HistogramTrial, IntervalTrial
from critsweep.runner.store.chunks import Ensemble, ensemble, gather, keys_of, tidy
from critsweep.runner.store.files import Store

_LARGEST_JUMP = 0.15  # of the order parameter's whole range, between neighbouring grid points
_PROBE_INDEX = 1 << 30  # keeps the histogram test's chains apart from the training data


class IntervalStudy:
    def __init__(self, sweep: Sweep, system: System, methods: list[Method], store: Store) -> None:
        self.sweep, self.system, self.methods, self.store = sweep, system, methods, store

    def run(self) -> Study:
        grids = yield from self._grids()
        trials = [
            self._trial(method, grids[size], seed)
            for size in reversed(self.system.sizes)  # long ones first, so that all end together
            for method in self.methods
            for seed in range(self.sweep.seeds)
        ]
        anchors = {a for trial in trials for a in trial.anchors + trial.scanned if a}
        yield [chunk for anchor in anchors for chunk in anchor]
        yield trials
        histograms = yield from self._histograms(trials)
        return {
            "expanded": {method.name: self._expands(method) for method in self.methods},
            "points": [
                {"size": size, "control": point[0].control, "chunks": keys_of(point)}
                for size, grid in grids.items()
                for point in grid
            ],
            "trials": keys_of(trials),
            "histograms": {trial.experiment.method.name: trial.key for trial in histograms},
        }

    def _expands(self, method: Method) -> bool:
        return method.searches and self.sweep.intervals == "optimal"

    def _ensemble(self, size: int, control: float) -> Ensemble:
        return self.system.ensemble(self.sweep.seed, size, control, self.sweep.samples)

    def _grids(self) -> Stage[dict[int, tuple[Ensemble, ...]]]:
        """Halve the steps over which the classical order parameter jumps too far to be resolved."""
        order: dict[int, dict[float, float]] = {size: {} for size in self.system.sizes}
        wanted = {size: self.system.grid(size) for size in order}
        for _ in range(self.system.refinements + 1):
            points = [self._ensemble(size, x) for size in reversed(wanted) for x in wanted[size]]
            chunks = [chunk for point in points for chunk in point]
            for size in wanted:
                self.system.prepare(self.store, size, [c for c in chunks if c.size == size])
            yield chunks
            for point in points:
                series = gather(self.store, keys_of(point), "order_parameter")
                mean = series["order_parameter"].mean(dtype=float) if series else 0.0
                order[point[0].size][point[0].control] = float(mean)
            for size, means in order.items():
                x, y = np.transpose(sorted(means.items()))
                coarse = np.abs(np.diff(y)) > _LARGEST_JUMP * np.ptp(y)
                wanted[size] = [tidy(middle) for middle in ((x[1:] + x[:-1]) / 2)[coarse]]
        return {size: tuple(self._ensemble(size, x) for x in sorted(order[size])) for size in order}

    def _trial(self, method: Method, grid: tuple[Ensemble, ...], seed: int) -> IntervalTrial:
        size, experiment = grid[0][0].size, Experiment(method, seed, grid)
        anchors: tuple[Anchor, ...] = (None,)
        scanned: tuple[Ensemble, ...] = ()
        if method.anchored:
            anchors = tuple(dict.fromkeys(self._ensemble(size, x) for x in self.system.anchors))
            scanned = tuple(self._ensemble(size, x) for x in self.system.scanned_anchors(size))
        nearest = np.abs(experiment.controls[:, None] - self.system.first_interval).argmin(axis=0)
        lower, upper = nearest.tolist()
        lower = min(lower, len(grid) - 2)
        upper = max(upper, lower + 1)
        return IntervalTrial(experiment, (lower, upper), anchors, scanned, self._expands(method))

    def _histograms(self, trials: list[IntervalTrial]) -> Stage[list[HistogramTrial]]:
        """For each method, probe half a sigmoid width below and above its first seed's crossing."""
        test, found = self.system.entry.histogram_test, {}
        if test is None:
            return []
        for trial in trials:
            experiment, anchor = trial.experiment, trial.anchors[0]
            if experiment.grid[0][0].size != test.size or experiment.method in found:
                continue
            rows: list[dict[str, Any]] = [
                row
                for row in self.store.note(trial.key)
                if row["accepted"] and row["anchor"] == (anchor[0].control if anchor else None)
            ]
            if rows:
                best = rows[-1]
                sides = best["p_c"] + np.array([-0.5, 0.5]) * best["width"]
                lattice, seed = self.system.lattice, self.sweep.seed
                probes = tuple(
                    ensemble(lattice, seed, test.size, x, test.samples, _PROBE_INDEX)
                    for x in sides.clip(*self.system.range)
                )
                lower, upper = experiment.controls.searchsorted(
                    [best["lower"], best["upper"]]
                ).tolist()
                found[experiment.method] = HistogramTrial(
                    experiment, (lower, upper), anchor, probes
                )
        yield [chunk for trial in found.values() for probe in trial.probes for chunk in probe]
        yield list(found.values())
        return list(found.values())
