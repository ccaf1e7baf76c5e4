"""Finite-size scaling as a least-squares fit.

Each observable is modelled as

    A(x, L) = f(u) + L^-ω g(u) + b ln L,    u = (x - x_c) L^(1/ν),

with polynomials f and g. An observable with a scaling dimension enters as its logarithm, and
has the term in b. Only x_c and 1/ν are non-linear, so the rest is solved exactly at each step
(variable projection; Golub and Pereyra, SIAM J. Numer. Anal. 10, 413).
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.linalg import block_diag, lstsq
from scipy.optimize import least_squares
from scipy.stats import chi2

from critsweep.analysis.estimate import Estimate, Unanswerable


@dataclass(frozen=True)
class Table:
    """Observables at points (size, control). Points are independent; their columns need not be."""

    sizes: np.ndarray
    controls: np.ndarray
    values: np.ndarray  # point, observable
    covariance: np.ndarray  # point, observable, observable
    scales: tuple[bool, ...]  # which observables are logarithms of something with a dimension

    def __getitem__(self, keep: np.ndarray) -> "Table":
        columns = (self.sizes, self.controls, self.values, self.covariance)
        sizes, controls, values, covariance = (column[keep] for column in columns)
        return Table(sizes, controls, values, covariance, self.scales)


@dataclass(frozen=True)
class Ansatz:
    degree: int = 4
    omega: float | None = None  # None: no correction to scaling
    correction_degree: int = 2
    fixed: tuple[bool, bool] = (False, False)  # x_c, 1/ν: hold at the starting value?


@dataclass(frozen=True)
class Collapse:
    ansatz: Ansatz
    critical_point: Estimate
    inverse_nu: Estimate
    size_exponents: np.ndarray  # b, for each observable
    corrections: np.ndarray  # L^-ω g(u), for each point and observable
    influence: np.ndarray  # each point's share of the variance of x_c, and of 1/ν
    chi2: float
    dof: int

    @property
    def p_value(self) -> float:
        return float(chi2.sf(self.chi2, self.dof))


def collapse(table: Table, ansatz: Ansatz, start: tuple[float, float]) -> Collapse:
    """Fit from `start` = (x_c, 1/ν). Errors grow by sqrt(χ²/dof) where that exceeds 1."""
    whiten = np.linalg.inv(np.linalg.cholesky(table.covariance))
    target = np.einsum("pij,pj->pi", whiten, table.values).ravel()
    free = ~np.array(ansatz.fixed)
    units = np.array([np.ptp(table.controls[table.sizes == table.sizes.max()]) or 1.0, 1.0])

    def parameters(shift: np.ndarray) -> np.ndarray:
        moved = np.array(start, float)
        moved[free] += shift * units[free]
        return moved

    def solve(shift: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        design = _design(table, ansatz, *parameters(shift))
        weighted = (whiten @ design).reshape(len(target), -1)
        coefficients = lstsq(weighted, target, lapack_driver="gelsy", check_finite=False)[0]
        return weighted @ coefficients - target, design, coefficients

    origin = np.zeros(free.sum())
    dof = len(target) - free.sum() - _design(table, ansatz, *start).shape[2]
    if dof < 2:
        raise Unanswerable("too few points near the transition for a collapse")
    reach = np.array([np.inf, 4.0])[free]
    fit = least_squares(lambda shift: solve(shift)[0], origin, bounds=(-reach, reach), max_nfev=60)
    if not fit.success or fit.active_mask.any() or np.linalg.matrix_rank(fit.jac) < free.sum():
        raise Unanswerable("the collapse did not converge")

    residuals, design, coefficients = solve(fit.x)
    misfit = float(residuals @ residuals)
    influence = np.zeros((2, len(table.sizes)))
    response = np.linalg.pinv(fit.jac) * units[free, None]
    influence[free] = (response**2).reshape(free.sum(), len(table.sizes), -1).sum(axis=2)
    errors = np.sqrt(influence.sum(axis=1) * max(1, misfit / dof))
    roles = np.concatenate([_roles(ansatz, scales) for scales in table.scales])
    exponents = np.zeros(len(table.scales))
    exponents[list(table.scales)] = coefficients[roles == "b"]
    critical_point, inverse_nu = map(Estimate, parameters(fit.x).tolist(), errors.tolist())
    corrections = design @ (coefficients * (roles == "g"))
    return Collapse(
        ansatz, critical_point, inverse_nu, exponents, corrections, influence, misfit, int(dof)
    )


def _roles(ansatz: Ansatz, scales: bool) -> list[str]:
    corrections = 0 if ansatz.omega is None else ansatz.correction_degree + 1
    return ["f"] * (ansatz.degree + 1) + ["g"] * corrections + ["b"] * scales


def _design(table: Table, ansatz: Ansatz, critical_point: float, inverse_nu: float) -> np.ndarray:
    relative = table.sizes / table.sizes.min()
    u = (table.controls - critical_point) * relative**inverse_nu
    u = 2 * (u - u.min()) / (np.ptp(u) or 1) - 1
    columns = [chebvander(u, ansatz.degree)]
    if ansatz.omega is not None:
        columns.append(relative[:, None] ** -ansatz.omega * chebvander(u, ansatz.correction_degree))
    logarithm = [np.log(relative)[:, None]]
    design = block_diag(*(np.hstack(columns + logarithm * scales) for scales in table.scales))
    return design.reshape(len(table.scales), len(u), -1).swapaxes(0, 1)
