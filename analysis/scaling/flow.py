"""An end of a critical phase, from Kosterlitz's flow of the stiffness with the size.

Let z be the distance of the stiffness from the value at which a perturbation becomes relevant.
Then dz/d ln L = −(z² − Δ)(1 + z/2 + …), where Δ depends on the control alone. Inside the phase
Δ > 0 and z comes to rest. At its end Δ = 0, and z falls as 1/ln L.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import least_squares
from scipy.special import softmax

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.scaling.spin_waves import Stiffness
from critsweep.analysis.transitions.thresholds import FEWEST_SIZES, FLOW_WINDOW

_STEPS = 8  # of the integration
_FEWEST_POINTS = 12
_FAR = 11  # a rise in χ² beyond which no weight is left
# The parameters are the critical point; z at the smallest size, as a cubic in the control; the
# slope and bend of ln(z² − Δ)/2; the flow's next two terms; three power corrections to x; and two
# for what is left of the other end's perturbation. The control is in units of the window. These
# are their priors' widths, about 0.
_PRIORS = np.array([3, 3, 3, 0.5, 0.1, 3, 1, 0.5, 0.5, 0.1, 0.02, 0.01, 0.05, 0.1])
_SYSTEMATIC = slice(7, None)


class End(NamedTuple):
    """Vortices unbind at x = 1. The angle locks onto q directions at x = q²/16."""

    locking: int = 0  # q, or 0 for the vortices
    other: int | None = None  # the same of the phase's other end, if it has one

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
    point, others = main.point, [_fit(data[r], end).point for r in choices if _enough(data[r])]
    excess = [(e.value - point.value) ** 2 - max(0, e.error**2 - point.error**2) for e in others]
    value, error = _profiled(main)
    noise = error * point.parts["monte_carlo"] / point.error
    fit = np.sqrt(error**2 - noise**2 + max(0, sum(excess) / max(1, len(excess))))
    return replace(main, point=Estimate.from_parts(value, monte_carlo=noise, fit=fit))


def _profiled(best: Flow) -> tuple[float, float]:
    """The median, and an error of which twice holds 95%. χ² is no parabola: it rises slowly
    towards z = 0, where there is no flow to see."""
    span = float(np.ptp(best.data.controls))
    profile, scale = {best.parameters[0]: 0.0}, max(1, best.chi2 / best.dof)
    for sign in (-1, 1):
        p, step = best.parameters.copy(), min(best.point.error / span, 0.08) / 1.5
        while abs(p[0]) < 1 and profile[p[0]] < _FAR:
            p[0], step = p[0] + sign * step, 1.2 * step
            found = least_squares(
                lambda rest, at: _misfits(np.r_[at, rest], best.end, best.data),
                p[1:],
                x_scale="jac",
                ftol=1e-4,
                args=(p[0],),
            )
            p[1:], profile[p[0]] = found.x, (2 * found.cost - best.chi2) / scale
    fine = np.linspace(min(profile), max(profile), 2000)
    weights = softmax(-PchipInterpolator(*np.transpose(sorted(profile.items())))(fine) / 2)
    median = np.quantile(fine, 0.5, weights=weights, method="inverted_cdf")
    reach = np.quantile(np.abs(fine - median), 0.9545, weights=weights, method="inverted_cdf")
    return float(best.point.value + span * (median - best.parameters[0])), float(span * reach / 2)


def _enough(data: Stiffness) -> bool:
    few = min(len(set(data.sizes)), len(set(data.controls))) < FEWEST_SIZES
    return not few and len(data.x) >= _FEWEST_POINTS


def _fit(data: Stiffness, end: End) -> Flow:
    if not _enough(data):
        raise Unanswerable(
            "too few sizes and control values lie near the end of the critical phase"
        )
    t = _reduced(data, data.controls)
    slope, level = np.polyfit(t, end.distance(data.x), 1)
    start = np.zeros(len(_PRIORS))
    start[:3] = (0.2 - level) / slope, level + 0.05, slope
    found = least_squares(_misfits, start, x_scale="jac", args=(end, data))
    chi2, dof = 2 * found.cost, len(data.x) - 4
    curvature = found.jac.T @ found.jac / max(1, chi2 / dof)
    total, noise = (np.linalg.inv(curvature[:n, :n])[0, 0] for n in (None, _SYSTEMATIC.start))
    reduced = Estimate.from_parts(found.x[0], monte_carlo=noise**0.5, fit=(total - noise) ** 0.5)
    middle = float(data.controls.min() + data.controls.max()) / 2
    return Flow(end, data, found.x, reduced.linear(float(np.ptp(data.controls)), middle), chi2, dof)


def _misfits(p: np.ndarray, end: End, data: Stiffness) -> np.ndarray:
    x = _stiffness(p, end, data, data.sizes, data.controls, raw=True)
    outside = np.minimum(0, np.polyval(p[4:0:-1], p[0])) / 0.005  # at the end, z falls from above
    return np.concatenate([np.log(x / data.x) / data.errors, p / _PRIORS, [outside]])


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
    x = end.at(z.clip(-1.5, 9))
    if end.other is not None:
        corrections += (p[12] + p[13] * t) * r ** (-2 * End(end.other).distance(x).clip(0.3))
    return x * np.exp(corrections * raw)
