"""Zooming each size's grid onto the peak of the learned order parameter's variance."""

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.statistics.profile import Profile
from critsweep.analysis.transitions.search import Window, grid_across, predicted_window
from critsweep.analysis.transitions.thresholds import FEWEST_SIZES
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.allocation import longest_pilot
from critsweep.runner.methods.order_parameter.places import Place, Places
from critsweep.runner.store.chunks import tidy
from critsweep.sims.model import allowed

_MOST_ZOOMS = 8
_ENOUGH_SIZES, _MOST_SIZES = 5, 7
# The share of the budget that one more size's pilot may take: with enough sizes, and without.
_PILOT_SHARE, _NEEDED_PILOT_SHARE = 0.008, 0.1


class Zoom:
    def __init__(self, system: System, places: Places) -> None:
        self.system, self.places = system, places
        self.windows: dict[int, Window] = {}

    def climb(self, scan: Profile, ladder: list[int], budget: float) -> Stage[list[Place]]:
        """Take the sizes in turn, from the scanned one upwards and then downwards."""
        if not (yield from self._zoom(scan.size, scan.window_or_ends())):
            raise Unanswerable("the order parameter's variance has only a broad, shallow maximum")
        given, previous = self.system.entry.sizes, scan.size
        sizes = self.places.fitting(given) if given else ladder
        smaller = [size for size in sizes if size < scan.size]
        for size in (size for size in sizes if size > scan.size):
            count = len(self.windows) + len(smaller)
            share = _PILOT_SHARE if count >= _ENOUGH_SIZES else _NEEDED_PILOT_SHARE
            optional = not given and count >= FEWEST_SIZES
            if optional and self._pilot_work(size, previous) > min(
                share * budget, longest_pilot(budget)
            ):
                break
            if not (yield from self._zoom(size, predicted_window(self.windows, size))):
                if size in self.places.left_out:  # and larger ones would be no easier to sample
                    break
                raise Unanswerable(f"the variance's peak was lost at L = {size}")
            previous = size
        for size in reversed(smaller):
            if given or len(self.windows) < _MOST_SIZES:
                yield from self._zoom(size, predicted_window(self.windows, size))
        for size in {*(given or ())} - {*self.windows}:
            why = (
                "its variance showed no peak"
                if size < scan.size
                else "a smaller size could not be sampled"
            )
            self.places.left_out.setdefault(size, why)
        kept = given or sorted(self.windows)[-_MOST_SIZES:]
        return [place for size in kept if size in self.windows for place in self._places(size)]

    def _places(self, size: int) -> list[Place]:
        return [(size, control) for control in self._grid(self.windows[size])]

    def _pilot_work(self, size: int, known: int) -> float:
        work = self.places.work(self.places.chunks[place][0] for place in self._places(known))
        return self.places.scaled(work, known, size)

    def _zoom(self, size: int, window: Window) -> Stage[bool]:
        """Sample and re-centre until the grid spans the variance's peak. False if it never does."""
        for _ in range(_MOST_ZOOMS):
            if not (grid := self._grid(window, margin=1)):
                break
            yield from self.places.visit(size, grid)
            if any((size, x) in self.places.refused for x in grid):
                break
            profile = self.places.profile(size)
            lower, upper = profile.window()
            top, span = profile.controls[profile.variance.argmax()], window[1] - window[0]
            window = top - span if lower is None else lower, top + span if upper is None else upper
            sampled = all((size, x) in self.places.chunks for x in self._grid(window))
            if sampled and None not in (lower, upper):
                self.windows[size] = window
                return True
        return False

    def _grid(self, window: Window, margin: int = 0) -> list[float]:
        controls = map(tidy, grid_across(window, margin))
        return [x for x in controls if allowed(self.system.model.check_control, x)]
