"""The default method on stored configurations, where the grid is given and nothing can be added."""

from collections.abc import Sequence
from dataclasses import replace

from critsweep.analysis.statistics.profile import Profile
from critsweep.analysis.transitions.search import across_peak
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.places import Place
from critsweep.runner.methods.order_parameter.search import Search
from critsweep.runner.store.chunks import Chunk


class StoredSearch(Search):
    def _scan_sizes(self) -> Sequence[int]:
        """A middling size first: the largest one's peak may fall between two control values."""
        sizes = self.system.sizes
        return list(dict.fromkeys([sizes[(len(sizes) - 1) // 2], sizes[-1]]))

    def _look(self, size: int) -> Stage[list[Chunk]]:
        points = [self.system.chunks(size, x) for x in self.system.grid(size)]
        chunks = [[replace(chunk, keep="motifs") for chunk in point] for point in points]
        self.places.chunks |= {(size, point[0].control): point for point in chunks}
        yield [chunk for point in chunks for chunk in point]
        return [point[0] for point in chunks]

    def _measure(self, scan: Profile) -> Stage[list[Place]]:
        for size in self.system.sizes:
            yield from self._look(size)
        return [(L, x) for L in self.system.sizes for x in across_peak(self.places.profile(L))]

    def _shown(self, places: list[Place]) -> list[Place]:
        own = [place for place in places if place[0] == self.scan[0][0]]
        return list(dict.fromkeys([own[0], own[len(own) // 2], own[-1]]))
