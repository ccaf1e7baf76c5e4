"""The periodic hypercubic lattice, and the spin system that every sampler sees."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from critsweep.sims.declared.lattices import Lattice

_MARGIN = 64  # bytes that a vector load may read beyond either end of a configuration


class Strips(NamedTuple):
    """Every bond once, up to 64 to a word, so that kernels need not know the dimension.

    Bit k of mask[s] is the bond from site start[s] + k to site start[s] + k + offset[s].
    The first ⌈sites / 64⌉ strips tie each site to the one before it in its row.
    """

    start: np.ndarray
    offset: np.ndarray
    mask: np.ndarray


@cache
def neighbours(size: int, dimension: int) -> np.ndarray:
    """One row a site: the sites before it along each axis, rows first, then those after it."""
    lattice, steps = Lattice.hypercubic(dimension), np.eye(dimension, dtype=int)[::-1]
    return np.stack([lattice.shifted(size, step) for step in (*-steps, *steps)], 1)


@cache
def strips(size: int, dimension: int) -> Strips:
    sites = size**dimension
    groups = []
    for before in neighbours(size, dimension).T[:dimension]:
        offsets = before - np.arange(sites)
        for offset in np.unique(offsets):  # the bulk's, then the one across the boundary
            member = np.pad(offsets == offset, (0, -sites % 64))
            groups.append((offset, np.packbits(member, bitorder="little").view(np.uint64)))
    rows = [
        (64 * word, offset, mask)
        for offset, masks in groups
        for word, mask in enumerate(masks)
        if mask or offset == -1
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

    size: int
    dimension: int
    q: int
    temperature: float = 1.0
    coupling: float = 1.0
    field: float = 0.0
    offset: float = 0.0

    @property
    def sites(self) -> int:
        return self.size**self.dimension

    @property
    def bonds(self) -> int:
        return self.dimension * self.sites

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
