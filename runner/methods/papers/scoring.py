"""A trained network's output for stored configurations, a block at a time."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.ndimage import binary_dilation
from scipy.special import expit

from critsweep.analysis.crossings.interval import Bounds
from critsweep.models.rows import PAIRS_PER_BATCH, Rows, pick
from critsweep.runner.methods.papers.configurations import configurations
from critsweep.runner.store.chunks import Ensemble
from critsweep.runner.store.files import Store

if TYPE_CHECKING:
    from critsweep.models.network import Network

Anchor = Ensemble | None  # a classifier has none
Logits = dict[Anchor, list[np.ndarray]]  # at each control value

_PILOT = 32  # configurations scored at each control value before deciding to score them all
_SATURATED = 0.03  # one stray configuration in a pilot is enough to exceed this


class Scorer:
    """Embeds each configuration at most once, however many anchors it is scored against."""

    def __init__(
        self, network: "Network", store: Store, inputs: Sequence[Rows], anchors: Iterable[Anchor]
    ) -> None:
        self.network, self.inputs = network, inputs
        self.lengths = np.array([len(rows) for rows in inputs])
        self.pools = {
            anchor: network.embed(configurations(store, [anchor])[0]) if anchor else None
            for anchor in dict.fromkeys(anchors)
        }

    def everywhere(self) -> Logits:
        return self._score(0 * self.lengths, dict.fromkeys(self.pools, self.lengths))

    def near_transition(self, bounds: Bounds) -> Logits:
        """A pilot everywhere; every configuration at the bounds and where P0 is not yet 0 or 1."""
        pilot = np.minimum(self.lengths, _PILOT)
        first = self._score(0 * pilot, dict.fromkeys(self.pools, pilot))
        stops = {a: np.where(_open(first[a], bounds), self.lengths, pilot) for a in first}
        rest = self._score(pilot, stops)
        return {a: list(map(np.append, first[a], rest[a])) for a in first}

    def _score(self, starts: np.ndarray, stops: Mapping[Anchor, np.ndarray]) -> Logits:
        """At each control value, the configurations from its start to each anchor's stop."""
        ends = np.cumsum(counts := np.max(list(stops.values()), axis=0) - starts)
        found = {anchor: [np.empty(0, np.float32)] for anchor in stops}
        for first in range(0, ends[-1], PAIRS_PER_BATCH):
            block = np.arange(first, min(first + PAIRS_PER_BATCH, ends[-1]))
            points = ends.searchsorted(block, "right")
            places = block + (starts + counts - ends)[points]
            features = self.network.embed(pick(self.inputs, points, places))
            for anchor, pool in self.pools.items():
                if (wanted := places < stops[anchor][points]).any():
                    own = partners = features if wanted.all() else features[wanted]
                    if pool is not None:
                        # Half an ensemble apart, so that none meets itself or its chain neighbour.
                        partners = pool[(places[wanted] + len(pool) // 2) % len(pool)]
                    found[anchor].append(self.network.score(own, partners))
        return {
            anchor: np.split(np.concatenate(blocks), np.cumsum(stops[anchor] - starts)[:-1])
            for anchor, blocks in found.items()
        }


def _open(pilot: list[np.ndarray], bounds: Bounds) -> np.ndarray:
    """Which control values the pilot leaves unsettled."""
    mean = np.array([expit(logits).mean() for logits in pilot])
    unsettled = binary_dilation(np.minimum(mean, 1 - mean) > _SATURATED)
    jumps = np.flatnonzero(np.diff(mean > 0.5))
    unsettled[[*bounds, *jumps, *(jumps + 1)]] = True
    return unsettled
