"""The order parameter across the control values of one size, and where its variance peaks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # its `signal` takes half a second to import, so it loads on first use

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.scaling.collapse import Table
from critsweep.analysis.statistics.ensemble import STATISTICS, Ensemble
from critsweep.analysis.transitions.thresholds import LEAST_PEAK, PEAK_WINDOW


def table_of(points: Sequence[Ensemble], *names: str) -> Table:
    """Points too frozen to have these statistics, or their errors, are left out."""
    values, covariance = map(np.array, zip(*(p.measure(*names) for p in points), strict=True))
    sizes, controls = np.transpose([(point.size, point.control) for point in points])
    table = Table(sizes, controls, values, covariance, tuple(STATISTICS[n].scales for n in names))
    table = table[np.isfinite(values).all(axis=1) & np.isfinite(covariance).all(axis=(1, 2))]
    spectrum = np.linalg.eigvalsh(table.covariance)
    return table[spectrum[:, 0] > 1e-10 * spectrum[:, -1]]


class Profile:
    def __init__(self, points: Iterable[Ensemble]) -> None:
        self.points = sorted(points, key=lambda point: point.control)
        self.size = self.points[0].size
        self.controls = np.array([point.control for point in self.points])
        self.mean = np.array([point.order.mean(dtype=float) for point in self.points])
        self.variance = np.array([point.order.var(dtype=float) for point in self.points])

    def error(self, name: str) -> np.ndarray:
        return np.nan_to_num(np.sqrt([point.measure(name)[1][0, 0] for point in self.points]))

    def step_errors(self) -> np.ndarray:
        """Of the mean's change from each point to the next."""
        error = self.error("mean")
        return np.hypot(error[1:], error[:-1])

    def peaks(self) -> np.ndarray:
        """The control values of the variance's significant maxima, short of either end."""
        top = self.variance.max()
        found, shape = scipy.signal.find_peaks(self.variance, height=LEAST_PEAK * top, prominence=0)
        noise = self.variance * self.error("log_variance")
        base = np.where(
            self.variance[shape["left_bases"]] > self.variance[shape["right_bases"]],
            shape["left_bases"],
            shape["right_bases"],
        )
        needed = np.maximum(5 * np.hypot(noise[found], noise[base]), 0.3 * self.variance[found])
        return self.controls[found[shape["prominences"] > needed]]

    def window(self) -> tuple[float | None, float | None]:
        """Where the variance falls well below its peak on each side, if it does."""
        top = int(self.variance.argmax())
        level = PEAK_WINDOW * self.variance[top]
        low = np.flatnonzero(self.variance < level)

        def edge(outside: int, inside: int) -> float:
            pair = [outside, inside]
            return float(np.interp(level, self.variance[pair], self.controls[pair]))

        before, after = low[low < top], low[low > top]
        return (
            edge(before[-1], before[-1] + 1) if len(before) else None,
            edge(after[0], after[0] - 1) if len(after) else None,
        )

    def window_or_ends(self) -> tuple[float, float]:
        lower, upper = self.window()
        first, last = self.controls[[0, -1]]
        return first if lower is None else lower, last if upper is None else upper

    def summit(self) -> tuple[Estimate, Estimate] | None:
        """The pseudo-critical point, where the variance peaks, and the peak's width."""
        table = table_of(self.points, "log_variance")
        if len(table.sizes) < 3:
            return None
        centre, span = table.controls.mean(), np.ptp(table.controls)
        x, weights = (table.controls - centre) / span, table.covariance[:, 0, 0] ** -0.5
        degree = int(np.clip(len(x) - 2, 2, 4))
        best, covariance = np.polyfit(x, table.values[:, 0], degree, w=weights, cov="unscaled")
        draws = np.random.default_rng(0).multivariate_normal(best, covariance, 200)
        fine = np.linspace(x[0], x[-1], 2001)
        curves = np.vstack([best, draws]) @ np.vander(fine, degree + 1).T
        places = centre + span * fine[curves.argmax(axis=1)]
        widths = span * (curves > curves.max(axis=1, keepdims=True) + np.log(0.7)).mean(axis=1)
        if curves[0].argmax() in (0, len(fine) - 1):
            return None
        # With few points the polynomial cannot follow the peak, which may lie anywhere in a step.
        floor = span / len(fine) if len(x) > 5 else span / (len(x) - 1) / np.sqrt(12)
        place, width = (Estimate(float(v[0]), float(max(v.std(), floor))) for v in (places, widths))
        return place, width


class Summits(NamedTuple):
    sizes: np.ndarray
    places: np.ndarray
    place_errors: np.ndarray
    widths: np.ndarray
    width_errors: np.ndarray


def summits_of(profiles: Iterable[Profile]) -> Summits:
    found = [(profile.size, summit) for profile in profiles if (summit := profile.summit())]
    rows = [(size, x.value, x.error, width.value, width.error) for size, (x, width) in found]
    return Summits(*np.reshape(rows, (-1, 5)).T)


def profiles_of(points: Iterable[Ensemble]) -> list[Profile]:
    by_size: dict[int, list[Ensemble]] = {}
    for point in points:
        by_size.setdefault(point.size, []).append(point)
    return [Profile(by_size[size]) for size in sorted(by_size)]
