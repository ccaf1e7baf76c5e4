"""Configurations as images, each site where it lies on its lattice."""

from typing import Any

import numpy as np

from critsweep.analysis.report.figure import Panel

_PIXELS = 480


def picture(title: str, spins: np.ndarray, values: np.ndarray, plane: np.ndarray | None) -> Panel:
    """`spins` holds indices into `values`. If there are none, its last axis holds components.

    `plane` has the Cartesian positions of the configuration's first sites, which form a plane or
    a line. Without it, the array's last two axes are drawn.
    """
    colours = _colours(spins, values)
    if plane is None:
        if colours.ndim > 3 and colours.shape[-2] <= 4 < colours.shape[-3]:  # a basis
            colours = colours.reshape(*colours.shape[:-3], -1, 4)
        colours = np.expand_dims(colours, 0)
        return Panel(title, "site", "row", image=colours.reshape(-1, *colours.shape[-3:])[0])
    image = _cells(plane, colours.reshape(-1, 4)[: len(plane)])
    return Panel(title, image=image, axes={"aspect": "equal", "xticks": [], "yticks": []})


def _colours(spins: np.ndarray, values: np.ndarray) -> np.ndarray:
    """RGBA. An angle is a hue, and a direction in space is a mixture of red, green and blue."""
    from matplotlib import colormaps

    if len(values):
        clock = values.shape[1:] == (2,) and np.allclose(np.square(values).sum(1), 1)
        if not clock:
            levels = 0.12 + 0.88 * spins / (len(values) - 1)  # none as white as the page
            return colormaps["Greys" if len(values) == 2 else "viridis"](levels)
        spins = values[spins]
    if spins.shape[-1] == 1:
        return colormaps["viridis"]((spins[..., 0] - spins.min()) / (np.ptp(spins) or 1))
    if spins.shape[-1] == 2:
        return colormaps["hsv"](np.arctan2(spins[..., 1], spins[..., 0]) / (2 * np.pi) % 1)
    mixture = (1 + spins[..., :3] / (abs(spins).max() or 1)) / 2
    return np.concatenate([mixture, np.ones_like(mixture[..., :1])], axis=-1)


def _cells(positions: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Each pixel takes the colour of the nearest site."""
    from scipy.spatial import KDTree

    tree = KDTree(positions)
    reach = 0.72 * np.median(tree.query(positions, 2)[0][:, 1])  # just fills a square's corners
    low, high = positions.min(0) - reach / 1.44, positions.max(0) + reach / 1.44
    step: Any = (high - low).max() / _PIXELS
    x, y = np.meshgrid(np.arange(low[0], high[0], step), np.arange(high[1], low[1], -step))
    nearest = tree.query(np.stack([x, y], axis=-1), distance_upper_bound=reach)[1]
    return np.vstack([colours, np.zeros(4)])[nearest]
