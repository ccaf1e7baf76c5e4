"""One least-squares fit of the scaling form. Only x_c, 1/ν and c are non-linear, so the rest is
solved exactly at each step (variable projection)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import lstsq
from scipy.optimize import least_squares
from scipy.special import chdtrc

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.scaling.ansatz import Ansatz, Expansion

_REACH = np.array([np.inf, 4.0, 1.0])  # how far x_c, 1/ν and c (over the span of x) may move


@dataclass(frozen=True)
class Table:
    """Observables at points (size, control). Points are independent; their columns need not be."""

    sizes: np.ndarray
    controls: np.ndarray
    values: np.ndarray  # point, observable
    covariance: np.ndarray  # point, observable, observable
    scales: tuple[bool, ...]  # which observables are logarithms of something with a dimension
    # For one that has no logarithm: its values, roughly, by which to multiply b ln L + a t.
    gain: np.ndarray | None = None  # point
    # Points of one size that share noise, in order, correlate as exp(-their distance in this).
    chain: np.ndarray | None = None  # point

    def __getitem__(self, keep: np.ndarray) -> Table:
        columns = (self.sizes, self.controls, self.values, self.covariance)
        sizes, controls, values, covariance = (column[keep] for column in columns)
        gain, chain = (None if c is None else c[keep] for c in (self.gain, self.chain))
        return Table(sizes, controls, values, covariance, self.scales, gain, chain)


@dataclass(frozen=True)
class Collapse:
    expansion: Expansion
    critical_point: Estimate
    inverse_nu: Estimate
    size_exponent: Estimate  # b, of the first observable; 0 if it has no dimension
    u: np.ndarray  # for each point
    collapsed: np.ndarray  # for each point and observable, A less every term but f
    influence: np.ndarray  # each point's share of the variance of x_c, and of 1/ν
    chi2: float
    dof: int
    misfits: np.ndarray  # the fit less the data, whitened

    @property
    def answer(self) -> tuple[float, float]:
        return self.critical_point.value, self.inverse_nu.value

    @property
    def akaike(self) -> float:
        return self.chi2 - 2 * self.dof

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.dof, self.chi2))


def collapse(
    table: Table, ansatz: Ansatz, expansion: Expansion, start: tuple[float, float]
) -> Collapse:
    """Fit from `start` = (x_c, 1/ν). Errors grow by sqrt(χ²/dof) where that exceeds 1."""
    roles = np.array([role for scales in table.scales for role in expansion.roles(scales)])
    held = np.array(
        [ansatz.critical_point, ansatz.inverse_nu, None if expansion.analytic else 0], float
    )
    free = np.isnan(held)
    dof = table.values.size - int(free.sum()) - len(roles)
    if dof < 2 or np.ptp(table.controls) == 0 or np.ptp(table.sizes) == 0:
        raise Unanswerable("too few points near the transition for a collapse")
    whiten = np.linalg.inv(np.linalg.cholesky(table.covariance))
    target = _unchained(table, np.einsum("pij,pj->pi", whiten, table.values)).ravel()
    # a is of order 1 over the span of x. Where ω = 1/ν, nothing else tells a t from g.
    priors = np.eye(len(roles))[roles == "a"]
    target = np.append(target, np.zeros(len(priors)))
    span = np.ptp(table.controls)
    units = np.array([span * table.sizes.min() / table.sizes.max(), 1.0, 1 / span])
    design_at = _designer(table, ansatz, expansion)

    def parameters(shift: np.ndarray) -> np.ndarray:
        moved = np.where(free, [*start, 0.0], held)
        moved[free] += shift * units[free]
        return moved

    def solve(shift: np.ndarray) -> tuple[np.ndarray, ...]:
        design = design_at(parameters(shift))
        weighted = np.vstack([_unchained(table, whiten @ design).reshape(-1, len(roles)), priors])
        coefficients = lstsq(weighted, target, lapack_driver="gelsy", check_finite=False)[0]
        return weighted @ coefficients - target, design, coefficients, weighted

    def residuals(shift: np.ndarray) -> np.ndarray:
        # Where the data hardly constrain c, a broad prior keeps u(t) from bending back.
        return np.append(solve(shift)[0], 3 * shift[-1] * expansion.analytic)

    bounds = -_REACH[free], _REACH[free]
    fit = least_squares(residuals, np.zeros(free.sum()), bounds=bounds, max_nfev=60, ftol=1e-6)
    if not fit.success or fit.active_mask.any() or np.linalg.matrix_rank(fit.jac) < free.sum():
        raise Unanswerable("the collapse did not converge")

    misfits, design, coefficients, weighted = solve(fit.x)
    misfit, best = float(misfits @ misfits), parameters(fit.x)
    response = np.zeros((3, len(fit.jac)))
    response[free] = np.linalg.pinv(fit.jac) * units[free, None]
    errors = np.linalg.norm(response, axis=1) * np.sqrt(max(1, misfit / dof))
    power = Estimate(0, 0)
    if table.scales[0]:
        # Its own noise is independent of that which reaches it through x_c, 1/ν and c.
        b, steps = list(roles).index("b"), np.eye(len(fit.x)) * 1e-4
        slopes = np.array([solve(fit.x + step)[2][b] - coefficients[b] for step in steps]) / 1e-4
        own, through = np.linalg.pinv(weighted)[b], slopes @ np.linalg.pinv(fit.jac)
        error = np.linalg.norm([*own, *through]) * np.sqrt(max(1, misfit / dof))
        power = Estimate(float(coefficients[b]), float(error))
    data = slice(table.values.size)
    return Collapse(
        expansion,
        critical_point=Estimate(float(best[0]), float(errors[0])),
        inverse_nu=Estimate(float(best[1]), float(errors[1])),
        size_exponent=power,
        u=_scaling_variable(table, ansatz, best),
        collapsed=table.values - design @ (coefficients * (roles != "f")),
        influence=(response[:2, data] ** 2).reshape(2, len(table.sizes), -1).sum(axis=2),
        chi2=misfit,
        dof=dof,
        misfits=misfits[data],
    )


def _unchained(table: Table, whitened: np.ndarray) -> np.ndarray:
    """Each point less what the one before it predicts, which leaves the points independent."""
    if table.chain is None:
        return whitened
    shared = np.append(0, np.exp(-np.abs(np.diff(table.chain))) * (np.diff(table.sizes) == 0))
    return ((whitened.T - shared * np.roll(whitened, 1, axis=0).T) / np.sqrt(1 - shared**2)).T


def _scaling_variable(table: Table, ansatz: Ansatz, parameters: np.ndarray) -> np.ndarray:
    t = table.controls - parameters[0]
    field = t * np.exp((parameters[2] * t).clip(-20, 20))
    return ansatz.variable(field, table.sizes, parameters[1])


def _designer(
    table: Table, ansatz: Ansatz, expansion: Expansion
) -> Callable[[np.ndarray], np.ndarray]:
    """What gives the linear terms at (x_c, 1/ν, c), as [point, observable, coefficient]."""
    relative, span = table.sizes[:, None] / table.sizes.min(), np.ptp(table.controls)
    gain = 1 if table.gain is None else table.gain[:, None]
    logarithm = gain * np.log(relative)
    edges = np.cumsum([0, *(len(expansion.roles(scales)) for scales in table.scales)]).tolist()
    degrees, factors = np.arange(expansion.degree + 1), np.ones((len(relative), 1))
    if expansion.omega is not None:
        corrected = np.arange(len(degrees) + expansion.correction_degree + 1) >= len(degrees)
        degrees = np.append(degrees, np.arange(expansion.correction_degree + 1))
        factors = relative ** (-expansion.omega * corrected)

    def design(parameters: np.ndarray) -> np.ndarray:
        u = _scaling_variable(table, ansatz, parameters)
        if expansion.stretch:
            u = np.arcsinh(expansion.stretch * u / (u.max() - u.min()))
        u -= u.min()
        chebyshev = np.cos(np.arccos(2 * u / u.max() - 1)[:, None] * degrees)
        t = (table.controls[:, None] - parameters[0]) / span
        columns = np.concatenate([factors * chebyshev, logarithm, gain * t], axis=1)
        terms = np.zeros((len(u), len(table.scales), edges[-1]))
        for observable, (start, stop) in enumerate(pairwise(edges)):
            terms[:, observable, start:stop] = columns[:, : stop - start]
        return terms

    return design
