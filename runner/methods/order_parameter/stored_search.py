"""The default method on stored configurations, where the grid is given and nothing can be added."""

from dataclasses import replace

import numpy as np

from critsweep.analysis.statistics.profile import Profile
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.ensembles import Place
from critsweep.runner.methods.order_parameter.search import Search
from critsweep.runner.store.chunks import Chunk

_RESOLVED = 5  # points across a peak; with fewer, the next one on each side is used too


class StoredSearch(Search):
    def _look(self, size: int) -> Stage[list[Chunk]]:
        yield []
        points = [self.system.ensemble(self.sweep.seed, size, x, 0) for x in self.system.grid(size)]
        chunks = [[replace(chunk, keep="motifs") for chunk in point] for point in points]
        self.survey.chunks |= {(size, point[0].control): point for point in chunks}
        self.system.prepare(self.store, size, [chunk for point in chunks for chunk in point])
        return [point[0] for point in chunks]

    def _refine(self, size: int) -> Stage[None]:
        yield []

    def _measure(self, scan: Profile) -> Stage[list[Place]]:
        places: list[Place] = []
        for size in self.system.sizes:
            yield from self._look(size)
            profile = self.survey.profile(size)
            lower, upper = profile.window_or_ends()
            inside = np.flatnonzero((lower <= profile.controls) & (profile.controls <= upper))
            margin = int(len(inside) < _RESOLVED)
            chosen = profile.controls[max(0, inside[0] - margin) : inside[-1] + margin + 1]
            places += [(size, control) for control in chosen.tolist()]
        return places

    def _gallery(self, places: list[Place]) -> Stage[list[Chunk]]:
        yield []
        size = self.scan[0][0]
        controls = [x for other, x in places if other == size]
        shown = dict.fromkeys([controls[0], controls[len(controls) // 2], controls[-1]])
        chunks = [Chunk(self.system.lattice, self.sweep.seed, size, x, 0, 1) for x in shown]
        self.system.prepare(self.store, size, chunks)
        return chunks
