"""The default method's study: scan the range, learn an order parameter, then measure its peaks."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from critsweep.analysis.estimate import OK, NoTransition, Unanswerable
from critsweep.analysis.statistics.profile import Profile
from critsweep.runner.config.schema import Sweep
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage, Study
from critsweep.runner.methods.order_parameter.allocation import spend
from critsweep.runner.methods.order_parameter.ensembles import Place, Survey
from critsweep.runner.methods.order_parameter.trial import MotifTrial
from critsweep.runner.methods.order_parameter.zoom import Zoom
from critsweep.runner.store.chunks import Chunk, keys_of, motifs_for, tidy
from critsweep.runner.store.files import Store

_SCAN_POINTS = 33
_LARGEST_JUMP = 0.1  # of the order parameter's range, between neighbouring scan points
_MOST_HALVINGS = 16


class Search(ABC):
    """What is the same whether configurations can be asked for, or are all given."""

    def __init__(self, sweep: Sweep, system: System, store: Store) -> None:
        self.sweep, self.system, self.store = sweep, system, store
        self.survey = Survey(system.lattice, sweep.seed, store)
        self.trials: list[MotifTrial] = []
        self.scan: list[Place] = []

    @abstractmethod
    def _look(self, size: int) -> Stage[list[Chunk]]:
        """One stored chunk at each control value of a first look at the whole range."""

    @abstractmethod
    def _refine(self, size: int) -> Stage[None]:
        """Add to the scan where it is too coarse, if that is possible."""

    @abstractmethod
    def _measure(self, scan: Profile) -> Stage[list[Place]]:
        """The ensembles around each size's peak, which the analysis fits."""

    @abstractmethod
    def _gallery(self, places: list[Place]) -> Stage[list[Chunk]]:
        """A few whole configurations, for the report to show."""

    def run(self) -> Study:
        refusal: dict[str, Any] | None = None
        try:
            places = yield from self._measure((yield from self._find()))
        except Unanswerable as reason:
            refusal = {"reason": str(reason), "none": isinstance(reason, NoTransition)}
            places = self.scan
        gallery = yield from self._gallery(places)
        return {
            "refusal": refusal,
            "lost": []
            if refusal
            else sorted({*(self.system.entry.sizes or ())} - {L for L, _ in places}),
            "trials": keys_of(self.trials),
            "motifs": motifs_for(self.system.lattice, self.scan[0][0]).names,
            "scan": self.survey.record(self.scan),
            "points": self.survey.record(places),
            "gallery": keys_of(gallery),
            "marginal": getattr(self.system.lattice.model, "marginal", False),
            "given_grid": self.system.entry.files is not None,
        }

    def _find(self) -> Stage[Profile]:
        """A peak near an end of the range shows only at a larger size, so try twice."""
        *earlier, last = self.system.scan_sizes
        for size in earlier:
            try:
                return (yield from self._scan(size))
            except NoTransition:
                continue
        return (yield from self._scan(last))

    def _scan(self, size: int) -> Stage[Profile]:
        chunks = yield from self._look(size)
        self.scan = [(size, chunk.control) for chunk in chunks]
        self.trials = [MotifTrial(seed, tuple(chunks)) for seed in range(self.sweep.seeds)]
        yield self.trials
        trained = [trial for trial in self.trials if self.store.note(trial.key)["status"] == OK]
        if not trained:
            raise NoTransition("the network cannot tell the two ends of the range apart")
        # One seed steers, so that adding another changes no sample.
        self.survey.look_through(self.store.load(trained[0].key, "weights")["weights"][0])
        if self.survey.profile(size).is_erratic():
            raise NoTransition("the configurations do not vary smoothly with the control value")
        yield from self._refine(size)
        profile = self.survey.profile(size)
        peaks = profile.peaks()
        if len(peaks) == 0:
            raise NoTransition("the order parameter's variance has no peak inside the range")
        if len(peaks) > 1:
            places = " and ".join(f"{peak:.4g}" for peak in peaks)
            raise Unanswerable(
                f"there seems to be more than one transition, near {places}. Split the range"
            )
        return profile


class AdaptiveSearch(Search):
    """For a model, which can be sampled wherever the search likes."""

    def _look(self, size: int) -> Stage[list[Chunk]]:
        chunks = self.survey.visit(size, np.linspace(*self.system.range, _SCAN_POINTS))
        yield chunks
        return chunks

    def _refine(self, size: int) -> Stage[None]:
        for _ in range(_MOST_HALVINGS):
            profile = self.survey.profile(size)
            largest = np.maximum(_LARGEST_JUMP * np.ptp(profile.mean), 4 * profile.step_errors())
            middles = (profile.controls[1:] + profile.controls[:-1]) / 2
            chunks = self.survey.visit(size, middles[np.abs(np.diff(profile.mean)) > largest])
            if not chunks:
                return
            self.scan += [(size, chunk.control) for chunk in chunks]
            yield chunks

    def _measure(self, scan: Profile) -> Stage[list[Place]]:
        budget = 60 * self.sweep.cpu_minutes
        places = yield from Zoom(self.system, self.survey).climb(scan, budget)
        breaking = self.store.note(self.trials[0].key)["breaking"]
        yield from spend(self.survey, places, breaking, budget, self.sweep.target_error)
        return places or self.scan

    def _gallery(self, places: list[Place]) -> Stage[list[Chunk]]:
        sizes = sorted({size for size, _ in places})
        size = sizes[len(sizes) // 2]
        lower, *_, upper = sorted(x for other, x in places if other == size)
        controls = np.linspace(2 * lower - upper, 2 * upper - lower, 3).clip(*self.system.range)
        chunks = [
            Chunk(self.system.lattice, self.sweep.seed, size, tidy(x), 0, 1) for x in controls
        ]
        yield chunks
        return chunks
