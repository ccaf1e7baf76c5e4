"""A search that follows the crossing of dimensionless ratios. It serves where a variance's peak
cannot: with quenched disorder, or an absorbing state."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from critsweep.analysis.estimate import NoTransition, Unanswerable
from critsweep.analysis.scaling.curves import Curve
from critsweep.analysis.statistics.realisations import check_symmetric, drifts
from critsweep.analysis.transitions.bracket import Bracket, bracket
from critsweep.analysis.transitions.thresholds import CURVE_STEP, FEWEST_SIZES
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.crossing import Crossing
from critsweep.runner.methods.order_parameter.disorder_chunks import StoredDisorderChunk
from critsweep.runner.methods.order_parameter.places import Places
from critsweep.runner.methods.order_parameter.records import Order, Refusal, SearchRecord
from critsweep.runner.methods.order_parameter.search import Search
from critsweep.runner.methods.order_parameter.windows import UNSETTLED, Windows
from critsweep.runner.store.chunks import keys_of, point_of
from critsweep.runner.store.files import Store
from critsweep.runner.store.record import Point
from critsweep.sims.sizes import ladder

_POINTS, _ZOOM_POINTS, _MOST_ZOOMS = 17, 7, 8
_FEWEST_SITES, _SCANNED_SITES = 32, 128


class RatioSearch(Search):
    def __init__(self, system: System, store: Store) -> None:
        super().__init__(system, store)
        self.coarse: list[Point] = []
        self.windows: Crossing | None = None

    @property
    def stages(self) -> list[Places]:
        return [stage for stage in (self.windows, self.places) if stage]

    @property
    def axes(self) -> int:
        return self.system.model.cell_axes([*self._scan_sizes(), *self.system.sizes])

    def _scan_sizes(self) -> Sequence[int]:
        """One, and small, as a glass is slow. It fits the periods 2 and 3."""
        return ladder(self.system.model, 6, _SCANNED_SITES)[:1] or self.system.sizes[-1:]

    def _controls(self, size: int) -> Sequence[float]:
        return np.linspace(*self.system.range, _POINTS).tolist()

    def _search(self) -> Stage[None]:
        if self.system.model.disordered:
            scan = yield from self._look(self._scan_sizes()[0])
            if scan.broken_symmetry:
                yield from self._learn(scan)
        yield from self._measure()

    def _stage(self) -> Crossing:
        return Crossing(self.system, self.store, self.places.modes, self.steering, self.axes)

    def _measure(self) -> Stage[None]:
        modes, given = self.places.modes, self.places.fitting(self.system.entry.sizes or ())
        # A glass slows down so steeply with L that its sizes must lie close together.
        model, glass = self.system.model, self.system.model.disordered and not modes
        sizes = given or ladder(model, self.places.period, _FEWEST_SITES, close=glass)
        check_enough(sizes)
        looks, pair = self._stage(), sizes[:3:2] if glass and not given else sizes[:2]
        curves = yield from looks.across(pair, self._controls(0))
        self.coarse = looks.record(list(looks.chunks))
        found = self._bracket(curves)
        for _ in range(_MOST_ZOOMS):
            if found.step < CURVE_STEP:
                break
            margin = (found.upper - found.lower) / 4
            low, high = np.clip([found.lower - margin, found.upper + margin], *self.system.range)
            closer = yield from looks.across(pair, np.linspace(low, high, _ZOOM_POINTS))
            try:
                found, curves = self._bracket(closer), closer
            except Unanswerable:
                break
        self.ordered_below, self.windows = found.ordered_below, self._stage()
        first = len(given) or FEWEST_SIZES + glass
        budget = max(self.budget / 2, self.budget - looks.spent - self.places.spent)
        yield from self.windows.follow(found.centre, curves, sizes, first, budget)

    def _bracket(self, curves: list[Curve]) -> Bracket:
        if self.system.model.disordered:
            check_symmetric(curves[-1].sums)
        small, large = curves
        return bracket(small, large, {c.size: self.system.model.sites(c.size) for c in curves})

    def _refusal(self, reason: Unanswerable) -> Stage[Refusal]:
        yield []
        return Refusal(reason=str(reason), none=isinstance(reason, NoTransition))

    def _order(self) -> Order | None:
        if self.trials or not self.coarse:
            return super()._order()
        name = "active sites" if self.system.model.absorbing else "the overlap of two replicas"
        return Order(wavevectors=[[0] * self.axes], description=name, shares=[])

    def _record(self, refusal: Refusal | None) -> SearchRecord:
        record, windows = super()._record(refusal), self.windows
        more: dict[str, Any] = {"coarse": self.coarse, "points": []}
        more["ends"] = record.ends or ["", ""]
        if windows:
            more |= {"curves": windows.record(list(windows.chunks)), "centre": windows.centre}
            more["left_out"] = self.places.left_out | windows.left_out
        more["gallery"] = self._gallery([windows.centre] if windows else [])
        return record.model_copy(update=more)


class StoredRatioSearch(RatioSearch):
    """On stored configurations, where the grid is given and nothing can be added."""

    def _scan_sizes(self) -> Sequence[int]:
        if not (sizes := self.system.sizes):
            raise Unanswerable("too few control values are stored in this part of the range")
        return [sizes[(len(sizes) - 1) // 2]]

    def _controls(self, size: int) -> Sequence[float]:
        return self.system.grid(size)

    def _measure(self) -> Stage[None]:
        system, windows = self.system, self._stage()
        check_enough(sizes := self.places.fitting(system.sizes))
        yield [chunk for L in sizes for x in system.grid(L) for chunk in system.chunks(L, x)]
        jobs = [self._job(windows, size, x) for size in sizes for x in system.grid(size)]
        if any(job.count < 2 or job.records < job.replicas for job in jobs):
            raise Unanswerable(
                "no local pattern orders, and an overlap needs `{replica}` in the files' names"
            )
        windows.chunks = {(job.size, job.control): [job] for job in jobs}
        yield from windows.make(jobs)
        curves = {size: each[0] for size, each in windows.curves(jobs).items()}
        for size in [size for size, curve in curves.items() if drifts(curve.sums)]:
            windows.left_out[size] = UNSETTLED
            del curves[size]
        windows.chunks = {at: each for at, each in windows.chunks.items() if at[0] in curves}
        self.windows = windows
        check_enough(list(curves))
        pair = [curves[size] for size in (min(curves), max(curves))]
        self.coarse = [point_of([job]) for job in jobs if job.size in (min(curves), max(curves))]
        found = self._bracket(pair)
        self.ordered_below, windows.centre = found.ordered_below, found.centre

    def _job(self, windows: Windows, size: int, control: float) -> StoredDisorderChunk:
        system: Any = self.system
        chains, numbers = system.files.chains(size, control), system.files.realisations(size)
        counts = Counter(realisation for realisation, _ in chains)
        return StoredDisorderChunk(
            *(system.model, windows.seed, size, control, 0, len(numbers), windows.keep),
            controls=tuple(system.grid(size)),
            sampled=(control,),
            trial=self.steering,
            axes=self.axes,
            records=min(counts.values()),
            imported=tuple(keys_of(system.chunks(size, control))),
            chains=tuple((numbers.index(name), length) for name, length in chains),
        )


def check_enough(sizes: Sequence[int]) -> None:
    if len(sizes) < FEWEST_SIZES:
        raise Unanswerable(f"too few sizes to extrapolate, as {FEWEST_SIZES} are needed")
