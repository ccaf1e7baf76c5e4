"""One system of a sweep, with defaults filled in and its values checked against the model."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner.ensembles import tidy
from critsweep.runner.errors import BadInput
from critsweep.runner.lattice import Lattice, lattice_of
from critsweep.runner.schema import Sweep, SystemEntry
from critsweep.sims.motifs import check_motifs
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
    def grid(self) -> list[float]:
        even = np.linspace(*self.range, self.entry.points)
        return sorted({*map(tidy, even), *self.first_interval})


def ladder_of(model: LatticeModel) -> list[int]:
    possible = [size for size in _LADDER if allowed(model.shape, size)]
    return [n for n in possible if _FEWEST_SITES <= math.prod(model.shape(n)) <= _MOST_SITES]


def systems_of(sweep: Sweep) -> list[System]:
    systems: dict[str, System] = {}
    for index, entry in enumerate(sweep.systems):
        where = f"systems[{index}]."
        lattice = lattice_of(
            entry.model, entry.model_extra or {}, sweep.base, where, SystemEntry.model_fields
        )
        system = System(entry, where, lattice)
        if systems.setdefault(system.name, system) is not system:
            raise BadInput(
                f"{where}name: two systems are called '{system.name}'. Name one of them."
            )
        _check(system, sweep)
    return list(systems.values())


def allowed(check: Callable[[Any], object], value: Any) -> bool:
    try:
        check(value)
    except ValueError:
        return False
    return True


def check_each(field: str, check: Callable[[Any], object], values: Iterable[Any]) -> None:
    for value in values:
        try:
            check(value)
        except ValueError as error:
            raise BadInput(f"{field}: {error}") from None


def _check(system: System, sweep: Sweep) -> None:
    entry, model, where = system.entry, system.lattice.model, system.where
    start, end = system.range

    def in_range(value: float) -> None:
        if not start <= value <= end:
            raise ValueError(f"{value} is outside the range [{start}, {end}]")

    def among_sizes(size: int) -> None:
        if size not in system.sizes:
            raise ValueError(f"{size} is not one of the sizes {list(system.sizes)}")

    def countable(size: int) -> None:
        check_motifs(system.lattice.states, model.interchangeable, len(model.shape(size)))

    check_each(f"{where}range", model.check_control, system.range)
    check_each(f"{where}sizes", model.shape, entry.sizes or ())
    check_each(f"{where}first_interval", in_range, entry.first_interval or ())
    check_each(f"{where}anchors", in_range, entry.anchors or ())
    if entry.anchor_scan:
        check_each(f"{where}anchor_scan.anchors", in_range, entry.anchor_scan.anchors)
        check_each(f"{where}anchor_scan.sizes", among_sizes, entry.anchor_scan.sizes or ())
    if entry.histogram_test:
        check_each(f"{where}histogram_test.size", among_sizes, [entry.histogram_test.size])
    if ORDER_PARAMETER in sweep.methods:
        if not system.scan_sizes:
            raise BadInput(f"{where}sizes: the model accepts none of the usual ones, so list some")
        check_each(f"{where}model", countable, system.scan_sizes)
    if sweep.methods != [ORDER_PARAMETER]:
        check_each(f"{where}sizes", model.shape, system.sizes)
