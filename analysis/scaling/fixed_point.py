"""The critical point and its exponents, from ratios that stop depending on the size there.

At the critical coupling, up to corrections, ξ/L, U and V are constants, ⟨m²⟩ ∝ L^(−2β/ν), and every
slope ∝ L^(1/ν). All are fitted together under each kind of correction, and the fits are averaged
by their Bayesian evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, solve_triangular
from scipy.optimize import brentq
from scipy.special import ndtr, softmax

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.scaling.corrections import corrections
from critsweep.analysis.scaling.ratios import Ratios
from critsweep.analysis.transitions.thresholds import CERTAIN, FEWEST_SIZES, LARGE_CORRECTION


@dataclass(frozen=True)
class FixedPoint:
    shift: Estimate  # of the critical coupling, from that of the ratios
    inverse_nu: Estimate
    beta_over_nu: Estimate
    z: Estimate | None  # if a lifetime is among the quantities
    limits: list[Estimate]  # of the first two quantities
    omega: Estimate  # effective, over these sizes
    logarithms: float  # their probability
    hinted: bool  # whether the data have raised it
    remaining: float  # the largest correction at the largest size
    chi2: float
    dof: int

    @property
    def drifts(self) -> bool:
        return self.logarithms > 0.5

    @property
    def settled(self) -> bool:
        """Whether the largest size is near the limit, as it never is before a first-order jump."""
        return not self.drifts and self.remaining < LARGE_CORRECTION / 2


def fixed_point(ratios: Sequence[Ratios], limit: Estimate | None = None) -> FixedPoint:
    """`limit` is what other data say of ln ξ/L at infinite size."""
    sizes = np.array([each.size for each in ratios])
    values = np.concatenate([each.values for each in ratios])
    noise = block_diag(*(each.covariance for each in ratios))
    design, quantities, each = _design(ratios), ratios[0].quantities, len(ratios[0].values)
    top, first = slice(-FEWEST_SIZES * each, None), design.shape[1] - each  # of the constants
    plain = _solve(np.diag(np.diag(noise))[None, top, top], design[top], values[None, top])[0][0]
    omegas, priors, means, covariances = map(
        np.array, zip(*corrections(sizes, plain[1], ratios[-1].response, quantities), strict=True)
    )
    covariances, rows, targets = noise + covariances, design, values - means
    if limit:  # one more measurement, of that constant alone
        covariances = np.pad(covariances, ((0, 0), (0, 1), (0, 1)))
        covariances[:, -1, -1] = limit.error**2
        rows = np.vstack([design, np.eye(design.shape[1])[first]])
        targets = np.pad(targets, ((0, 0), (0, 1)), constant_values=limit.value)
    found, errors, chi2, evidence = _solve(covariances, rows, targets)
    logarithms = float(softmax(evidence + np.log(priors)) @ (omegas == 0))
    # No sizes could exclude a weak one, so it counts as far as the data raise its probability.
    before = float(priors @ (omegas == 0) / priors.sum())
    share = max(0, (logarithms - before) / (1 - before))
    fast, slow = (softmax(np.where(k, evidence, -np.inf)) for k in (omegas > 0, omegas == 0))
    # Where one is to be expected, the evidence cannot judge: a steady effective exponent is always
    # the simpler story.
    if quantities.crossover and (slow - fast) @ chi2 < CERTAIN:
        share = max(logarithms, before)
    weights = (1 - share) * fast + share * slow
    misfit, dof = float(weights @ chi2), len(rows) - design.shape[1]
    errors *= np.sqrt(max(1, misfit / dof))
    # The series of corrections is cut short. What it omits is to what it took off as the
    # corrections that remain are to a large one. U at fixed ξ/L shows those at any coupling.
    left, response = (values - design @ (weights @ found))[-each:], ratios[-1].response
    apart = abs(left[1] - left[0] * response[1] / response[0])
    remaining, taken = float(max(apart, *np.abs(left))), np.abs(weights @ found - plain)
    taken[0] = max(taken[0], apart / abs(response[1]) / 2)  # between the two ratios' crossings
    omitted = taken * min(1, remaining / LARGE_CORRECTION)
    columns = zip(found.T[: first + 2], errors.T, omitted, strict=False)
    shift, inverse_nu, beta_over_nu, *rest = (_mixed(weights, *column) for column in columns)
    omega = weights @ omegas
    spread = float(np.sqrt(weights @ (omegas - omega) ** 2))
    return FixedPoint(
        shift,
        inverse_nu,
        beta_over_nu,
        rest[0] if len(rest) > 2 else None,
        rest[-2:],
        Estimate(float(omega), spread),
        logarithms,
        logarithms > before,
        remaining,
        misfit,
        dof,
    )


def _design(ratios: Sequence[Ratios]) -> np.ndarray:
    """Columns: the coupling's shift, 1/ν, β/ν, any z, and a constant for each quantity."""
    logs = np.log([each.size / ratios[0].size for each in ratios])
    response = np.concatenate([each.response for each in ratios])
    quantities = ratios[0].quantities
    powers = [quantities.slopes, *(np.pad(row, (0, len(row))) for row in quantities.powers)]
    constants = np.tile(np.eye(len(powers[0])), (len(ratios), 1))
    return np.column_stack([-response, *(np.kron(logs, row) for row in powers), constants])


def _solve(
    covariances: np.ndarray, design: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, ...]:
    """For each covariance and target: the parameters, their errors, χ² and ln evidence."""
    roots = np.linalg.cholesky(covariances)
    both = np.dstack([np.broadcast_to(design, (len(roots), *design.shape)), targets])
    whitened = solve_triangular(roots, both, lower=True, check_finite=False)
    rows, target = whitened[..., :-1], whitened[..., -1:]
    spread = np.linalg.inv(rows.mT @ rows)
    found = spread @ (rows.mT @ target)
    chi2 = np.square(target - rows @ found).sum(axis=(1, 2))
    volume = np.linalg.slogdet(spread)[1] / 2 - np.log(roots.diagonal(0, 1, 2)).sum(axis=1)
    return found[..., 0], np.sqrt(spread.diagonal(0, 1, 2)), chi2, volume - chi2 / 2


def _mixed(weights: np.ndarray, values: np.ndarray, errors: np.ndarray, omitted: float) -> Estimate:
    """The mixture's median, and an error of which twice holds 95% of it, as for a Gaussian."""

    def below(x: float) -> float:
        return float(weights @ ndtr((x - values) / errors))

    reach, noise = np.ptp(values) + 3 * errors.max(), float(weights @ errors)
    tolerance = 1e-4 * errors.min()
    median = brentq(lambda x: below(x) - 0.5, values[0] - reach, values[0] + reach, xtol=tolerance)
    error = brentq(
        lambda e: below(median + 2 * e) - below(median - 2 * e) - 0.9545, 0, reach, xtol=tolerance
    )
    fit = np.sqrt(max(0, error**2 - noise**2) + omitted**2)
    return Estimate.from_parts(median, monte_carlo=noise, fit=fit)
