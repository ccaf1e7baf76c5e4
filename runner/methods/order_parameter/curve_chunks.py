"""Jobs that sample a few control values of one size, and keep only sums of moments."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from critsweep.analysis.scaling.curves import Curve
from critsweep.analysis.scaling.ratios import ACTIVITY, ORDER
from critsweep.runner.execution.watch import traced
from critsweep.runner.store.chunks import Chunk
from critsweep.runner.store.files import Store, digest, stream, versioned
from critsweep.runner.store.record import Point
from critsweep.sims.protocol import NotEquilibrated
from critsweep.sims.sideways import upright

_VERSION = 1  # in job keys
_TIME_BLOCKS, BLOCKS = 16, 128  # of one run; and the most that a jackknife has


@dataclass(frozen=True)
class CurveChunk(Chunk):
    """`control` names its window. It may sample just some of the window's `controls`."""

    controls: tuple[float, ...] = ()
    sampled: tuple[float, ...] = ()
    expected: float = field(default=1, compare=False)  # nominal seconds

    observable, imports = None, False
    kind = "order"

    @cached_property
    def key(self) -> str:
        versions = versioned(sampler=self.model.version, curves=_VERSION)
        return f"moments/{digest(*self._origin, self.count, *self._design(), *versions)}"

    def _design(self) -> tuple[Any, ...]:
        return self.controls, self.sampled

    @property
    def seconds(self) -> float:
        return self.expected

    def make(self, store: Store) -> None:
        started = time.process_time()
        try:
            with traced(self.model.place(self.size, self.control), self.model.source):
                sums, notes = self._sums(store)
        except NotEquilibrated as reason:
            return self.refuse(store, started, reason)
        where = {"controls": self.controls, "sampled": self.sampled, "kind": self.kind}
        store.save(self.key, self.note(time.process_time() - started) | where | notes, sums=sums)

    def _sums(self, store: Store) -> tuple[np.ndarray, dict[str, Any]]:
        """As [block, sampled control, observable]."""
        raise NotImplementedError


@dataclass(frozen=True)
class SurvivorChunk(CurveChunk):
    """`count` records in each block of time, at one control value."""

    kind = "activity"

    def _sums(self, store: Store) -> tuple[np.ndarray, dict[str, Any]]:
        model, control = upright(self.model, *self.sampled)
        rule: Any = model.definition
        if not rule.absorbing:
            raise NotEquilibrated("the rule has no absorbing state here")
        runs = rule.survivors(self.size, control, stream(self.key))
        sums = np.zeros((_TIME_BLOCKS, 5))
        for block in np.repeat(range(_TIME_BLOCKS), self.count):
            active, deaths = runs.record()
            count, square = len(active), active * active
            sums[block] += count, active.sum(), square.sum(), square @ active, deaths * count
        return sums[:, None], runs.notes | {"count": int(sums[:, 0].sum())}


def load_curves(store: Store, points: Iterable[Point], learned: bool) -> dict[int, list[Curve]]:
    keys = [key for point in points for key in point.chunks]
    return curves_of([store.read(key, "sums") for key in keys], learned)


def curves_of(
    files: Sequence[tuple[Any, dict[str, np.ndarray]]], learned: bool
) -> dict[int, list[Curve]]:
    """By size, one for each window. A `learned` order, unlike a glass, needs no disorder."""
    order = replace(ORDER, crossover=learned)
    sums: dict[tuple, np.ndarray] = {}
    filled: dict[tuple, int] = defaultdict(int)
    for note, arrays in files:
        window, part = (note["size"], note["kind"], *note["controls"]), arrays["sums"]
        total = sums.setdefault(window, np.zeros((BLOCKS, len(window) - 2, part.shape[2])))
        # Stored realisations keep their numbers, as other control values may share them.
        blocks = (filled[window] * ("stored" not in note) + np.arange(len(part))) % BLOCKS
        total[np.ix_(blocks, list(map(note["controls"].index, note["sampled"])))] += part
        filled[window] += len(part)
    found: dict[int, list[Curve]] = defaultdict(list)
    for (size, kind, *controls), total in sorted(sums.items()):
        known, quantities = total[..., 0].any(axis=0), ACTIVITY if kind == "activity" else order
        found[size].append(Curve(size, np.array(controls)[known], total[:, known], quantities))
    return dict(found)
