"""Jobs that average an order parameter, or an overlap, over realisations of the disorder."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from critsweep.analysis.statistics.realisations import COLUMNS, realisation_means
from critsweep.runner.methods.order_parameter.curve_chunks import BLOCKS, CurveChunk
from critsweep.runner.store.files import Store, stream
from critsweep.sims.features import overlap
from critsweep.sims.features.fourier import Modes
from critsweep.sims.protocol import REALISATIONS, declaration_of, seed_from
from critsweep.sims.sideways import upright

_SITES_PER_CALL = 1 << 18


@dataclass(frozen=True)
class DisorderChunk(CurveChunk):
    """`count` realisations, each at every control value. Without modes to `keep`, it measures the
    overlap of two replicas."""

    trial: str = ""
    axes: int = 0
    records: int = 0  # of each realisation
    patience: int = 1  # multiplies the burn-in

    def _design(self) -> tuple[Any, ...]:
        return *super()._design(), self.trial, self.records, self.patience

    @property
    def replicas(self) -> int:
        return 1 if isinstance(self.keep, Modes) else 2

    def _sums(self, store: Store) -> tuple[np.ndarray, dict[str, Any]]:
        sums = np.zeros((min(self.count, BLOCKS), len(self.sampled), COLUMNS))
        notes: dict[str, Any] = {"records": self.records, "realisations": self.count}
        weights: Any = store.load(self.trial, "weights")["weights"][0] if self.trial else None
        for first, column, packed in self._runs(store, notes):
            series = self._series(packed.reshape(len(packed), -1, packed.shape[-1]), weights)
            means = realisation_means(*series.reshape(3, packed.shape[1], -1))
            np.add.at(sums[:, column], (first + np.arange(len(means))) % len(sums), means)
        samples = self.count * self.records * len(self.sampled)
        if "work" in notes:
            shape = self.model.shape(self.size)
            each = overlap.SECONDS * self.model.sites(self.size)
            if isinstance(self.keep, Modes):
                each = self.keep.work(shape, len(weights), nearby=True)
            notes["work"] += each * samples
        return sums, notes | {"count": samples * self.replicas}

    def _series(self, packed: np.ndarray, weights: Any) -> np.ndarray:
        """m², the same one step away, and any signed m, from packed[replica, configuration]."""
        model, size, modes = self.model, self.size, self.keep
        if isinstance(modes, Modes):
            square, *nearby = modes.squares(model, size, packed[0], weights, modes.slowest)
            return np.array([square, np.mean(nearby, axis=0), 0 * square])
        step = max(1, _SITES_PER_CALL // model.sites(size))
        parts = np.split(packed, range(step, packed.shape[1], step), axis=1)
        return np.hstack([overlap.overlaps(model, size, self.axes, *part[:2]) for part in parts])

    def _runs(self, store: Store, notes: dict[str, Any]) -> Iterator[tuple[int, int, np.ndarray]]:
        """The first realisation's number, the control's, and packed[replica, realisation, time]."""
        places, rng = [upright(self.model, x) for x in self.sampled], stream(self.key)
        seeds = [seed_from(rng) for _ in range(self.count)]
        if not self.model.source:
            return (yield from self._declared_runs(places, seeds, rng, notes))
        for number, seed in enumerate(seeds):
            for column, (model, x) in enumerate(places):
                each = (
                    model.sample(self.size, x, self.records, rng, realisation=seed)
                    for _ in range(self.replicas)
                )
                yield number, column, np.array([[samples.packed] for samples in each])

    def _declared_runs(
        self, places: list, seeds: list[int], rng: np.random.Generator, notes: dict[str, Any]
    ) -> Iterator[tuple[int, int, np.ndarray]]:
        from critsweep.sims.samplers.realisations import Realisations

        ladders: dict[Any, dict[int, float]] = defaultdict(dict)  # one for each Hamiltonian
        for column, (model, x) in enumerate(places):
            hamiltonian, temperature = declaration_of(model.definition).at(x)
            ladders[hamiltonian][column] = temperature
        notes |= {"work": 0.0, "burn_work": 0.0}
        for hamiltonian, temperatures in ladders.items():
            how = self.size, rng, self.replicas, self.patience
            chains = Realisations(hamiltonian, list(temperatures.values()), *how)
            for first in range(0, self.count, REALISATIONS):
                chains.quench(stream(*seeds[first : first + REALISATIONS]))
                notes["burn_work"] += chains.burn_work
                recorded, _ = chains.records(self.records)
                for column, packed in zip(temperatures, recorded, strict=True):
                    yield first, column, packed
            notes |= chains.notes | {"work": notes["work"] + chains.head.work}


@dataclass(frozen=True)
class StoredDisorderChunk(DisorderChunk):
    """The same, of the imported configurations at one control value."""

    imported: tuple[str, ...] = ()
    chains: tuple[tuple[int, int], ...] = ()  # each one's realisation and length, in stored order

    def _design(self) -> tuple[Any, ...]:
        return *super()._design(), self.imported

    def _runs(self, store: Store, notes: dict[str, Any]) -> Iterator[tuple[int, int, np.ndarray]]:
        notes["stored"] = True
        packed = np.concatenate([store.load(key, "packed")["packed"] for key in self.imported])
        numbers, lengths = zip(*self.chains, strict=True)
        replicas = defaultdict(list)
        for number, rows in zip(numbers, np.split(packed, np.cumsum(lengths)), strict=False):
            replicas[number].append(rows)
        for number, chains in replicas.items():
            length = min(map(len, chains))
            rows = np.array([chain[:length] for chain in chains])
            # Replicas are joined, or joined in pairs, time by time.
            rows = rows[: len(rows) // self.replicas * self.replicas]
            rows = rows.reshape(-1, self.replicas, length, rows.shape[-1]).transpose(1, 2, 0, 3)
            yield number, 0, rows.reshape(self.replicas, 1, -1, rows.shape[-1])
