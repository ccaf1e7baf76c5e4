"""A lattice's bonds, and the spin system that these samplers see."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from critsweep.sims.declared.lattices import Lattice, Place

_MARGIN = 64  # bytes that a vector load may read beyond either end of a configuration


class Strips(NamedTuple):
    """Every bond once, up to 64 to a word, so that kernels need not know the lattice.

    Bit k of mask[s] is the bond from site start[s] + k to site start[s] + k + offset[s].
    The first ⌈sites / 64⌉ strips tie each site to the one before it in its row.
    """

    start: np.ndarray
    offset: np.ndarray
    mask: np.ndarray


@dataclass(frozen=True)
class Graph:
    """A periodic lattice and its bonds."""

    lattice: Lattice
    places: tuple[Place, ...]
    size: int

    @cached_property
    def sites(self) -> int:
        return self.lattice.sites(self.size)

    @cached_property
    def bonds(self) -> int:
        return len(self.places) * self.size**self.lattice.dimension

    @cached_property
    def coordination(self) -> int:
        """0 unless it is the same at every site."""
        counts = np.bincount(np.array(self.places)[..., -1].ravel(), None, self.lattice.cell_sites)
        return int(counts[0]) * (np.ptp(counts) == 0)

    def ends(self) -> list[np.ndarray]:
        """For each place, rows of a bond's earlier site and its later one."""
        return [self.lattice.numbers(self.size, place) for place in self.places]


@lru_cache(32)
def neighbours(graph: Graph) -> np.ndarray:
    """One row a site: the sites before it, that in its row first, and then those after it."""
    ends = np.concatenate(graph.ends())
    sites, others = np.concatenate([ends[:, ::-1], ends]).T
    return others[np.argsort(sites, kind="stable")].reshape(graph.sites, -1).astype(np.uint32)


@lru_cache(32)
def strips(graph: Graph) -> Strips:
    groups = [(-1, np.zeros(-(-graph.sites // 64), np.uint64))]
    for before, site in (each.T for each in graph.ends()):
        offsets = before - site
        values, counts = np.unique(offsets, return_counts=True)
        # The bulk's, then those across the boundary.
        for offset in values[np.argsort(-counts, kind="stable")].tolist():
            member = np.zeros(64 * len(groups[0][1]), bool)
            member[site[offsets == offset]] = True
            masks = np.packbits(member, bitorder="little").view(np.uint64)
            if offset == -1 and not np.any(masks & groups[0][1]):
                groups[0][1][:] |= masks
            else:
                groups.append((offset, masks))
    rows = [
        (64 * word, offset, mask)
        for group, (offset, masks) in enumerate(groups)
        for word, mask in enumerate(masks)
        if mask or group == 0
    ]
    start, offset, mask = zip(*rows, strict=True)
    return Strips(np.array(start), np.array(offset), np.array(mask))


def blank_spins(*shape: int) -> np.ndarray:
    """Zeroed configurations, with the margin that kernels rely on."""
    return np.zeros(math.prod(shape) + 2 * _MARGIN, np.uint8)[_MARGIN:-_MARGIN].reshape(shape)


@dataclass(frozen=True)
class SpinSystem:
    """H = −coupling Σ δ(σi, σj) − field Σ δ(σi, 1) + offset · sites, with σ in 0 ... q − 1.

    The coupling is positive, and only q = 2 may have a field.
    """

    graph: Graph
    q: int
    temperature: float = 1.0
    coupling: float = 1.0
    field: float = 0.0
    offset: float = 0.0

    @property
    def size(self) -> int:
        return self.graph.size

    @property
    def sites(self) -> int:
        return self.graph.sites

    @property
    def bonds(self) -> int:
        return self.graph.bonds

    @property
    def bond_probability(self) -> float:
        """The chance that equal neighbours are tied in the Fortuin–Kasteleyn representation."""
        return -math.expm1(-self.coupling / self.temperature)

    @property
    def log_bond_odds(self) -> float:
        return self.coupling / self.temperature + math.log(self.bond_probability)

    def ordered(self) -> np.ndarray:
        return np.full(self.sites, self.field > 0, np.uint8)

    def disordered(self, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(self.q, size=self.sites, dtype=np.uint8)

    def starts(self, rng: np.random.Generator) -> np.ndarray:
        return np.stack([self.ordered(), self.disordered(rng)])
