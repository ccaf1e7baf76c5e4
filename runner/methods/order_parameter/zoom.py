"""Zooming each size's grid onto the peak of the learned order parameter's variance."""

import math

import numpy as np

from critsweep.analysis.estimate import NoTransition, Unanswerable
from critsweep.analysis.statistics.profile import Profile
from critsweep.runner.config.system import System, allowed
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.ensembles import Place, Survey
from critsweep.runner.store.chunks import tidy

Window = tuple[float, float]

_MOST_ZOOMS = 8
_STEPS_PER_WINDOW = 6  # at least, and fewer than twice as many
_ENOUGH_SIZES, _MOST_SIZES = 5, 7
# The share of the budget that one more size's pilot may take: with enough sizes, and without.
_PILOT_SHARE, _NEEDED_PILOT_SHARE = 0.008, 0.1
_SLOWING_DOWN = 1.3  # an independent sample costs about this power of the number of sites


class Zoom:
    def __init__(self, system: System, survey: Survey) -> None:
        self.system, self.survey = system, survey
        self.windows: dict[int, Window] = {}

    def climb(self, scan: Profile, budget: float) -> Stage[list[Place]]:
        """Take the sizes in turn, from the scanned one upwards and then downwards."""
        if not (yield from self._zoom(scan.size, scan.window_or_ends())):
            raise NoTransition("the order parameter's variance has only a broad, shallow maximum")
        given = self.system.entry.sizes
        sizes, previous = given or self.system.ladder, scan.size
        smaller = [size for size in sizes if size < scan.size]
        for size in (size for size in sizes if size > scan.size):
            enough = len(self.windows) + len(smaller) >= _ENOUGH_SIZES
            share = _PILOT_SHARE if enough else _NEEDED_PILOT_SHARE
            if not given and self._pilot_work(size, previous) > share * budget:
                break
            if not (yield from self._zoom(size, self._predict(size))):
                raise Unanswerable(f"the variance's peak was lost at L = {size}")
            previous = size
        for size in reversed(smaller):
            if given or len(self.windows) < _MOST_SIZES:
                yield from self._zoom(size, self._predict(size))
        kept = given or sorted(self.windows)[-_MOST_SIZES:]
        return [place for size in kept if size in self.windows for place in self._places(size)]

    def _places(self, size: int) -> list[Place]:
        return [(size, control) for control in self._grid(self.windows[size])]

    def _pilot_work(self, size: int, known: int) -> float:
        work = self.survey.work(self.survey.chunks[place][0] for place in self._places(known))
        return work * (self.system.sites(size) / self.system.sites(known)) ** _SLOWING_DOWN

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
            if not (grid := self._grid(window, margin=1)):
                break
            yield self.survey.visit(size, grid)
            profile = self.survey.profile(size)
            lower, upper = profile.window()
            top, span = profile.controls[profile.variance.argmax()], window[1] - window[0]
            window = top - span if lower is None else lower, top + span if upper is None else upper
            sampled = all((size, x) in self.survey.chunks for x in self._grid(window))
            if sampled and None not in (lower, upper):
                self.windows[size] = window
                return True
        return False

    def _grid(self, window: Window, margin: int = 0) -> list[float]:
        """Multiples of a power of two. Grids then nest, and depend neither on the user's range nor
        on the last digits of a training."""
        step = 2.0 ** math.floor(math.log2((window[1] - window[0]) / _STEPS_PER_WINDOW))
        first, last = math.ceil(window[0] / step) - margin, math.floor(window[1] / step) + margin
        controls = [tidy(index * step) for index in range(first, last + 1)]
        return [x for x in controls if allowed(self.system.lattice.model.check_control, x)]
