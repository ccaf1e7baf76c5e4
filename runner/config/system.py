"""One system of a sweep, with defaults filled in."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from critsweep.runner.config.models import Lattice
from critsweep.runner.config.schema import SystemEntry
from critsweep.runner.store.chunks import Chunk, Ensemble, ensemble, tidy
from critsweep.runner.store.files import Store
from critsweep.sims.protocol import LatticeModel

_PAPER_SIZES = (8, 16, 32, 48, 64)
_LADDER = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
_FEWEST_SITES, _MOST_SITES = 128, 1 << 20


@dataclass(frozen=True)
class System:
    entry: SystemEntry
    where: str  # its place in the sweep file, for messages
    lattice: Lattice

    @property
    def name(self) -> str:
        return self.entry.label

    @property
    def range(self) -> tuple[float, float]:
        return self.entry.range or self.lattice.model.default_range

    def sites(self, size: int) -> int:
        return math.prod(self.lattice.model.shape(size))

    @property
    def ladder(self) -> list[int]:
        """The sizes that the default method climbs, for as long as its budget allows."""
        return ladder_of(self.lattice.model)

    @property
    def scan_sizes(self) -> list[int]:
        """Where the default method looks for a peak: large enough to show one, and yet cheap."""
        given = self.entry.sizes
        affordable = [size for size in self.ladder if not given or size <= given[-1]]
        return affordable[2:5:2] or (given or affordable)[-1:]

    # The rest concerns the papers' methods, which work on a fixed grid.

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.entry.sizes or _PAPER_SIZES)

    @property
    def first_interval(self) -> tuple[float, float]:
        start, end = self.range
        tenth = (end - start) / 10
        lower, upper = self.entry.first_interval or (start + tenth, end - tenth)
        return tidy(lower), tidy(upper)

    @property
    def anchors(self) -> tuple[float, ...]:
        return tuple(map(tidy, self.entry.anchors or self.range))

    def scanned_anchors(self, size: int) -> tuple[float, ...]:
        scan = self.entry.anchor_scan
        if scan is None or size not in (scan.sizes or self.sizes):
            return ()
        return tuple(map(tidy, scan.anchors))

    @property
    def refinements(self) -> int:
        return self.entry.refine

    def grid(self, size: int) -> list[float]:
        even = np.linspace(*self.range, self.entry.points)
        return sorted({*map(tidy, even), *self.first_interval})

    def ensemble(self, seed: int, size: int, control: float, count: int) -> Ensemble:
        return ensemble(self.lattice, seed, size, control, count)

    def stored_samples(self, size: int, samples: int) -> int:
        """About how many configurations the papers' methods keep for one size."""
        probes = self.entry.histogram_test
        extra = 2 * probes.samples if probes and probes.size == size else 0
        return (self.entry.points + 2 * self.refinements) * samples + extra

    def preview(self) -> list[str]:
        """What was read from the user's files. A model has none."""
        return []

    def prepare(self, store: Store, size: int, chunks: list[Chunk]) -> None:
        """Store the chunks that no worker could make. A model has none."""


def ladder_of(model: LatticeModel) -> list[int]:
    possible = [size for size in _LADDER if allowed(model.shape, size)]
    return [n for n in possible if _FEWEST_SITES <= math.prod(model.shape(n)) <= _MOST_SITES]


def allowed(check: Callable[[Any], object], value: Any) -> bool:
    try:
        check(value)
    except ValueError:
        return False
    return True
