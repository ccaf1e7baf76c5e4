"""Samples beyond the first thousands at a place, which their worker reduces to sums of powers."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from critsweep.analysis.statistics.autocorrelation import power_sums
from critsweep.analysis.statistics.ensemble import POWERS, projected
from critsweep.analysis.transitions.learned import Direction, views
from critsweep.runner.store.chunks import REDUCED, Chunk, largest_chunk
from critsweep.runner.store.files import Store, digest
from critsweep.sims.protocol import NotEquilibrated

_BLOCKS = 64
_BATCH = 1 << 14


def directions_of(store: Store, trials: tuple[str, ...]) -> list[Direction]:
    files = (store.read(key, "weights") for key in trials)
    return [
        Direction(note["seed"], *aimed)
        for note, own in files
        for aimed in enumerate(own["weights"])
    ]


@dataclass(frozen=True)
class ReducedChain(Chunk):
    trials: tuple[str, ...] = ()  # whose order parameters it measures

    @cached_property
    def key(self) -> str:
        return f"{REDUCED}{digest(super().key, self.trials)}"

    def make(self, store: Store) -> None:
        started, sites = time.process_time(), self.model.sites(self.size)
        weights, work = views(directions_of(store, self.trials)), 0.0
        sums: dict[str, np.ndarray] = {}
        batches = -(-self.count // min(_BATCH, largest_chunk(self.model, self.size)))
        length = -(-self.count // batches)
        for batch in range(batches):
            part = replace(self, index=self.index + (batch << 32), count=length)
            try:
                samples = part.draw()
            except NotEquilibrated as reason:
                return self.refuse(store, started, reason)
            arrays = part.arrays(samples)
            work += part.work(samples, arrays) or 0
            series = {name: projected(arrays[self.array], w / sites) for name, w in weights.items()}
            series |= {n: arrays[n] for n in ("order_parameter", "observable") if n in arrays}
            # A block is a stretch of time, and with many batches it holds whole ones.
            stretches = min(length, -(-_BLOCKS // batches))
            blocks = (batch * stretches + np.arange(stretches)) % _BLOCKS
            every = max(1, min(int(samples.notes.get("stored_tau", 1)), length // stretches))
            for name, rows in series.items():
                total = sums.setdefault(name, np.zeros((_BLOCKS, POWERS + 1)))
                total[blocks] += power_sums(rows[::every], POWERS, stretches)
        note = self.note(time.process_time() - started) | dict(samples.notes)
        note["work"] = work or note["seconds"]
        store.save(self.key, note | {"views": list(sums)}, sums=np.array(list(sums.values())))
