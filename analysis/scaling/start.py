"""Where to start a collapse, with no guess."""

from contextlib import suppress
from itertools import pairwise

import numpy as np

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.scaling.collapse import Table
from critsweep.analysis.scaling.family import Scaling
from critsweep.analysis.statistics.lines import fit_line, shrink_exponent

_EXPONENTS = np.geomspace(0.2, 3.5, 20)
_LARGEST_SIZES = 4
_MOST_POINTS = 100  # of one size
_FEWEST_SHARED = 3


def near_peaks(table: Table) -> Scaling:
    """For grids that each span their size's peak, and so close in as the peaks do."""
    sizes = np.unique(table.sizes)
    sizes = sizes[[np.count_nonzero(table.sizes == size) > 1 for size in sizes]]
    grids = [table.controls[table.sizes == size] for size in sizes]
    spans, centres = np.reshape([(np.ptp(grid), grid.mean()) for grid in grids], (-1, 2)).T
    exponent = max(0.2, shrink_exponent(sizes, spans, None).value)
    point, found = fit_line(sizes**-exponent, centres, spans).intercept.value, []
    # A grid that was given, not zoomed, says little of the exponent.
    for start in ((point, exponent), (centres[-1], 1.0), (centres[-1], 2.0)):
        with suppress(Unanswerable):
            scaling = Scaling(table, start).settled()
            found.append((scaling.central.chi2, scaling))
            if scaling.central.chi2 < 2 * scaling.central.dof:
                break
    for start in () if found else starts(table, 3):
        with suppress(Unanswerable):
            scaling = Scaling(table, start).settled()
            found.append((scaling.central.chi2, scaling))
    if not found:
        raise Unanswerable("no collapse converged")
    return min(found, key=lambda pair: pair[0])[1]


def starts(table: Table, count: int) -> list[tuple[float, float]]:
    """Pairs (x_c, 1/ν), best first, whose zoom maps each size's curve onto the next smaller's.

    A pair is judged by the share of the curves' variation that it leaves unexplained. χ² would
    favour the flat tails, where any pair does well.
    """
    sizes = np.unique(table.sizes)[-_LARGEST_SIZES:]
    curves = [_thinned(table[table.sizes == size]) for size in sizes]
    grid = curves[-1].controls
    points = np.interp(np.linspace(0, len(grid) - 1, 200), np.arange(len(grid)), grid)
    shares = [_unexplained(small, large, points) for small, large in pairwise(curves)]
    score = np.mean(np.sqrt(shares), axis=0)
    found: list[tuple[float, float]] = []
    while len(found) < count and score.min() < 1:
        row, column = np.unravel_index(score.argmin(), score.shape)
        found.append((float(points[row]), float(_EXPONENTS[column])))
        score[max(0, row - 15) : row + 16, max(0, column - 4) : column + 5] = np.inf
    if not found:
        raise Unanswerable("no rescaling makes the curves of different sizes alike")
    return found


def size_exponent(table: Table, start: tuple[float, float]) -> float:
    """b in value ∝ L^b, from each size's magnitude over the range of u that all of them cover."""
    sizes = np.unique(table.sizes)[-_LARGEST_SIZES:]
    curves = [table[table.sizes == size] for size in sizes]
    grids = [Scaling(curve, start).u for curve in curves]
    shared = np.linspace(max(u[0] for u in grids), min(u[-1] for u in grids))
    heights = [
        np.abs(np.interp(shared, u, curve.values[:, 0])).mean()
        for u, curve in zip(grids, curves, strict=True)
    ]
    return float(np.polyfit(np.log(sizes), np.log(np.maximum(heights, 1e-300)), 1)[0])


def _thinned(curve: Table) -> Table:
    return curve[np.arange(0, len(curve.sizes), -(-len(curve.sizes) // _MOST_POINTS))]


def _unexplained(small: Table, large: Table, points: np.ndarray) -> np.ndarray:
    """For each x_c in `points` and each 1/ν. It is 1 where the two curves hardly overlap."""
    zoom = (large.sizes[0] / small.sizes[0]) ** _EXPONENTS[:, None]
    centre = points[:, None, None]
    mapped = centre + (large.controls - centre) * zoom
    shared = (small.controls[0] <= mapped) & (mapped <= small.controls[-1])
    count = shared.sum(axis=2, keepdims=True)

    def mean(terms: np.ndarray) -> np.ndarray:
        return (terms * shared).sum(axis=2, keepdims=True) / count.clip(1)

    seen, expected = large.values[:, 0], np.interp(mapped, small.controls, small.values[:, 0])
    if small.gain is not None:
        expected *= np.sqrt(mean(seen**2) / mean(expected**2).clip(1e-300))
    elif small.scales[0]:
        expected += mean(seen - expected)
    misfit, variation = mean((seen - expected) ** 2), mean((seen - mean(seen)) ** 2)
    # A few points can agree by luck.
    share = misfit / variation.clip(1e-300) * (count / (count - _FEWEST_SHARED + 1).clip(1)) ** 2
    return np.where((count >= _FEWEST_SHARED) & (variation > 0), share, 1).clip(max=1)[..., 0]
