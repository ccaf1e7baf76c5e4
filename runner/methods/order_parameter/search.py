"""The default method's study: scan the range, learn an order parameter, then measure its peaks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from critsweep.analysis.estimate import OK, NoTransition, Unanswerable
from critsweep.analysis.statistics.profile import Profile
from critsweep.analysis.transitions.search import check_one_peak, check_smooth, coarse_steps
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.allocation import spend
from critsweep.runner.methods.order_parameter.method import Refusal, SearchRecord
from critsweep.runner.methods.order_parameter.places import Place, Places
from critsweep.runner.methods.order_parameter.trial import MotifTrial
from critsweep.runner.methods.order_parameter.zoom import Zoom
from critsweep.runner.store.chunks import Chunk, keys_of, tidy
from critsweep.runner.store.files import Store
from critsweep.sims.sizes import scan_sizes

_SCAN_POINTS = 33
_MOST_HALVINGS = 16


class Search(ABC):
    """What is the same whether configurations can be asked for, or are all given."""

    def __init__(self, system: System, store: Store) -> None:
        self.system, self.store, self.places = system, store, Places(system, store)
        self.trials: list[MotifTrial] = []
        self.scan: list[Place] = []

    @abstractmethod
    def _scan_sizes(self) -> Sequence[int]:
        """A peak near an end of the range shows only at a larger size, so there may be two."""

    @abstractmethod
    def _look(self, size: int) -> Stage[list[Chunk]]:
        """One stored chunk at each control value of a first look at the whole range."""

    @abstractmethod
    def _measure(self, scan: Profile) -> Stage[list[Place]]:
        """The ensembles around each size's peak, which the analysis fits."""

    @abstractmethod
    def _shown(self, places: list[Place]) -> list[Place]:
        """Where to keep a whole configuration, for the report to show."""

    def run(self) -> Stage[SearchRecord]:
        system, refusal, lost = self.system, None, set()
        try:
            places = yield from self._measure((yield from self._find()))
            lost = set(system.entry.sizes or ()) - {size for size, _ in places}
        except Unanswerable as reason:
            refusal = Refusal(reason=str(reason), none=isinstance(reason, NoTransition))
            places = self.scan
        gallery = [Chunk(system.model, self.places.seed, *at, 0, 1) for at in self._shown(places)]
        yield gallery
        return SearchRecord(
            refusal=refusal,
            lost=tuple(sorted(lost)),
            trials=keys_of(self.trials),
            motifs=list(system.model.motifs(self.scan[0][0]).names),
            scan=self.places.record(self.scan),
            points=self.places.record(places),
            gallery=keys_of(gallery),
            marginal=getattr(system.model.definition, "marginal", False),
            given_grid=not system.adaptive,
        )

    def _find(self) -> Stage[Profile]:
        *earlier, last = self._scan_sizes()
        for size in earlier:
            try:
                return (yield from self._scan(size))
            except NoTransition:
                continue
        return (yield from self._scan(last))

    def _scan(self, size: int) -> Stage[Profile]:
        chunks = yield from self._look(size)
        self.scan = [(size, chunk.control) for chunk in chunks]
        self.trials = [
            MotifTrial(seed, tuple(chunks)) for seed in range(self.system.settings.seeds)
        ]
        yield self.trials
        trained = [trial for trial in self.trials if self.store.note(trial.key)["status"] == OK]
        if not trained:
            raise NoTransition("the network cannot tell the two ends of the range apart")
        # One seed steers, so that adding another changes no sample.
        self.places.look_through(self.store.load(trained[0].key, "weights")["weights"][0])
        check_smooth(self.places.profile(size))
        for _ in range(_MOST_HALVINGS * self.system.adaptive):
            if not (chunks := self.places.visit(size, coarse_steps(self.places.profile(size)))):
                break
            self.scan += [(size, chunk.control) for chunk in chunks]
            yield chunks
        check_one_peak(profile := self.places.profile(size))
        return profile


class AdaptiveSearch(Search):
    """For a model, which can be sampled wherever the search likes."""

    def _scan_sizes(self) -> Sequence[int]:
        return scan_sizes(self.system.model, self.system.entry.sizes)

    def _look(self, size: int) -> Stage[list[Chunk]]:
        yield (chunks := self.places.visit(size, np.linspace(*self.system.range, _SCAN_POINTS)))
        return chunks

    def _measure(self, scan: Profile) -> Stage[list[Place]]:
        budget, target = 60 * self.system.settings.cpu_minutes, self.system.settings.target_error
        places = yield from Zoom(self.system, self.places).climb(scan, budget)
        breaking = self.store.note(self.trials[0].key)["breaking"]
        yield from spend(self.places, places, breaking, budget, target)
        return places or self.scan

    def _shown(self, places: list[Place]) -> list[Place]:
        sizes = sorted({size for size, _ in places})
        size = sizes[len(sizes) // 2]
        lower, *_, upper = sorted(x for other, x in places if other == size)
        controls = np.linspace(2 * lower - upper, 2 * upper - lower, 3).clip(*self.system.range)
        return [(size, tidy(x)) for x in controls]
