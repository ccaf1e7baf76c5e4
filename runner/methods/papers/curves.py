"""Training on an interval, and the curves that the trained network gives."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from critsweep.analysis.crossings.crossing import Curve
from critsweep.analysis.crossings.interval import Bounds
from critsweep.models.rows import Rows
from critsweep.runner.config.models import Lattice
from critsweep.runner.methods.papers.configurations import configurations
from critsweep.runner.methods.papers.networks import Method
from critsweep.runner.methods.papers.scoring import Anchor, Scorer
from critsweep.runner.store.chunks import Ensemble, keys_of
from critsweep.runner.store.files import Store, digest, stream
from critsweep.sims.packing import byte_table

if TYPE_CHECKING:
    from critsweep.models.network import Network

_PER_SPLIT = 256  # configurations at each control value that judge the splits of confusion


def load_curve(store: Store, key: str) -> Curve:
    return Curve(**store.load(key, "controls", "counts", "logits"))


@dataclass(frozen=True)
class Experiment:
    """A method and a training seed, on the ensembles of one size."""

    method: Method
    seed: int
    grid: tuple[Ensemble, ...]

    @cached_property
    def key(self) -> str:
        return digest(self.method.identity, self.seed, [keys_of(point) for point in self.grid])

    @cached_property
    def controls(self) -> np.ndarray:
        return np.array([point[0].control for point in self.grid])

    def curve_key(self, bounds: Bounds, anchor: Anchor) -> str:
        return f"curves/{digest(self.key, bounds, keys_of(anchor or ()))}"

    def ensure_curve(
        self, store: Store, bounds: Bounds, anchor: Anchor, others: Sequence[Anchor]
    ) -> None:
        """Train unless the curve is stored. Scoring is cheap, so other anchors get theirs too."""
        if store.has(self.curve_key(bounds, anchor)):
            return
        started = time.process_time()
        network, note = self._train(store, bounds)
        scorer = Scorer(network, store, _inputs(store, self.grid), [anchor, *others])
        curves = scorer.near_transition(bounds)
        note["seconds"] = time.process_time() - started
        for other, logits in curves.items():
            if not store.has(self.curve_key(bounds, other)):
                _save(store, self.curve_key(bounds, other), note, self.controls, logits)

    def probe(
        self, store: Store, bounds: Bounds, anchor: Anchor, probes: Sequence[Ensemble], key: str
    ) -> None:
        network, note = self._train(store, bounds)
        scorer = Scorer(network, store, configurations(store, probes), [anchor])
        logits = scorer.everywhere()[anchor]
        _save(store, key, note, np.array([probe[0].control for probe in probes]), logits)

    def _train(self, store: Store, bounds: Bounds) -> tuple["Network", dict[str, Any]]:
        chunk, inputs = self.grid[0][0], _inputs(store, self.grid)
        network = _network(self.method, chunk.lattice, chunk.size, len(inputs))
        rng = stream(chunk.seed, self.seed, chunk.size, bounds)
        note = asdict(network.train(inputs, bounds, rng))
        if not self.method.searches:
            features = [network.embed(rows[np.arange(len(rows))[:_PER_SPLIT]]) for rows in inputs]
            note["split_errors"] = network.model.choose(features, *bounds).tolist()
        return network, note | {"loss": note["loss"] if math.isfinite(note["loss"]) else None}


def _save(
    store: Store, key: str, note: Any, controls: np.ndarray, logits: list[np.ndarray]
) -> None:
    flat = np.concatenate(logits).clip(-1e4, 1e4).astype(np.float16)
    store.save(key, note, controls=controls, counts=list(map(len, logits)), logits=flat)


# A worker usually gets the next seed of the same size, and then has nothing to load or trace.
@lru_cache(maxsize=1)
def _inputs(store: Store, grid: tuple[Ensemble, ...]) -> Sequence[Rows]:
    return configurations(store, grid)


@lru_cache(maxsize=1)
def _network(method: Method, lattice: Lattice, size: int, points: int) -> "Network":
    byte_values = np.take(lattice.model.site_values, byte_table(lattice.states), mode="clip")
    return method.network(tuple(lattice.model.shape(size)), byte_values, points)
