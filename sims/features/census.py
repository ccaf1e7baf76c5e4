"""A few counts that any configuration has, however many states its sites take."""

import numpy as np


def census(lattices: np.ndarray, states: int, interchangeable: tuple[int, ...]) -> np.ndarray:
    """For each configuration of state indices: each state's sites, and each axis's equal pairs.

    Interchangeable states are ranked by population, since their names mean nothing.
    """
    rows = lattices.reshape(len(lattices), -1)
    populations = np.array([np.bincount(row, minlength=states) for row in rows])
    populations[:, list(interchangeable)] = np.sort(populations[:, list(interchangeable)])
    equal = [lattices == np.roll(lattices, 1, axis) for axis in range(1, lattices.ndim)]
    return np.column_stack([populations, *(pairs.reshape(rows.shape).sum(1) for pairs in equal)])
