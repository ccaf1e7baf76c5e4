"""The default method on a model, which can be sampled wherever the search likes."""

from collections.abc import Sequence

import numpy as np

from critsweep.analysis.statistics.profile import Profile
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.allocation import spend
from critsweep.runner.methods.order_parameter.places import Place
from critsweep.runner.methods.order_parameter.search import Search
from critsweep.runner.methods.order_parameter.zoom import Zoom
from critsweep.runner.store.chunks import tidy
from critsweep.sims.model import allowed
from critsweep.sims.sizes import scan_sizes

_SCAN_POINTS = 33


class AdaptiveSearch(Search):
    def _scan_sizes(self) -> Sequence[int]:
        return scan_sizes(self.system.model, self.system.entry.sizes)

    def _controls(self, size: int) -> Sequence[float]:
        return np.linspace(*self.system.range, _SCAN_POINTS).tolist()

    def _peaks(self, scan: Profile) -> Stage[list[Place]]:
        return Zoom(self.system, self.places).climb(scan, 60 * self.system.settings.cpu_minutes)

    def _deeper(self, sizes: tuple[int, int], control: float) -> Stage[list[Place]]:
        if not allowed(self.system.model.check_control, control):
            control = self.system.range[0 if self.ordered_below else 1]
        places = [(size, tidy(control)) for size in sizes]
        yield from self.places.make([self.places.extend(place) for place in 2 * places])
        return [place for place in places if place in self.places.chunks]

    def _spend(self, peaks: list[Place]) -> Stage[None]:
        settings = self.system.settings
        return spend(self.places, peaks, 60 * settings.cpu_minutes, settings.target_error)
