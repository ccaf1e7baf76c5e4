"""The default method on a model, which can be sampled wherever the search likes."""

from collections.abc import Sequence

import numpy as np

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.statistics.equilibrium import out_of_equilibrium
from critsweep.analysis.statistics.profile import Profile
from critsweep.analysis.statistics.reweighting import obeys_boltzmann
from critsweep.analysis.transitions import kind
from critsweep.analysis.transitions.long_range import NotSteady
from critsweep.analysis.transitions.search import guess_if_continuous
from critsweep.analysis.transitions.thresholds import FEWEST_SIZES
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.allocation import spend
from critsweep.runner.methods.order_parameter.critical_chains import CriticalChains
from critsweep.runner.methods.order_parameter.peak_search import PeakSearch
from critsweep.runner.methods.order_parameter.places import Place
from critsweep.runner.methods.order_parameter.zoom import Zoom
from critsweep.runner.store.chunks import load_ensemble, point_of, tidy
from critsweep.runner.store.files import Store
from critsweep.sims.features.conjugate import is_linear
from critsweep.sims.model import allowed
from critsweep.sims.sizes import SCAN_POINTS, ladder, scan_sizes

_PLATEAU_SIZES = 5
_PEAKS_SHARES = 0.12, 0.4  # of the budget, after which a transition may be seen to be continuous
_MOST_STEERING = 2000  # seconds of which those are shares. Beyond it, they would steer no better.
_FEWEST_SITES = 64  # for the ratios, whose corrections the smallest sizes show best


class AdaptiveSearch(PeakSearch):
    def __init__(self, system: System, store: Store, small: bool = False) -> None:
        """`small`: begin on smaller sizes, as other cuts have shown what order to expect."""
        super().__init__(system, store)
        self.small = small

    def _scan_sizes(self) -> Sequence[int]:
        return scan_sizes(self.system.model, self.system.entry.sizes, self.small)

    def _scan(self, size: int) -> Stage[Profile]:
        profile = yield from super()._scan(size)
        # With no broken symmetry to vouch for it, a peak on small sizes may be a crossover's.
        if self.small and not self.places.modes and size < self._scan_sizes()[-1]:
            raise Unanswerable("no symmetry breaks")
        return profile

    def _wave_sizes(self) -> tuple[list[int], list[int]]:
        sizes = ladder(self.system.model, self.places.period)
        given = self.places.fitting(self.system.entry.sizes or ())
        return (given, []) if given else (sizes[:_PLATEAU_SIZES], sizes[_PLATEAU_SIZES:])

    def _controls(self, size: int) -> Sequence[float]:
        return np.linspace(*self.system.range, SCAN_POINTS).tolist()

    def _measure(self, scan: Profile) -> Stage[None]:
        for share in _PEAKS_SHARES if self._can_reweight(scan.size) else ():
            if self.system.model.observable and share < _PEAKS_SHARES[-1]:
                continue  # it is measured at the peaks alone
            try:
                yield from self._peaks(scan, share * min(self.budget, _MOST_STEERING))
                return (yield from self._critical(self.budget))
            except Unanswerable as reason:
                if self.may_be_bkt and isinstance(reason, NotSteady):
                    raise
        yield from self._peaks(scan, self.budget)

    def _can_reweight(self, size: int) -> bool:
        if not self.places.modes or is_linear(model := self.system.model):
            return bool(self.places.modes)
        lower, upper = self.places.profile(size).window_or_ends()
        near = sorted(at for at in self.scan if lower <= at[1] <= upper)
        ensembles = [load_ensemble(self.store, point_of(self.places.chunks[at])) for at in near]
        return model.control == "T" and obeys_boltzmann(ensembles, model.sites(size))

    def _peaks(self, scan: Profile, budget: float) -> Stage[None]:
        model, period = self.system.model, self.places.period
        sizes = ladder(model, period, _FEWEST_SITES) if self.small else ladder(model, period)
        self.peaks = yield from Zoom(self.system, self.places).climb(scan, sizes, budget)
        yield from self._check_peaks()
        yield from spend(self.places, self.peaks, budget, self.system.settings.target_error)

    def _critical(self, budget: float) -> Stage[None]:
        model, modes, profiles = self.system.model, self.places.modes, self._profiles()
        sound = [profile for profile in profiles if not out_of_equilibrium(profile.points)]
        if not modes or len(sound) < FEWEST_SIZES:
            raise Unanswerable("too few sizes")
        sizes = [profile.size for profile in sound]
        guess = guess_if_continuous(sound, kind.dimension({L: model.sites(L) for L in sizes}))
        others = [] if self.system.entry.sizes else ladder(model, modes.period, _FEWEST_SITES)
        larger = [size for size in others if size > sizes[-1]]
        if profiles[-1] is not sound[-1] or max(self.places.left_out, default=0) > sizes[-1]:
            larger = []  # they would be no easier to sample
        sizes = [size for size in others if size < profiles[0].size] + sizes
        self.critical = chains = CriticalChains(self.system, self.store, modes, self.steering)
        # Pilots alone can use up a small budget, and they give a far worse answer.
        yield from chains.run(guess, sizes, larger, max(budget / 2, budget - self.places.spent))

    def _deeper(self, sizes: tuple[int, int], control: float) -> Stage[list[Place]]:
        if not allowed(self.system.model.check_control, control):
            control = self.system.range[0 if self.ordered_below else 1]
        places = [(size, tidy(control)) for size in sizes]
        yield from self.places.make([self.places.extend(place) for place in 2 * places])
        return [place for place in places if place in self.places.chunks]
