"""A long chain at the critical point, which its worker reduces to a tally."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from critsweep.analysis.scaling.ratios import observables
from critsweep.analysis.statistics.equilibrium import Symptoms
from critsweep.analysis.statistics.reweighting import Tally, coupling
from critsweep.runner.execution.watch import traced
from critsweep.runner.store.chunks import Chunk, largest_chunk
from critsweep.runner.store.files import Store, digest, stream, versioned
from critsweep.sims.features.conjugate import conjugate
from critsweep.sims.features.fourier import Modes
from critsweep.sims.model import Model
from critsweep.sims.protocol import NotEquilibrated, Samples, declaration_of

_VERSION = 2  # in job keys
_REPLICAS = 64  # no sampler runs more chains side by side
_BATCH, _MOST_SAMPLES = 4096, 1 << 21  # at a time, and in one chain
_APART = 16  # tallies of one place
_SAMPLE_SECONDS = 1e-6  # nominal, to tally one


@dataclass(frozen=True)
class LongChain(Chunk):
    trial: str = ""  # whose order parameter it measures

    observable = None

    @cached_property
    def key(self) -> str:
        return f"tallies/{digest(super().key, self.trial, *versioned(tally=_VERSION))}"

    def make(self, store: Store) -> None:
        started, rng = time.process_time(), stream("long", *self._origin)
        weights, work = store.load(self.trial, "weights")["weights"][0], 0.0
        chains, whole = -(-self.count // _MOST_SAMPLES), None
        for _ in range(chains):
            try:
                tally, notes, cost = self._chain(weights, -(-self.count // chains), rng)
            except NotEquilibrated as reason:
                return self.refuse(store, started, reason)
            whole, work = whole.joined(tally) if whole else tally, work + cost
        assert whole
        note: dict[str, Any] = self.note(time.process_time() - started) | notes
        note |= {"count": whole.count, "coupling": whole.coupling, "symptoms": whole.symptoms}
        note |= {"spread": whole.spread, "centre": whole.centre}
        note["work"] = work if "work" in notes else note["seconds"]
        store.save(self.key, note, sums=whole.sums)

    def _chain(
        self, weights: np.ndarray, count: int, rng: np.random.Generator
    ) -> tuple[Tally, dict[str, Any], float]:
        """With its sampler's notes, and its nominal cost."""
        model, size, modes, series, work = self.model, self.size, self.keep, [], 0.0
        assert isinstance(modes, Modes)
        for samples, cost in self._batches(count, rng):
            squares = modes.squares(model, size, samples.packed, weights, modes.slowest)
            drive = conjugate(model, size, self.control, samples)
            series.append([drive, squares[0], squares[1:].mean(axis=0)])
            each = _SAMPLE_SECONDS + modes.work(model.shape(size), len(weights), nearby=True)
            work += cost + each * len(samples.packed)
        # Each replica's samples together, so that blocks hold all of their correlation.
        chains = int(samples.notes.get("chains", 1))
        chains = 1 if len(squares[0]) % chains else chains
        rows = np.reshape(series, (len(series), 3, chains, -1)).transpose(1, 2, 0, 3)
        drive, square, nearby = rows.reshape(3, -1)
        at = coupling(self.control, model.control == "T")
        # A sampler that starts afresh for each batch must burn in for each.
        carried = len(series) if declared_sampler(model) else 1
        starts = np.concatenate(np.sqrt(rows[1]).reshape(chains, len(series) // carried, -1))
        tally = Tally.of(at, drive, observables(square, nearby))
        return replace(tally, symptoms=Symptoms.of(list(starts))), dict(samples.notes), work

    def _batches(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Samples, float]]:
        """Each with its nominal cost. Chains that can be carried on burn in only once."""
        model, size = self.model, self.size
        most = min(count, _BATCH, largest_chunk(model, size))
        batch = most // _REPLICAS * _REPLICAS or most
        run: Iterator[Samples] = iter(())
        for _ in range(-(-count // batch)):
            with traced(model.place(size, self.control), model.source):
                if (samples := next(run, None)) is None:
                    before = 0.0
                    if declared := declared_sampler(model):
                        run = declared.batches(size, self.control, count, rng, batch)
                    samples = next(run, None) or model.sample(size, self.control, batch, rng)
            work = float(samples.notes.get("work", 0))
            yield samples, work - before
            before = work


def declared_sampler(model: Model) -> Any:
    """The declaration, if it is what samples the model."""
    declared = None if model.source else declaration_of(model.definition)
    return (
        declared
        if declared and declared.sampler == getattr(model.definition, "sampler", 0)
        else None
    )


def load_tallies(store: Store, keys: Sequence[str], known: Sequence[Tally] = ()) -> list[Tally]:
    """Of one place. Beyond the first few, they are joined, so that memory does not grow."""
    tallies = list(known)
    for key in keys:
        note, arrays = store.read(key, "sums")
        symptoms = note["symptoms"] and Symptoms(*note["symptoms"])
        tally = Tally(
            note["coupling"], note["spread"], arrays["sums"], symptoms, note.get("centre")
        )
        if len(tallies) < _APART or tally.centre is None:
            tallies.append(tally)
        else:
            least = min(range(_APART), key=lambda n: tallies[n].count)
            tallies[least] = tallies[least].joined(tally)
    return tallies
