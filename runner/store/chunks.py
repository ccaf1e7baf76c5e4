"""Configurations at one size and control value, made and stored in chunks."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from critsweep.runner.config.models import Lattice
from critsweep.runner.store.files import Store, digest, stream
from critsweep.sims.features.motifs import Motifs, motifs_of
from critsweep.sims.packing import packed_bytes
from critsweep.sims.protocol import Samples, draw

_CHUNK_BYTES = 64 << 20
_CHUNK_COUNT = 1 << 15
_SECONDS_PER_SITE = 6e-8  # for a model that does not say; typical of a Markov chain
_SECONDS_PER_CHUNK = 0.005
_SECONDS_PER_MOTIF, _SECONDS_PER_BINARY_MOTIF = 3e-9, 1.5e-10


def tidy(control: float) -> float:
    """Drop rounding noise, so that 0.1 + 0.2 and 0.3 name the same ensemble."""
    return float(f"{control:.12g}") + 0.0


def largest_chunk(lattice: Lattice, size: int) -> int:
    each = packed_bytes(lattice.model.shape(size), lattice.states)
    return max(1, min(_CHUNK_COUNT, _CHUNK_BYTES // each))


def sampling_seconds(lattice: Lattice, size: int, count: float) -> float:
    per_site = getattr(lattice.model, "seconds_per_site", _SECONDS_PER_SITE)
    return _SECONDS_PER_CHUNK + count * math.prod(lattice.model.shape(size)) * per_site


def motifs_for(lattice: Lattice, size: int) -> Motifs:
    model = lattice.model
    return motifs_of(tuple(model.site_values), tuple(model.interchangeable), len(model.shape(size)))


@dataclass(frozen=True)
class Chunk:
    """One independent chain. It stores `packed` configurations, or only their `motifs`."""

    lattice: Lattice
    seed: int
    size: int
    control: float
    index: int
    count: int
    keep: str = "packed"

    @cached_property
    def key(self) -> str:
        return f"ensembles/{digest(*self._origin, self.count, self.keep)}"

    @property
    def seconds(self) -> float:
        return sampling_seconds(self.lattice, self.size, self.count)

    @property
    def _origin(self) -> tuple[object, ...]:
        return self.seed, self.lattice.identity, self.size, self.control, self.index

    def arrays(self, samples: Samples) -> dict[str, np.ndarray]:
        kept = {self.keep: samples.packed}
        if self.keep == "motifs":
            shape = tuple(self.lattice.model.shape(self.size))
            kept["motifs"] = motifs_for(self.lattice, self.size).count(samples.packed, shape)
        for name in ("order_parameter", "energy"):
            if (series := getattr(samples, name)) is not None:
                kept[name] = np.asarray(series, np.float32)
        return kept

    def note(self, seconds: float) -> dict[str, float | str]:
        where = {"size": self.size, "control": self.control, "count": self.count}
        return {**where, "seconds": seconds, "work": seconds}

    def draw(self) -> tuple[dict[str, np.ndarray], dict[str, float | str]]:
        """The arrays, and the note on how they were made."""
        model, started = self.lattice.model, time.process_time()
        samples = draw(model, self.size, self.control, self.count, stream(*self._origin))
        arrays = self.arrays(samples)
        note = self.note(time.process_time() - started) | dict(samples.notes)
        if self.keep == "motifs" and "work" in samples.notes:
            each = _SECONDS_PER_BINARY_MOTIF if self.lattice.states == 2 else _SECONDS_PER_MOTIF
            sites = self.count * math.prod(model.shape(self.size))
            note["work"] = float(note["work"]) + _SECONDS_PER_CHUNK + each * sites
        return arrays, note

    def make(self, store: Store) -> None:
        arrays, note = self.draw()
        store.save(self.key, note, **arrays)


Ensemble = tuple[Chunk, ...]


def ensemble(
    lattice: Lattice, seed: int, size: int, control: float, count: int, first_index: int = 0
) -> Ensemble:
    most = largest_chunk(lattice, size)
    return tuple(
        Chunk(lattice, seed, size, tidy(control), index, min(most, count - start))
        for index, start in enumerate(range(0, count, most), first_index)
    )


def keys_of(jobs: Iterable[Any]) -> list[str]:
    return [job.key for job in jobs]


def gather(store: Store, keys: Iterable[str], *names: str) -> dict[str, np.ndarray]:
    """The named arrays of several chunks, end to end."""
    return _joined([store.load(key, *names) for key in keys])


def thinned(chunks: Iterable[tuple[Any, dict[str, np.ndarray]]]) -> dict[str, np.ndarray]:
    """Chunks, as `Store.read` gives them, end to end, each thinned by its autocorrelation time.

    Slow chains are stored more densely than they decorrelate, some more than others, and would
    otherwise count by their length and not by what they know.
    """
    parts = []
    for note, arrays in chunks:
        stride = max(1, int(note.get("stored_tau", 1)))
        parts.append({name: rows[::stride] for name, rows in arrays.items()})
    return _joined(parts)


def _joined(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
