"""Sets of control values that are sampled together, and the jobs that do it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.scaling.curves import Curve
from critsweep.analysis.statistics import realisations
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.curve_chunks import SurvivorChunk, curves_of
from critsweep.runner.methods.order_parameter.disorder_chunks import DisorderChunk
from critsweep.runner.methods.order_parameter.places import Places
from critsweep.runner.store.chunks import tidy
from critsweep.runner.store.files import Store
from critsweep.sims.features.fourier import Modes

UNSETTLED = "its runs begin out of equilibrium. Lengthen the burn-in"
_REALISATIONS, _RECORDS = 64, 16  # in one unit of effort, the least that gives ratios
_FEWEST_RECORDS, _MOST_RECORDS, _MOST_PATIENCE = 8, 256, 16


@dataclass(frozen=True)
class Window:
    size: int
    controls: tuple[float, ...]
    patience: int = 1

    @property
    def centre(self) -> float:
        return self.controls[len(self.controls) // 2]

    @property
    def reach(self) -> float:
        return self.controls[-1] - self.centre


class Windows(Places):
    ledger = "curve-costs"

    def __init__(
        self, system: System, store: Store, modes: Modes | None, trial: str, axes: int
    ) -> None:
        super().__init__(system, store, modes or "moments")
        self.trial, self.axes = trial, axes
        self.latest: dict[int, Window] = {}  # where each size is sampled now
        self.discarded = 0.0  # the work of runs that were out of equilibrium
        self.centre = math.nan  # of the ratios' crossing
        self._files: dict[str, tuple] = {}

    @property
    def spent(self) -> float:
        return super().spent + self.discarded

    def jobs(self, window: Window, effort: float = 1, seconds: float = 1) -> list:
        known = self.chunks.setdefault((window.size, window.centre), [])
        job = partial(
            SurvivorChunk if self.model.absorbing else DisorderChunk,
            *(self.model, self.seed, window.size, window.centre, len(known)),
            keep=self.keep,
            optional=True,
            controls=window.controls,
        )
        if self.model.absorbing:
            count, each = math.ceil(effort * _RECORDS), seconds / len(window.controls)
            jobs = [job(count=count, sampled=(x,), expected=each) for x in window.controls]
        else:
            how: dict[str, Any] = {"trial": self.trial, "axes": self.axes, "expected": seconds}
            how |= {"records": self._records(window.size), "patience": window.patience}
            jobs = [job(count=round(effort) * _REALISATIONS, sampled=window.controls, **how)]
        known += jobs
        return jobs

    def effort(self, jobs: Sequence) -> float:
        if self.model.absorbing:
            return sum(job.count / len(job.controls) for job in jobs) / _RECORDS
        return sum(job.count for job in jobs) / _REALISATIONS

    def _records(self, size: int) -> int:
        """With the variance a + b/n from n records, and the cost c + dn, the best n is √(bc/ad)."""
        if not (done := [job for job in self.of(size) if job.key in self._files]):
            return _RECORDS
        note, arrays = self._files[max(reversed(done), key=lambda job: job.count).key]
        thermal = realisations.thermal_share(arrays["sums"])
        burn = note.get("burn_work", note["work"] / 2)  # a user's sampler does not say
        best = note["records"] * math.sqrt(thermal / (1 - thermal) * burn / (note["work"] - burn))
        return int(np.clip(2 ** round(math.log2(best)), _FEWEST_RECORDS, _MOST_RECORDS))

    def curves(self, jobs: Iterable) -> dict[int, list[Curve]]:
        keys = [job.key for job in jobs]
        self._files |= {key: self.store.read(key, "sums") for key in keys if key not in self._files}
        return curves_of([self._files[key] for key in keys], bool(self.modes))

    def across(self, sizes: Sequence[int], controls: Iterable[float]) -> Stage[list[Curve]]:
        """A quick look."""
        effort, grid = 0.25 if self.model.absorbing else 1, tuple(map(tidy, controls))
        jobs = [job for size in sizes for job in self.jobs(Window(size, grid), effort)]
        yield from self.make(jobs)
        found = self.curves(job for job in jobs if "refused" not in self.store.note(job.key))
        if missing := [size for size in sizes if size not in found]:
            raise Unanswerable(f"L = {missing[0]} cannot be sampled: {self.left_out[missing[0]]}")
        return [found[size][0] for size in sizes]

    def run(self, jobs: dict[Window, list], budget: float) -> Stage[None]:
        """A size whose runs drift starts again with a longer burn-in, if that can be had."""
        yield from self.make([job for each in jobs.values() for job in each])
        for window in jobs:
            self.latest[size := window.size] = window
            if size in self.left_out:
                self._discard(size)
            elif not self.model.absorbing:
                longest = max(self.curves(self.of(size))[size], key=lambda curve: curve.count)
                realisations.check_symmetric(longest.sums)
                if realisations.drifts(longest.sums):
                    dear = 4 * self.unit_work(size) > budget - self.spent
                    self._discard(size)
                    if dear or self.model.source or window.patience == _MOST_PATIENCE:
                        self.left_out[size] = UNSETTLED
                    else:
                        longer = replace(window, patience=4 * window.patience)
                        yield from self.run({longer: self.jobs(longer)}, budget)

    def _discard(self, size: int) -> None:
        self.discarded += self.work(self.of(size))
        self.chunks = {at: jobs for at, jobs in self.chunks.items() if at[0] != size}
        del self.latest[size]

    def unit_work(self, size: int) -> float:
        return self.work(self.of(size)) / self.effort(self.of(size))
