"""The default method's study: scan the range, learn an order parameter, then measure its peaks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from critsweep.analysis.estimate import OK, Several, Unanswerable
from critsweep.analysis.statistics.profile import Profile, profiles_of
from critsweep.analysis.transitions import bkt, kind, long_range
from critsweep.analysis.transitions.learned import check_sharpens
from critsweep.analysis.transitions.order import (
    check_responds,
    check_saturates,
    check_short_range,
)
from critsweep.analysis.transitions.search import (
    check_no_jump,
    check_no_other_jump,
    check_one_peak,
    check_smooth,
    coarse_steps,
)
from critsweep.analysis.transitions.thresholds import FEWEST_SIZES
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.critical_phase import CriticalPhase
from critsweep.runner.methods.order_parameter.places import Place, Places
from critsweep.runner.methods.order_parameter.records import Order, Refusal, SearchRecord
from critsweep.runner.methods.order_parameter.scan import Scan
from critsweep.runner.methods.order_parameter.trial import ScanTrial
from critsweep.runner.store.chunks import Chunk, keys_of, load_ensemble, point_of
from critsweep.runner.store.files import Store
from critsweep.sims.features.fourier import Modes
from critsweep.sims.features.naming import name_order
from critsweep.sims.model import allowed

_MOST_HALVINGS = 16


class Search(ABC):
    """What is the same whether configurations can be asked for, or are all given."""

    def __init__(self, system: System, store: Store) -> None:
        self.system, self.store, self.places = system, store, Places(system, store, "packed")
        self.scans: dict[int, Scan] = {}
        self.trials: list[str] = []
        self.steering = ""  # the trial whose order parameter chooses the samples
        self.side, self.rank = 0, 0
        self.orders, self.sides = 1, 1  # how many this search's end has, and how many ends have any
        self.scan: list[Place] = []
        self.ordered_below = True
        self.peaks: list[Place] = []  # around each size's peak
        self.steady = False  # is the order seen to be of long range?
        self.may_be_bkt = False  # and not yet tested for it
        self.locking: int | None = None  # how many directions a planar order takes, or 0 for all
        self.critical: Places | None = None  # long chains at the critical point
        self.waves: Places | None = None  # in and around a critical phase

    @property
    def budget(self) -> float:
        return 60 * self.system.settings.cpu_minutes / self.orders / self.sides

    @abstractmethod
    def _scan_sizes(self) -> Sequence[int]:
        """A peak near an end of the range shows only at a larger size, so there may be two."""

    @abstractmethod
    def _controls(self, size: int) -> Sequence[float]:
        """Those of a first look at the whole range."""

    @abstractmethod
    def _measure(self, scan: Profile) -> Stage[None]:
        """Gather the ensembles that the analysis fits."""

    @abstractmethod
    def _deeper(self, sizes: tuple[int, int], control: float) -> Stage[list[Place]]:
        """An ensemble of each size at this control value, or as near as can be had."""

    @abstractmethod
    def _wave_sizes(self) -> tuple[list[int], list[int]]:
        """Those that show whether a phase is critical, and larger ones for its ends."""

    def run(self, side: int = 0, rank: int = 0) -> Stage[SearchRecord]:
        """If both ends of the range have orders, or one has several, these say which to take."""
        refusal, self.side, self.rank = None, side, rank
        try:
            yield from self._locate((yield from self._find()))
        except Several as several:
            refusal = Refusal(reason=several.why, none=False, split=several.split)
        except Unanswerable as reason:
            refusal = yield from self._refusal(reason)
        self.record = self._record(refusal)
        return self.record

    def _locate(self, scan: Profile) -> Stage[None]:
        """An angle that is free to turn is first tested for a critical phase. Any other order in
        two dimensions is, if it does not steady."""
        modes, model = self.places.modes, self.system.model
        sites = {size: model.sites(size) for sizes in self._wave_sizes() for size in sizes}
        planar = bool(modes and modes.axes == 2 and sites and abs(kind.dimension(sites) - 2) < 0.05)
        if planar and self.places.weights.shape[1] > 1:
            end = self.places.chunks[(min if self.ordered_below else max)(self.scan)]
            amplitudes = load_ensemble(self.store, point_of(end), "amplitudes")["amplitudes"]
            self.may_be_bkt, self.locking = True, bkt.locking(amplitudes @ self.places.weights)
        if not bkt.is_soft(self.locking):
            try:
                return (yield from self._measure(scan))
            except long_range.NotSteady:
                if not self.may_be_bkt:
                    raise
        self.may_be_bkt = False
        if not (yield from self._critical_phase(scan)):
            yield from self._measure(scan)

    def _critical_phase(self, scan: Profile) -> Stage[bool]:
        """False if there is clearly none."""
        assert self.places.modes
        waves = CriticalPhase(
            self.system, self.store, self.places.modes, self.steering, self.locking
        )
        (sizes, larger), (lower, upper) = self._wave_sizes(), scan.window_or_ends()
        ordered = [
            at for at in self.scan if (at[1] <= upper if self.ordered_below else at[1] >= lower)
        ]
        budget = self.budget - self.places.spent
        try:
            plateau = yield from waves.test(ordered, self.ordered_below, sizes, budget)
        except Unanswerable:
            return False
        if plateau.sloped:
            return False
        if not plateau.flat:
            raise Unanswerable(f"the data cannot tell a BKT transition from a power law: {plateau}")
        self.waves = waves
        yield from waves.measure(sizes, larger, max(budget, 2 * waves.spent))
        return True

    def _profiles(self) -> list[Profile]:
        return profiles_of(map(self.places.ensemble, self.peaks))

    def _check_peaks(self) -> Stage[None]:
        profiles = self._profiles()
        check_sharpens(profiles, {p.size: self.system.model.sites(p.size) for p in profiles})
        if self.places.modes and len(profiles) >= FEWEST_SIZES and not self.steady:
            sizes, control = long_range.where_to_test(profiles, self.ordered_below)
            deeper = yield from self._deeper(sizes, control)
            long_range.check([self.places.ensemble(place) for place in deeper])
            self.steady = True

    def _find(self) -> Stage[Profile]:
        *earlier, last = self._scan_sizes()
        for size in earlier:
            try:
                return (yield from self._scan(size))
            except Unanswerable as reason:
                if isinstance(reason, Several):
                    raise
        return (yield from self._scan(last))

    def _look(self, size: int) -> Stage[Scan]:
        if size not in self.scans:
            whole = Places(self.system, self.store, "packed")
            found = yield from whole.visit(size, self._controls(size))
            if len(found) < len(self._controls(size)) / 2:
                raise Unanswerable(f"most of the range cannot be sampled: {whole.left_out[size]}")
            axes = self.system.model.cell_axes([*self._scan_sizes(), *self.system.sizes])
            chunks = [whole.chunks[place][0] for place in found]
            self.scans[size] = Scan(self.store, chunks, axes, sorted(x for _, x in whole.refused))
        return self.scans[size]

    def _scan(self, size: int) -> Stage[Profile]:
        scan = yield from self._look(size)
        yield from self._learn(scan)
        check_smooth(self.places.profile(size))
        for _ in range(_MOST_HALVINGS * self.system.adaptive):
            more = yield from self.places.visit(size, coarse_steps(self.places.profile(size)))
            if not more:
                break
            self.scan += more
        check_one_peak(profile := self.places.profile(size))
        if not self.rank and self.sides == 1:
            controls = np.array([chunk.control for chunk in scan.chunks])
            check_no_other_jump(profile, controls, list(map(scan.means, range(len(controls)))))
        return profile

    def _learn(self, scan: Scan) -> Stage[None]:
        modes, ends = scan.broken_symmetry() or (None, [0])
        if not (modes or allowed(self.system.model.motifs, scan.chunks[0].size)):
            raise Unanswerable("no symmetry breaks, and the local patterns are too many to count")
        self.ordered_below, self.sides = ends[-self.side] == 0, len(ends)
        yield from self._take(scan, modes or "motifs")
        chunks = [self.places.chunks[place][0] for place in self.scan]
        if modes:  # they train on whole configurations, from the ordered end
            chunks = scan.chunks if self.ordered_below else scan.chunks[::-1]
        seeds = range(self.system.settings.seeds)
        yield (trials := [ScanTrial(seed, tuple(chunks), modes, self.rank) for seed in seeds])
        self._steer(keys_of(trials))
        self.orders = int(self.store.load(self.steering, "orders").get("orders", 1))

    def _take(self, scan: Scan, features: Modes | str) -> Stage[None]:
        self.places = Places(self.system, self.store, features)
        controls = [chunk.control for chunk in scan.chunks]
        self.scan = yield from self.places.visit(scan.chunks[0].size, controls)

    def _steer(self, trials: list[str]) -> None:
        """One seed steers, so that adding another changes no sample."""
        self.trials = trials
        if not (trained := [key for key in trials if self.store.note(key)["status"] == OK]):
            raise Unanswerable("the network cannot tell the two ends of the range apart")
        self.steering = trained[0]
        self.places.look_through(self.store.load(self.steering, "weights")["weights"][0])

    def _refusal(self, reason: Unanswerable) -> Stage[Refusal]:
        """A failed search shows nothing. Only correlations that stay short deny a transition."""
        with suppress(Unanswerable):
            if self.places.weights.size:
                check_no_jump(self.places.profile(self.scan[0][0]))
            scans = []
            for size in self._scan_sizes():
                scans.append((scan := (yield from self._look(size))).spectra)
                check_short_range(scan.spectra, scan.unsampled)
            check_responds(scan.means(0), scan.means(-1))
            evidence = check_saturates(scans, self._scan_sizes())
            return Refusal(reason=f"{evidence}, and {reason}", none=True)
        return Refusal(reason=str(reason), none=False)

    def _record(self, refusal: Refusal | None) -> SearchRecord:
        model, places, peaks, critical = self.system.model, self.places, self.peaks, self.critical
        scan = self.scans[self.scan[0][0]] if self.scan else next(iter(self.scans.values()), None)
        whole = scan.chunks if scan else []
        # A search that ends before any training has only whole configurations.
        scanned = places.record(self.scan) or [point_of([chunk]) for chunk in whole]
        stages = [stage for stage in (critical, self.waves, places) if stage]
        left_out = {size: why for stage in stages for size, why in stage.left_out.items()}
        return SearchRecord(
            range=self.system.range,
            ends=[scan.name(0), scan.name(-1)] if scan else [],
            ordered_below=self.ordered_below,
            locking=self.locking,
            waves=self.waves.record(list(self.waves.chunks)) if self.waves else [],
            refusal=refusal,
            left_out={size: why for size, why in left_out.items() if size not in dict(peaks)},
            unsampled=scan.unsampled if scan else [],
            trials=self.trials,
            motifs=list(model.motifs(whole[0].size).names) if places.keep == "motifs" else [],
            order=self._order(),
            scan=scanned,
            points=places.record(peaks) or scanned,
            long_chains=critical.record(list(critical.chunks)) if critical else [],
            gallery=keys_of(_around(whole, [x for _, x in peaks or self.scan[len(whole) :]])),
            observable=model.observable.name if model.observable else "",
            marginal=getattr(model.definition, "marginal", False),
            given_grid=not self.system.adaptive,
        )

    def _order(self) -> Order | None:
        if not (isinstance(modes := self.places.keep, Modes) and self.places.weights.size):
            return None
        wavevectors, description = name_order(self.system.model, modes, self.places.weights)
        end = self.scans[self.scan[0][0]].spectra[modes.family][0 if self.ordered_below else -1]
        plane = np.atleast_2d(end.shares.sum(axis=tuple(range(2, end.shares.ndim))))
        return Order(
            wavevectors=wavevectors, description=description, shares=plane.round(4).tolist()
        )


def _around(scan: list[Chunk], peak: list[float]) -> list[Chunk]:
    """Deep in each phase, and nearest the peak."""
    if not (controls := [chunk.control for chunk in scan]):
        return []
    centre = np.median(peak or controls)
    targets = (centre + controls[0]) / 2, centre, (centre + controls[-1]) / 2
    return [scan[np.abs(np.subtract(controls, x)).argmin()] for x in targets]
