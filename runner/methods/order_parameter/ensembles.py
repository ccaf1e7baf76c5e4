"""The default method's growing set of ensembles, seen through a learned order parameter."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from critsweep.analysis.statistics.profile import Point, Profile
from critsweep.analysis.transitions.learned import Ensemble
from critsweep.runner.config.models import Lattice
from critsweep.runner.store.chunks import Chunk, keys_of, largest_chunk, thinned, tidy
from critsweep.runner.store.files import Store

Place = tuple[int, float]  # size, control value

# Chunks double in length, so that a pilot is cheap and burn-in is later a small share.
_PILOT, _LONGEST = 256, 8192


@dataclass
class Survey:
    lattice: Lattice
    seed: int
    store: Store
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))
    chunks: dict[Place, list[Chunk]] = field(default_factory=dict)
    _points: dict[Place, tuple[int, Point]] = field(default_factory=dict)
    _work: dict[str, float] = field(default_factory=dict)

    def look_through(self, weights: np.ndarray) -> None:
        self.weights = weights
        self._points.clear()

    def following(self, place: Place) -> Chunk:
        index, (size, control) = len(self.chunks.get(place, ())), place
        count = min(_PILOT << index, _LONGEST, max(16, largest_chunk(self.lattice, size)))
        return Chunk(self.lattice, self.seed, size, control, index, count, keep="motifs")

    def extend(self, place: Place) -> Chunk:
        chunk = self.following(place)
        self.chunks.setdefault(place, []).append(chunk)
        return chunk

    def visit(self, size: int, controls: Iterable[float]) -> list[Chunk]:
        """A pilot chunk for each of these places that has none."""
        places = dict.fromkeys((size, tidy(control)) for control in controls)
        return [self.extend(place) for place in places if place not in self.chunks]

    def work(self, chunks: Iterable[Chunk]) -> float:
        keys = keys_of(chunks)
        self._work |= {key: self.store.note(key)["work"] for key in keys if key not in self._work}
        return sum(self._work[key] for key in keys)

    @property
    def spent(self) -> float:
        return sum(map(self.work, self.chunks.values()))

    def sites(self, size: int) -> int:
        return math.prod(self.lattice.model.shape(size))

    def point(self, place: Place) -> Point:
        """Reads only the chunks that are new since the last look."""
        seen, point = self._points.get(place, (0, Point(*place, np.empty(0))))
        if fresh := self.chunks[place][seen:]:
            series = thinned(self.store.read(chunk.key, "motifs") for chunk in fresh)
            more = Ensemble(*place, self.sites(place[0]), series).through(self.weights)
            point = Point(*place, np.append(point.series, more.series))
            self._points[place] = seen + len(fresh), point
        return point

    def profile(self, size: int) -> Profile:
        return Profile(self.point(place) for place in self.chunks if place[0] == size)

    def record(self, places: Sequence[Place]) -> list[dict[str, Any]]:
        return [
            {"size": size, "control": control, "chunks": keys_of(self.chunks[size, control])}
            for size, control in sorted(places)
        ]
