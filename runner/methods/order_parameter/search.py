"""The default method's study: scan the range, learn an order parameter, then measure its peaks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from critsweep.analysis.estimate import OK, Unanswerable
from critsweep.analysis.statistics.profile import Profile, profiles_of
from critsweep.analysis.transitions import long_range
from critsweep.analysis.transitions.learned import check_sharpens
from critsweep.analysis.transitions.order import (
    check_responds,
    check_saturates,
    check_short_range,
)
from critsweep.analysis.transitions.search import (
    check_no_jump,
    check_one_order,
    check_one_peak,
    check_smooth,
    coarse_steps,
)
from critsweep.analysis.transitions.thresholds import FEWEST_SIZES
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.method import Order, Refusal, SearchRecord
from critsweep.runner.methods.order_parameter.places import Place, Places
from critsweep.runner.methods.order_parameter.scan import Scan
from critsweep.runner.methods.order_parameter.trial import ScanTrial
from critsweep.runner.store.chunks import Chunk, keys_of, point_of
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
        self.trials: list[ScanTrial] = []
        self.scan: list[Place] = []
        self.ordered_below = True
        self.peaks: list[Place] = []  # around each size's peak
        self.critical: Places | None = None  # long chains at the critical point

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

    def run(self) -> Stage[SearchRecord]:
        refusal = None
        try:
            yield from self._measure((yield from self._find()))
        except Unanswerable as reason:
            refusal = yield from self._refusal(reason)
        return self._record(refusal)

    def _profiles(self) -> list[Profile]:
        return profiles_of(map(self.places.ensemble, self.peaks))

    def _check_peaks(self) -> Stage[None]:
        profiles = self._profiles()
        check_sharpens(profiles, {p.size: self.system.model.sites(p.size) for p in profiles})
        if self.places.modes and len(profiles) >= FEWEST_SIZES:
            sizes, control = long_range.where_to_test(profiles, self.ordered_below)
            deeper = yield from self._deeper(sizes, control)
            long_range.check([self.places.ensemble(place) for place in deeper])

    def _find(self) -> Stage[Profile]:
        *earlier, last = self._scan_sizes()
        for size in earlier:
            with suppress(Unanswerable):
                return (yield from self._scan(size))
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
        scan, model = (yield from self._look(size)), self.system.model
        modes, end = scan.broken_symmetry() or (None, 0)
        if not (modes or allowed(model.motifs, size)):
            raise Unanswerable("no symmetry breaks, and the local patterns are too many to count")
        self.places = places = Places(self.system, self.store, modes or "motifs")
        self.ordered_below = end == 0
        self.scan = yield from places.visit(size, [chunk.control for chunk in scan.chunks])
        chunks = [places.chunks[place][0] for place in self.scan]
        if modes:  # they train on whole configurations, from the ordered end
            chunks = scan.chunks if self.ordered_below else scan.chunks[::-1]
        self.trials = [
            ScanTrial(seed, tuple(chunks), modes) for seed in range(self.system.settings.seeds)
        ]
        yield self.trials
        trained = [trial for trial in self.trials if self.store.note(trial.key)["status"] == OK]
        if not trained:
            raise Unanswerable("the network cannot tell the two ends of the range apart")
        # One seed steers, so that adding another changes no sample.
        self.steering = trained[0].key
        learned = self.store.load(self.steering, "weights", "others")
        self.places.look_through(learned["weights"][0])
        check_smooth(self.places.profile(size))
        for _ in range(_MOST_HALVINGS * self.system.adaptive):
            more = yield from places.visit(size, coarse_steps(places.profile(size)))
            if not more:
                break
            self.scan += more
        check_one_peak(profile := self.places.profile(size))
        if modes and learned["others"].size:
            check_one_order(profile, self.places.profile(size, learned["others"]))
        return profile

    def _refusal(self, reason: Unanswerable) -> Stage[Refusal]:
        """A failed search shows nothing. Only correlations that stay short deny a transition."""
        with suppress(Unanswerable):
            if self.places.weights.size:
                check_no_jump(self.places.profile(self.scan[0][0]))
            scans = []
            for size in self._scan_sizes():
                scans.append((scan := (yield from self._look(size))).spectra)
                check_short_range(scan.spectra, scan.unsampled)
            check_responds(*scan.means_at_ends())
            evidence = check_saturates(scans, self._scan_sizes())
            return Refusal(reason=f"{evidence}, and {reason}", none=True)
        return Refusal(reason=str(reason), none=False)

    def _record(self, refusal: Refusal | None) -> SearchRecord:
        model, places, peaks, critical = self.system.model, self.places, self.peaks, self.critical
        scan = self.scans[self.scan[0][0]] if self.scan else next(iter(self.scans.values()), None)
        whole = scan.chunks if scan else []
        # A search that ends before any training has only whole configurations.
        scanned = places.record(self.scan) or [point_of([chunk]) for chunk in whole]
        left_out = (critical.left_out if critical else {}) | places.left_out
        return SearchRecord(
            refusal=refusal,
            left_out={size: why for size, why in left_out.items() if size not in dict(peaks)},
            unsampled=scan.unsampled if scan else [],
            trials=keys_of(self.trials),
            motifs=list(model.motifs(whole[0].size).names) if places.keep == "motifs" else [],
            order=self._order(),
            scan=scanned,
            points=places.record(peaks) or scanned,
            long_chains=critical.record(list(critical.chunks)) if critical else [],
            gallery=keys_of(_around(whole, [x for _, x in peaks])),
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
