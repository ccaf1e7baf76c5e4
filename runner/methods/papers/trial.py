"""The papers' trial: one method, size and seed, with an interval search for each anchor."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from critsweep.analysis.crossings.crossing import Crossing, crossing
from critsweep.analysis.crossings.interval import (
    LABEL,
    SIMILARITY,
    Bounds,
    IntervalSearch,
    confident,
    nearest_bounds,
)
from critsweep.runner.methods.costs import trial_seconds
from critsweep.runner.methods.papers.curves import Anchor, Experiment, load_curve
from critsweep.runner.store.chunks import Chunks, keys_of
from critsweep.runner.store.files import Store, digest


@dataclass(frozen=True)
class IntervalTrial:
    """Each anchor searches on its own. Those that ask for one interval share its training."""

    experiment: Experiment
    first: Bounds
    anchors: tuple[Anchor, ...]
    scanned: tuple[Chunks, ...]  # further anchors, scored on the first interval only
    expand: bool

    @cached_property
    def key(self) -> str:
        anchors = [keys_of(anchor or ()) for anchor in self.anchors + self.scanned]
        identity = self.experiment.key, self.first, anchors, len(self.scanned), self.expand
        return f"trials/{digest(*identity)}"

    @property
    def seconds(self) -> float:
        grid = self.experiment.grid
        sites = grid[0][0].model.sites(grid[0][0].size)
        samples = sum(chunk.count for chunk in grid[0])
        anchors = len(self.anchors) if self.expand else 0
        return trial_seconds(self.experiment.method.name, sites, len(grid), samples, anchors)

    def steps(self, store: Store) -> Iterator[None]:
        rows = []
        # Labels at a bound vary from one training to the next far more than similarities do.
        restarts = 0 if self.experiment.method.anchored else 1
        start = IntervalSearch(self.experiment.controls, self.first, restarts=restarts)
        searches = dict.fromkeys(self.anchors, start)
        step = 0
        while searches:
            for anchor, search in list(searches.items()):
                self.experiment.ensure_curves(store, search.proposal, self._scored(step))
                row, passes = self._read(store, search.proposal, anchor)
                accepted = search.accepts(row["p_c"], passes)
                rows.append(row | {"step": step, "accepted": accepted, "role": "search"})
                following = search.after(row["p_c"], passes) if self.expand else None
                if following:
                    searches[anchor] = following
                else:
                    del searches[anchor]
            step += 1
            yield
        for anchor in self.scanned:
            if anchor not in self.anchors:
                row, _ = self._read(store, self.first, anchor)
                rows.append(row | {"step": 0, "accepted": row["p_c"] is not None, "role": "scan"})
        store.save(self.key, rows)

    def reopen_if_curves_are_lost(self, store: Store) -> None:
        for row in store.note(self.key) if store.has(self.key) else ():
            bounds = nearest_bounds(self.experiment.controls, (row["lower"], row["upper"]))
            if not self.experiment.has_curves(store, bounds, self._scored(row["step"])):
                store.path(self.key).unlink(missing_ok=True)

    def _scored(self, step: int) -> tuple[Anchor, ...]:
        return self.anchors + (self.scanned if step == 0 else ())

    def _read(
        self, store: Store, bounds: Bounds, anchor: Anchor
    ) -> tuple[dict[str, Any], tuple[bool, bool]]:
        key = self.experiment.curve_key(bounds, anchor)
        curve, training = load_curve(store, key), store.note(key)
        found = crossing(curve) if training.pop("converged") else Crossing("unconverged")
        training.pop("split_errors", None)
        passes = confident(curve, bounds, SIMILARITY if anchor else LABEL)
        lower, upper = np.take(curve.controls, bounds).tolist()
        row = {
            "method": self.experiment.method.name,
            "size": self.experiment.grid[0][0].size,
            "anchor": anchor[0].control if anchor else None,
            "seed": self.experiment.seed,
            "lower": lower,
            "upper": upper,
            "confident": all(passes),
        }
        return row | asdict(found) | training | {"curve": key}, passes


@dataclass(frozen=True)
class HistogramTrial:
    """P0 for large ensembles near the transition, from the network of one interval."""

    experiment: Experiment
    bounds: Bounds
    anchor: Anchor
    probes: tuple[Chunks, ...]

    seconds = 10.0

    @cached_property
    def key(self) -> str:
        probes = [keys_of(probe) for probe in self.probes]
        return f"curves/{digest(self.experiment.curve_key(self.bounds, self.anchor), probes)}"

    def steps(self, store: Store) -> Iterator[None]:
        self.experiment.probe(store, self.bounds, self.anchor, self.probes, self.key)
        yield
