"""A few counts that any configuration has, however many states its sites take."""

import numpy as np

from critsweep.sims.packing import pack
from critsweep.sims.protocol import LatticeModel, Samples


def census(lattices: np.ndarray, states: int, interchangeable: tuple[int, ...]) -> np.ndarray:
    """For each configuration of state indices: each state's sites, and each axis's equal pairs.

    Interchangeable states are ranked by population, since their names mean nothing.
    """
    rows = lattices.reshape(len(lattices), -1)
    populations = np.array([np.bincount(row, minlength=states) for row in rows])
    populations[:, list(interchangeable)] = np.sort(populations[:, list(interchangeable)], axis=1)
    equal = [lattices == np.roll(lattices, 1, axis) for axis in range(1, lattices.ndim)]
    return np.column_stack([populations, *(pairs.reshape(rows.shape).sum(1) for pairs in equal)])


def vector_census(spins: np.ndarray) -> np.ndarray:
    """For continuous spins, components last: the mean's length, the mean square, and bonds."""
    axes = tuple(range(1, spins.ndim - 1))
    others = [spins, *(np.roll(spins, 1, axis) for axis in axes)]
    products = [(spins * other).sum(-1).mean(axes, dtype=float) for other in others]
    # Rounded, since a unit vector's length varies by rounding errors alone.
    return np.column_stack([np.linalg.norm(spins.mean(axes), axis=-1), *products]).round(5)


def with_classical_order(lattices: np.ndarray, model: LatticeModel) -> Samples:
    """With Potts's order parameter if the states may swap, and else the mean spin."""
    if not model.site_values:
        mean = lattices.reshape(len(lattices), -1, lattices.shape[-1]).mean(axis=1, dtype=float)
        return Samples(pack(lattices, 0), np.linalg.norm(mean, axis=1))
    states, flat = len(model.site_values), lattices.reshape(len(lattices), -1)
    shares = np.array([np.count_nonzero(flat == s, axis=1) for s in range(states)]) / flat.shape[1]
    order = np.array(model.site_values) @ shares
    if model.interchangeable:
        order = (states * shares.max(axis=0) - 1) / (states - 1)
    return Samples(pack(lattices, states), order)
