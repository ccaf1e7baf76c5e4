"""The default method's study: scan, learn, zoom onto each size's peak, then spend the budget."""

import math
from collections.abc import Generator, Sequence
from typing import Any, TypeVar

import numpy as np

from critsweep.analysis.crossing import OK
from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.extrapolation import FEWEST_SIZES
from critsweep.analysis.profile import Profile
from critsweep.runner.allocation import spend
from critsweep.runner.ensembles import Chunk, keys_of, motifs_for, tidy
from critsweep.runner.jobs import Job, Study
from critsweep.runner.motif_trial import MotifTrial
from critsweep.runner.schema import Sweep
from critsweep.runner.store import Store
from critsweep.runner.survey import Place, Survey
from critsweep.runner.system import System, allowed

Outcome = TypeVar("Outcome")
Stage = Generator[Sequence[Job], None, Outcome]
Window = tuple[float, float]

_SCAN_POINTS = 33
_LARGEST_JUMP = 0.1  # of the order parameter's range, between neighbouring scan points
_MOST_HALVINGS = 16
_MOST_ZOOMS = 8
_STEPS_PER_WINDOW = 6  # at least, and fewer than twice as many
_ENOUGH_SIZES, _MOST_SIZES = 5, 7
# The share of the budget that one more size's pilot may take: with enough sizes, and without.
_PILOT_SHARE, _NEEDED_PILOT_SHARE = 0.008, 0.1


class NoTransition(Unanswerable):
    """The range holds no transition."""


