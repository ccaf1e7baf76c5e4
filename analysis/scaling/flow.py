"""An end of a critical phase, from Kosterlitz's flow of the stiffness with the size.

Let z be the distance of the stiffness from the value at which a perturbation becomes relevant.
Then dz/d ln L = −(z² − Δ)(1 + z/2 + …), where Δ depends on the control alone. Inside the phase
Δ > 0 and z comes to rest. At its end Δ = 0, and z falls as 1/ln L.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.scaling.spin_waves import Stiffness
from critsweep.analysis.transitions.thresholds import FEWEST_SIZES, FLOW_WINDOW

_STEPS = 8  # of the integration
# The parameters are the critical point; z at the smallest size, as a cubic in the control; the
# slope and bend of ln(z² − Δ)/2; the flow's next two terms; and three power corrections to x. The
# control is in units of the window. These are their priors' widths, about 0.
_PRIORS = np.array([3, 3, 3, 0.5, 0.1, 3, 1, 0.5, 0.5, 0.1, 0.02, 0.01])
_SYSTEMATIC = slice(7, None)


class End(NamedTuple):
    """Vortices unbind at x = 1. The angle locks onto q directions at x = q²/16."""

    locking: int = 0  # q, or 0 for the vortices

    @property
    def stiffness(self) -> float:
        return self.locking**2 / 16 or 1

    def distance(self, x: np.ndarray) -> np.ndarray:
        return 2 * ((x / self.stiffness) ** (-1 if self.locking else 1) - 1)

    def at(self, z: np.ndarray | float) -> np.ndarray:
        return self.stiffness * (1 + np.asarray(z) / 2) ** (-1 if self.locking else 1)


@dataclass(frozen=True)
class Flow:
    end: End
    data: Stiffness  # the points that were fitted
    parameters: np.ndarray
    point: Estimate
    chi2: float
    dof: int

    def stiffness(self, sizes: np.ndarray, controls: np.ndarray, raw: bool = False) -> np.ndarray:
        """`raw`: as it is measured, with its power corrections."""
        return _stiffness(self.parameters, self.end, self.data, sizes, controls, raw)


def flow(data: Stiffness, end: End) -> Flow:
    """The fit of all sizes. Its error holds what other choices of points change beyond noise."""
    low, high = FLOW_WINDOW
    z, controls = end.distance(data.x), np.unique(data.controls)
    near = [x for x in controls if np.median(z[data.controls == x]) < high]
    data = data[np.isin(data.controls, near) & (z > low - 0.2)]
    # A cut on the fitted z, unlike one on the measured z, favours no sign of the noise.
    z = end.distance(_fit(data, end).stiffness(data.sizes, data.controls))
    main = _fit(data[z > low], end)
    choices = [z > 0.05, *((z > low) & (data.sizes > L) for L in np.unique(data.sizes)[:-3][:2])]
    others = [_fit(data[rows], end).point for rows in choices if _enough(data[rows])]
    point = main.point
    excess = [(e.value - point.value) ** 2 - max(0, e.error**2 - point.error**2) for e in others]
    fit = np.sqrt(point.parts["fit"] ** 2 + max(0, sum(excess) / max(1, len(excess))))
    point = Estimate.from_parts(point.value, monte_carlo=point.parts["monte_carlo"], fit=fit)
    return Flow(end, main.data, main.parameters, point, main.chi2, main.dof)


def _enough(data: Stiffness) -> bool:
    few = min(len(set(data.sizes)), len(set(data.controls))) < FEWEST_SIZES
    return not few and len(data.x) >= len(_PRIORS)


def _fit(data: Stiffness, end: End) -> Flow:
    if not _enough(data):
        raise Unanswerable(
            "too few sizes and control values lie near the end of the critical phase"
        )

    def misfits(p: np.ndarray) -> np.ndarray:
        x = _stiffness(p, end, data, data.sizes, data.controls, raw=True)
        return np.concatenate([np.log(x / data.x) / data.errors, p / _PRIORS])

    t = _reduced(data, data.controls)
    slope, level = np.polyfit(t, end.distance(data.x), 1)
    start = np.zeros(len(_PRIORS))
    start[:3] = (0.2 - level) / slope, level + 0.05, slope
    found = least_squares(misfits, start, x_scale="jac")
    chi2, dof = 2 * found.cost, len(data.x) - 4
    curvature = found.jac.T @ found.jac / max(1, chi2 / dof)
    total, noise = (np.linalg.inv(curvature[:n, :n])[0, 0] for n in (None, _SYSTEMATIC.start))
    reduced = Estimate.from_parts(found.x[0], monte_carlo=noise**0.5, fit=(total - noise) ** 0.5)
    middle = float(data.controls.min() + data.controls.max()) / 2
    return Flow(end, data, found.x, reduced.linear(float(np.ptp(data.controls)), middle), chi2, dof)


def _reduced(data: Stiffness, controls: np.ndarray) -> np.ndarray:
    return (controls - data.controls.min()) / np.ptp(data.controls) - 0.5


def _stiffness(
    p: np.ndarray, end: End, data: Stiffness, sizes: np.ndarray, controls: np.ndarray, raw: bool
) -> np.ndarray:
    t, r, first = _reduced(data, controls), sizes / data.sizes.min(), np.poly1d(p[4:0:-1])
    fugacity = first(p[0]) * np.exp(np.clip(p[5] * (t - p[0]) + p[6] * (t - p[0]) ** 2, -9, 3))
    z, step = first(t), np.log(r) / _STEPS
    gap = z**2 - fugacity**2

    def rate(z: np.ndarray) -> np.ndarray:
        z = z.clip(-1, 3)
        return -(z**2 - gap) * (1 + z / 2 + p[7] * z**2 + p[8] * gap.clip(-1, 1))

    for _ in range(_STEPS):
        z = z + step * rate(z + step / 2 * rate(z))
    # S(k) has a smooth background, which fades as L^(η − 2).
    corrections = (p[9] + p[10] * t) * r ** (0.25 / end.stiffness - 2) + p[11] * r**-3.0
    return end.at(z.clip(-1.5, 9)) * np.exp(corrections * raw)
