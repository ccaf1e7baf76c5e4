"""Training on an interval, and the curves that the trained network gives."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.ndimage import binary_dilation
from scipy.special import expit

from critsweep.analysis.crossing import Curve
from critsweep.analysis.interval import Bounds
from critsweep.runner.ensembles import Ensemble, gather, keys_of
from critsweep.runner.lattice import Lattice
from critsweep.runner.method import Method
from critsweep.runner.store import Store, digest, stream
from critsweep.sims.packing import byte_table

if TYPE_CHECKING:
    from critsweep.models.network import Network

Anchor = Ensemble | None  # a classifier has none

_PILOT = 32  # configurations scored at each control value before deciding to score them all
_PER_SPLIT = 256  # configurations at each control value that judge the splits of confusion
_SATURATED = 0.03  # one stray configuration in a pilot is enough to exceed this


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
        scorer = _Scorer(network, store, _inputs(store, self.grid))
        curves = {other: scorer.sweep(other, bounds) for other in dict.fromkeys([anchor, *others])}
        note["seconds"] = time.process_time() - started
        for other, logits in curves.items():
            if not store.has(self.curve_key(bounds, other)):
                _save(store, self.curve_key(bounds, other), note, self.controls, logits)

    def probe(
        self, store: Store, bounds: Bounds, anchor: Anchor, probes: Sequence[Ensemble], key: str
    ) -> None:
        network, note = self._train(store, bounds)
        inputs = [_packed(store, probe) for probe in probes]
        logits = _Scorer(network, store, inputs).logits(anchor, [len(rows) for rows in inputs])
        _save(store, key, note, np.array([probe[0].control for probe in probes]), logits)

    def _train(self, store: Store, bounds: Bounds) -> tuple["Network", dict[str, Any]]:
        chunk, inputs = self.grid[0][0], _inputs(store, self.grid)
        network = _network(self.method, chunk.lattice, chunk.size, len(inputs))
        rng = stream(chunk.seed, self.seed, chunk.size, bounds)
        note = asdict(network.train(inputs, bounds, rng))
        if not self.method.searches:
            features = [network.embed(rows[:_PER_SPLIT]) for rows in inputs]
            note["split_errors"] = network.model.choose(features, *bounds).tolist()
        return network, note | {"loss": note["loss"] if math.isfinite(note["loss"]) else None}


class _Scorer:
    """Embeds each configuration at most once, however many anchors it is scored against."""

    def __init__(self, network: "Network", store: Store, inputs: list[np.ndarray]) -> None:
        self.network, self.store, self.inputs = network, store, inputs
        self.features = [np.empty((0, network.feature_count), np.float32) for _ in inputs]
        self.anchors: dict[Ensemble, np.ndarray] = {}

    def sweep(self, anchor: Anchor, bounds: Bounds) -> list[np.ndarray]:
        """A pilot everywhere; every configuration at the bounds and where P0 is not yet 0 or 1."""
        whole = np.array([len(rows) for rows in self.inputs])
        pilot = np.minimum(whole, _PILOT)
        mean = np.array([expit(logits).mean() for logits in self.logits(anchor, pilot.tolist())])
        fine = binary_dilation(np.minimum(mean, 1 - mean) > _SATURATED)
        jumps = np.flatnonzero(np.diff(mean > 0.5))
        fine[[*bounds, *jumps, *(jumps + 1)]] = True
        return self.logits(anchor, np.where(fine, whole, pilot).tolist())

    def logits(self, anchor: Anchor, counts: list[int]) -> list[np.ndarray]:
        missing = [
            x[len(f) : n] for x, f, n in zip(self.inputs, self.features, counts, strict=True)
        ]
        if any(map(len, missing)):
            embedded = _split(self.network.embed(np.concatenate(missing)), list(map(len, missing)))
            self.features = list(map(np.concatenate, zip(self.features, embedded, strict=True)))
        features = np.concatenate([f[:n] for f, n in zip(self.features, counts, strict=True)])
        partners = features
        if anchor:
            if anchor not in self.anchors:
                self.anchors[anchor] = self.network.embed(_packed(self.store, anchor))
            # Half an ensemble apart, so that none meets itself or its neighbour in the chain.
            pool = self.anchors[anchor]
            partners = pool[
                (np.concatenate(list(map(np.arange, counts))) + len(pool) // 2) % len(pool)
            ]
        return _split(self.network.score(features, partners), counts)


def _split(rows: np.ndarray, counts: list[int]) -> list[np.ndarray]:
    return np.split(rows, np.cumsum(counts)[:-1])


def _save(
    store: Store, key: str, note: Any, controls: np.ndarray, logits: list[np.ndarray]
) -> None:
    flat = np.concatenate(logits).clip(-1e4, 1e4).astype(np.float16)
    store.save(key, note, controls=controls, counts=list(map(len, logits)), logits=flat)


def _packed(store: Store, point: Ensemble) -> np.ndarray:
    return gather(store, keys_of(point), "packed")["packed"]


# A worker usually gets the next seed of the same size, and then has nothing to load or trace.
@lru_cache(maxsize=1)
def _inputs(store: Store, grid: tuple[Ensemble, ...]) -> list[np.ndarray]:
    return [_packed(store, point) for point in grid]


@lru_cache(maxsize=1)
def _network(method: Method, lattice: Lattice, size: int, points: int) -> "Network":
    byte_values = np.take(lattice.model.site_values, byte_table(lattice.states), mode="clip")
    return method.network(tuple(lattice.model.shape(size)), byte_values, points)
