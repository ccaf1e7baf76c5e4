"""Local features: numbers for each cell, in which an order can show.

Any symmetry of the spins or the lattice rotates a family's features among themselves, and keeps
lengths. So an order parameter's length needs no symmetry to be declared.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from critsweep.sims.model import Model
from critsweep.sims.packing import unpack

Family = Literal["sites", "bonds"]
FAMILIES: tuple[Family, ...] = ("sites", "bonds")


@dataclass(frozen=True)
class Cells:
    """Configurations as [configuration, *cell, site in the cell], and any components last."""

    model: Model
    axes: int  # of the cell's position
    spins: np.ndarray  # state indices, or a continuous spin's components

    @classmethod
    def of(cls, model: Model, size: int, axes: int, packed: np.ndarray) -> Cells:
        spins = unpack(packed, shape := model.shape(size), model.states)
        components = () if model.states else model.spin_axes or (1,)
        return cls(model, axes, spins.reshape(len(packed), *shape[:axes], -1, *components))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.spins.shape[1 : self.axes + 1]

    def shuffled(self, rng: np.random.Generator) -> Cells:
        """Moved, and turned or relabelled, at random, as a chain may keep to one ordered state."""
        moved, each = self.spins, np.arange(len(self.spins))
        shifts = rng.integers(self.shape, size=(len(each), self.axes))
        for axis, (length, shift) in enumerate(zip(self.shape, shifts.T, strict=True), 1):
            source = (np.arange(length) - shift[:, None]) % length
            moved = moved.swapaxes(1, axis)[each[:, None], source].swapaxes(1, axis)
        moved = np.ascontiguousarray(moved)
        if not self.model.states and getattr(self.model.definition, "isotropic", False):
            turns = np.linalg.qr(rng.normal(size=(len(moved), *moved.shape[-1:] * 2)))[0]
            turns *= rng.choice([-1, 1], (len(moved), 1, moved.shape[-1]))
            moved = np.einsum("n...c,nkc->n...k", moved, turns.astype(np.float32))
        if self.model.definition.interchangeable:
            for spins, names in zip(moved, self._new_names(rng), strict=True):
                names.take(spins, out=spins)
        return Cells(self.model, self.axes, moved)

    def _new_names(self, rng: np.random.Generator) -> np.ndarray:
        """[configuration, state]. The commonest state takes each name in turn. By chance alone,
        one name might prevail, and the order would look lopsided."""
        swappable, states = np.array(self.model.definition.interchangeable), self.model.states
        counts = np.array([np.bincount(spins.ravel(), minlength=states) for spins in self.spins])
        commonest = swappable == swappable[counts[:, swappable].argmax(axis=1), None]
        in_turn = rng.permutation(np.resize(rng.permutation(swappable), len(counts)))
        given = np.tile(swappable, (len(counts), 1))
        others = given[given != in_turn[:, None]].reshape(len(counts), -1)
        given[commonest], given[~commonest] = in_turn, rng.permuted(others, axis=1).ravel()
        names = np.tile(np.arange(states, dtype=np.uint8), (len(counts), 1))
        names[:, swappable] = given
        return names

    def features(self, family: Family) -> Iterator[np.ndarray]:
        """Each as [configuration, *cell]."""
        sites = np.moveaxis(self.spins, self.axes + 1, 0)
        if family == "sites":
            return (
                feature for spins in sites for feature in site_features(spins, self.model.states)
            )
        pairs = (
            (sites[first], np.roll(sites[second], np.negative(step), range(1, self.axes + 1)))
            for first, step, second in self._bonds(len(sites))
        )
        return (feature for pair in pairs for feature in self._bond_features(*pair))

    def _bonds(self, basis: int) -> list[tuple[int, tuple[int, ...], int]]:
        if lattice := self.model.lattice:
            return [(a[-1], b[:-1], b[-1]) for a, b in lattice.shell(1)]
        steps = np.eye(self.axes, dtype=int).tolist()
        return [(site, tuple(step), site) for site in range(basis) for step in steps]

    def _bond_features(self, a: np.ndarray, b: np.ndarray) -> Iterator[np.ndarray]:
        if self.model.states:
            yield a == b
            return
        yield np.einsum("...c,...c", a, b)
        if a.shape[-1] == 2:  # the chirality
            yield a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def site_features(spins: np.ndarray, states: int) -> Iterator[np.ndarray]:
    """Whether a site holds each state; or a continuous spin's components, then their products."""
    if states:
        yield from (spins == state for state in range(states))
        return
    components = np.moveaxis(spins, -1, 0)
    yield from components
    for i, j in itertools.combinations_with_replacement(range(len(components)), 2):
        yield components[i] * components[j] * (1 if i == j else 2**0.5)
