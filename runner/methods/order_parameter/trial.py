"""The default method's trials, which learn an order parameter from a scan of the range."""

import time
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from critsweep.analysis.transitions.components import components
from critsweep.analysis.transitions.search import training_status
from critsweep.analysis.transitions.thresholds import NEAR_END
from critsweep.runner.methods.costs import MOTIF_TRIAL_SECONDS
from critsweep.runner.methods.order_parameter.method import OrderParameter
from critsweep.runner.store.chunks import Chunk, keys_of
from critsweep.runner.store.files import Store, digest, stream, versioned
from critsweep.sims.features.fourier import Modes
from critsweep.sims.features.local import Cells


@dataclass(frozen=True)
class ScanTrial:
    """With `modes`, the scan holds whole configurations, from the ordered end. Else, motifs."""

    seed: int
    scan: tuple[Chunk, ...]
    modes: Modes | None
    rank: int = 0  # of the order, where the end has several

    seconds = MOTIF_TRIAL_SECONDS

    @cached_property
    def key(self) -> str:
        identity = self.seed, keys_of(self.scan), self.modes and astuple(self.modes)
        later = [self.rank] if self.rank else []
        return f"trials/{digest(*identity, *versioned(training=OrderParameter.version), *later)}"

    def steps(self, store: Store) -> Iterator[None]:
        started, rng = time.process_time(), stream(self.scan[0].seed, self.seed)
        learn = self._length if self.modes else self._direction
        training, ends, places, arrays = learn(store, rng)
        lower, upper, *anchors = (self.scan[place].control for place in places)
        note = asdict(training) | {
            "seed": self.seed,
            "breaking": bool(self.modes),
            "anchors": anchors,
        }
        note |= {"lower": min(lower, upper), "upper": max(lower, upper)}
        note["status"] = training_status(bool(note.pop("converged")), *ends)
        store.save(self.key, note | {"seconds": time.process_time() - started}, **arrays)
        yield

    def _length(self, store: Store, rng: np.random.Generator) -> tuple[Any, ...]:
        from critsweep.models.order_parameter import equalise

        assert self.modes
        # Each seed draws the configurations afresh, so that the seeds' scatter holds their noise.
        scan = [shuffled_amplitudes(store, chunk, self.modes, rng) for chunk in self.scan]
        scan = [rng.choice(rows, len(rows)) for rows in scan]
        orders = components(scan, self.modes.uniform(scan[0]))
        span, primary, inner = orders[min(self.rank, len(orders) - 1)]
        primary, training = equalise(primary, np.concatenate(scan[: (inner + 1) // 2]) @ span)
        ends = [np.linalg.norm(scan[end] @ span @ primary, axis=1) for end in (-1, 0)]
        arrays = {"weights": [span @ primary / ends[1].mean()], "orders": len(orders)}
        return training, ends, (inner - 1, inner, 0), arrays

    def _direction(self, store: Store, rng: np.random.Generator) -> tuple[Any, ...]:
        from critsweep.models.direction import learn

        sites = self.scan[0].model.sites(self.scan[0].size)
        histograms = [store.load(chunk.key, "motifs")["motifs"] / sites for chunk in self.scan]
        found = learn(histograms, rng, NEAR_END)
        ends = [histograms[end] @ found.weights[0] for end in (0, -1)]
        arrays = {"weights": found.weights, "response": found.response}
        return found.training, ends, (*found.bounds, *found.anchors), arrays


def shuffled_cells(
    store: Store, chunk: Chunk, axes: int, rng: np.random.Generator, most: int
) -> Cells:
    packed = store.load(chunk.key, "packed")["packed"]
    return Cells.of(chunk.model, chunk.size, axes, packed[:: -(-len(packed) // most)]).shuffled(rng)


def shuffled_amplitudes(
    store: Store, chunk: Chunk, modes: Modes, rng: np.random.Generator
) -> np.ndarray:
    """A row for each configuration, divided by the number of sites."""
    found = modes.amplitudes(shuffled_cells(store, chunk, modes.axes, rng, chunk.count))
    return found.reshape(len(found), -1) / chunk.model.sites(chunk.size)