class Search:
    def __init__(self, sweep: Sweep, system: System, store: Store) -> None:
        self.sweep, self.system, self.store = sweep, system, store
        self.survey = Survey(system.lattice, sweep.seed, store)
        self.trials: list[MotifTrial] = []
        self.windows: dict[int, Window] = {}
        self.scan: list[Place] = []

    def run(self) -> Study:
        record: dict[str, Any] = {"refusal": None}
        fitted: list[Place] = []
        try:
            profile = yield from self._find()
            yield from self._climb(profile)
            fitted = [
                (size, x) for size, window in self.windows.items() for x in self._grid(window)
            ]
            breaking = self.store.note(self.trials[0].key)["breaking"]
            if len(self.windows) >= FEWEST_SIZES:
                yield from spend(
                    self.survey, fitted, breaking, self._budget, self.sweep.target_error
                )
        except Unanswerable as reason:
            record["refusal"] = {"reason": str(reason), "none": isinstance(reason, NoTransition)}
        gallery = self._gallery()
        yield gallery
        return record | {
            "trials": keys_of(self.trials),
            "motifs": motifs_for(self.system.lattice, self.scan[0][0]).names,
            "scan": self.survey.record(self.scan),
            "points": self.survey.record(fitted or self.scan),
            "gallery": keys_of(gallery),
            "marginal": getattr(self.system.lattice.model, "marginal", False),
        }

    @property
    def _budget(self) -> float:
        return 60 * self.sweep.cpu_minutes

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
        survey = self.survey
        chunks = survey.visit(size, np.linspace(*self.system.range, _SCAN_POINTS))
        self.scan = [(size, chunk.control) for chunk in chunks]
        yield chunks
        self.trials = [MotifTrial(seed, tuple(chunks)) for seed in range(self.sweep.seeds)]
        yield self.trials
        trained = [trial for trial in self.trials if self.store.note(trial.key)["status"] == OK]
        if not trained:
            raise NoTransition("the network cannot tell the two ends of the range apart")
        # One seed steers, so that adding another changes no sample.
        survey.look_through(self.store.load(trained[0].key, "weights")["weights"][0])
        if survey.profile(size).is_erratic():
            raise NoTransition("the configurations do not vary smoothly with the control value")
        for _ in range(_MOST_HALVINGS):
            profile = survey.profile(size)
            error = profile.error("mean")
            largest = np.maximum(
                _LARGEST_JUMP * np.ptp(profile.mean), 4 * np.hypot(error[1:], error[:-1])
            )
            middles = (profile.controls[1:] + profile.controls[:-1]) / 2
            if not (chunks := survey.visit(size, middles[np.abs(np.diff(profile.mean)) > largest])):
                break
            self.scan += [(size, chunk.control) for chunk in chunks]
            yield chunks
        profile = survey.profile(size)
        peaks = profile.peaks()
        if len(peaks) == 0:
            raise NoTransition("the order parameter's variance has no peak inside the range")
        if len(peaks) > 1:
            places = " and ".join(f"{peak:.4g}" for peak in peaks)
            raise Unanswerable(
                f"there seems to be more than one transition, near {places}. Give each its own range"
            )
        return profile

    def _climb(self, scan: Profile) -> Stage[None]:
        """Zoom each size in turn, from the scanned one upwards, and then downwards."""
        lower, upper = scan.window()
        window = (
            scan.controls[0] if lower is None else lower,
            scan.controls[-1] if upper is None else upper,
        )
        if not (yield from self._zoom(scan.size, window)):
            raise NoTransition("the order parameter's variance has only a broad, shallow maximum")
        given, pilot = self.system.entry.sizes, self.survey.spent / 4
        sizes, previous = given or self.system.ladder, scan.size
        smaller = [size for size in sizes if size < scan.size]
        for size in (size for size in sizes if size > scan.size):
            enough = len(self.windows) + len(smaller) >= _ENOUGH_SIZES
            allowed = self._budget * (_PILOT_SHARE if enough else _NEEDED_PILOT_SHARE)
            if (
                not given
                and pilot * (self.system.sites(size) / self.system.sites(previous)) ** 1.3 > allowed
            ):
                break
            if not (yield from self._zoom(size, self._predict(size))):
                raise Unanswerable(f"the variance's peak was lost at L = {size}")
            places = [(size, x) for x in self._grid(self.windows[size])]
            pilot, previous = self.survey.work(self.survey.chunks[p][0] for p in places), size
        for size in reversed(smaller):
            if given or len(self.windows) < _MOST_SIZES:
                yield from self._zoom(size, self._predict(size))
        kept = given or sorted(self.windows)[-_MOST_SIZES:]
        self.windows = {size: self.windows[size] for size in kept if size in self.windows}

    def _predict(self, size: int) -> Window:
        """Carry on the power law by which the windows of the known sizes close in."""
        nearest = sorted(self.windows, key=lambda known: abs(math.log(known / size)))[:3]
        near, far = (np.array(self.windows[known]) for known in (nearest[0], nearest[-1]))
        if len(nearest) == 1:
            return tuple(near.mean() + (near - near.mean()) * nearest[0] / size)
        exponent = math.log(np.ptp(far) / np.ptp(near), nearest[0] / nearest[-1])
        new, old = (np.array([size, nearest[-1]]) / nearest[0]) ** -np.clip(exponent, 0.1, 3)
        centre = near.mean() + (far.mean() - near.mean()) * (new - 1) / (old - 1)
        return tuple(centre + (near - near.mean()) * new)

    def _zoom(self, size: int, window: Window) -> Stage[bool]:
        """Sample and re-centre until the grid spans the variance's peak. False if it never does."""
        for _ in range(_MOST_ZOOMS):
            yield self.survey.visit(size, self._grid(window, margin=1))
            profile = self.survey.profile(size)
            lower, upper = profile.window()
            if lower is None or upper is None:
                top, span = profile.controls[profile.variance.argmax()], window[1] - window[0]
                window = (
                    top - span if lower is None else lower,
                    top + span if upper is None else upper,
                )
                continue
            window = lower, upper
            if all((size, x) in self.survey.chunks for x in self._grid(window)):
                self.windows[size] = window
                return True
        return False

    def _grid(self, window: Window, margin: int = 0) -> list[float]:
        """Multiples of a power of two: grids then nest, and do not depend on the user's range or
        on the last digits of a training."""
        step = 2.0 ** math.floor(math.log2((window[1] - window[0]) / _STEPS_PER_WINDOW))
        indices = range(
            math.ceil(window[0] / step) - margin, math.floor(window[1] / step) + margin + 1
        )
        return [
            tidy(i * step)
            for i in indices
            if allowed(self.system.lattice.model.check_control, i * step)
        ]

    def _gallery(self) -> list[Chunk]:
        """A few whole configurations, for the report to show."""
        size = max([size for size in self.windows if size <= 64] or [self.scan[0][0]])
        lower, upper = self.windows.get(size, self.system.range)
        controls = np.linspace(2 * lower - upper, 2 * upper - lower, 3).clip(*self.system.range)
        return [Chunk(self.system.lattice, self.sweep.seed, size, tidy(x), 0, 1) for x in controls]
