"""The default method on stored configurations, where the grid is given and nothing can be added."""

from collections.abc import Sequence

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.statistics.profile import Profile
from critsweep.analysis.transitions.search import across_peak
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.peak_search import PeakSearch
from critsweep.runner.methods.order_parameter.places import Place


class StoredSearch(PeakSearch):
    def _scan_sizes(self) -> Sequence[int]:
        """A middling size first: the largest one's peak may fall between two control values."""
        if not (sizes := self.system.sizes):
            raise Unanswerable("too few control values are stored in this part of the range")
        return list(dict.fromkeys([sizes[(len(sizes) - 1) // 2], sizes[-1]]))

    def _controls(self, size: int) -> Sequence[float]:
        return self.system.grid(size)

    def _wave_sizes(self) -> tuple[list[int], list[int]]:
        return self.places.fitting(self.system.sizes), []

    def _measure(self, scan: Profile) -> Stage[None]:
        sizes = self.places.fitting(self.system.sizes)
        for size in sizes:
            yield from self.places.visit(size, self._controls(size))
        self.peaks = [(size, x) for size in sizes for x in across_peak(self.places.profile(size))]
        yield from self._check_peaks()

    def _deeper(self, sizes: tuple[int, int], control: float) -> Stage[list[Place]]:
        yield []
        # The large size is taken no deeper than the small one, which would favour it.
        small, large = sizes
        at = min(self._controls(small), key=lambda x: abs(x - control))
        shallower = [x for x in self._controls(large) if x == at or (x > at) == self.ordered_below]
        return [
            (small, at),
            *((large, x) for x in sorted(shallower, key=lambda x: abs(x - at))[:1]),
        ]
