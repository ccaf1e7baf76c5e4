"""The default method's growing set of ensembles, seen through a learned order parameter."""

from collections.abc import Iterable, Sequence

import numpy as np

from critsweep.analysis.statistics.ensemble import Ensemble
from critsweep.analysis.statistics.profile import Profile
from critsweep.runner.config.system import System
from critsweep.runner.store.chunks import Chunk, largest_chunk, load_ensemble, point_of, tidy
from critsweep.runner.store.files import Store, digest
from critsweep.runner.store.record import Point

Place = tuple[int, float]  # size, control value

# Chunks double in length, so that a pilot is cheap and burn-in is later a small share.
_PILOT, _LONGEST = 256, 8192


class Places:
    def __init__(self, system: System, store: Store) -> None:
        self.model, self.seed, self.store = system.model, system.settings.seed, store
        self.chunks: dict[Place, list[Chunk]] = {}
        self.look_through(np.empty(0))
        # A user's model is timed by the clock. A chunk that is made again must cost what it did,
        # or the search would take another course.
        self._ledger = f"costs/{digest(self.seed, self.model.identity)}"
        self._work: dict[str, float] = store.note(self._ledger) if store.has(self._ledger) else {}
        self._known = len(self._work)

    def look_through(self, weights: np.ndarray) -> None:
        self.weights = weights
        self._seen: dict[Place, Ensemble] = {}

    def following(self, place: Place) -> Chunk:
        index, (size, control) = len(self.chunks.get(place, ())), place
        count = min(_PILOT << index, _LONGEST, max(16, largest_chunk(self.model, size)))
        return Chunk(self.model, self.seed, size, control, index, count, keep="motifs")

    def extend(self, place: Place) -> Chunk:
        chunk = self.following(place)
        self.chunks.setdefault(place, []).append(chunk)
        return chunk

    def visit(self, size: int, controls: Iterable[float]) -> list[Chunk]:
        """A pilot chunk for each of these places that has none."""
        places = dict.fromkeys((size, tidy(control)) for control in controls)
        return [self.extend(place) for place in places if place not in self.chunks]

    def work(self, chunks: Iterable[Chunk]) -> float:
        keys = [chunk.key for chunk in chunks]
        self._work |= {key: self.store.note(key)["work"] for key in keys if key not in self._work}
        return sum(self._work[key] for key in keys)

    @property
    def spent(self) -> float:
        return sum(map(self.work, self.chunks.values()))

    def ensemble(self, place: Place) -> Ensemble:
        """Reads only the chunks that are new since the last look."""
        chains = self._seen[place].chains if place in self._seen else []
        if fresh := self.chunks[place][len(chains) :]:
            more = load_ensemble(self.store, point_of(fresh), "motifs")
            more = more.through(self.weights / self.model.sites(place[0]))
            self._seen[place] = Ensemble(*place, [*chains, *more.chains])
        return self._seen[place]

    def profile(self, size: int) -> Profile:
        return Profile(self.ensemble(place) for place in self.chunks if place[0] == size)

    def record(self, places: Sequence[Place]) -> list[Point]:
        if self.model.source and len(self._work) > self._known:
            self.store.save(self._ledger, self._work)
            self._known = len(self._work)
        return [point_of(self.chunks[place]) for place in sorted(places)]
