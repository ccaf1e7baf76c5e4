"""The overlap of two replicas of one realisation, which is a spin glass's order parameter."""

from functools import lru_cache

import numpy as np

from critsweep.sims.features.local import Cells
from critsweep.sims.model import Model

SECONDS = 1.5e-9  # nominal, for a component of a site


def overlaps(model: Model, size: int, axes: int, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each pair of packed configurations: q², the same one step from wavevector 0, and q.

    q is a tensor, with a component for each pair of the two spins' components. The last row is its
    trace, which a symmetry makes vanish on average.
    """
    first, second = (_spins(Cells.of(model, size, axes, packed)) for packed in (one, other))
    waves = _waves(model.shape(size)[:axes])
    local = np.einsum("ncsa,ncsb->nabc", first, second)
    q = (local.reshape(-1, len(waves)) @ waves).reshape(*local.shape[:3], -1) / model.sites(size)
    power = np.square(q).sum(axis=(1, 2))
    return np.array([power[:, 0], power[:, 1:].sum(axis=1) / axes, np.einsum("naa->n", q[..., 0])])


def _spins(cells: Cells) -> np.ndarray:
    """[configuration, cell, site in the cell, component]"""
    spins = components(cells.model)[cells.spins] if cells.model.states else cells.spins
    return spins.reshape(len(spins), -1, *spins.shape[-2:])


def components(model: Model) -> np.ndarray:
    """Of each state. Those that can be permuted are the corners of a simplex."""
    values, swappable = model.site_table.astype(np.float32), list(model.definition.interchangeable)
    if values.ndim > 1:
        return values
    if not swappable:
        return (values - values.mean())[:, None]
    corners = np.zeros((model.states, len(swappable) - 1), np.float32)
    corners[swappable] = np.linalg.svd(np.ones((1, len(swappable))))[2][1:].T
    return corners / np.linalg.norm(corners, axis=1).max()


@lru_cache(8)
def _waves(shape: tuple[int, ...]) -> np.ndarray:
    phases = 2 * np.pi * np.indices(shape).reshape(len(shape), -1).T / shape
    return np.hstack([np.ones((len(phases), 1)), np.cos(phases), np.sin(phases)], dtype=np.float32)
