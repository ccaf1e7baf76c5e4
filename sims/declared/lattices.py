"""Periodic lattices: a cell, repeated L times along each of its vectors."""

from dataclasses import dataclass

import numpy as np

Vector = tuple[float, ...]


@dataclass(frozen=True)
class Lattice:
    vectors: tuple[Vector, ...]  # Cartesian

    @classmethod
    def hypercubic(cls, dimension: int) -> "Lattice":
        return cls(tuple(map(tuple, np.eye(dimension).tolist())))

    def shape(self, size: int) -> tuple[int, ...]:
        """A configuration's axes: the vectors in order."""
        return (size,) * len(self.vectors)

    def shifted(self, size: int, offset: tuple[int, ...]) -> np.ndarray:
        """For each site, in C order, the site that lies `offset` cells further on."""
        sites = np.arange(size ** len(self.vectors), dtype=np.uint32).reshape(self.shape(size))
        return np.roll(sites, np.negative(offset), range(sites.ndim)).ravel()
