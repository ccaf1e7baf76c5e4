"""Straight-line fits: to infinite size, and of one logarithm against another."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.transitions.thresholds import FEWEST_SIZES


@dataclass(frozen=True)
class Line:
    intercept: Estimate
    slope: Estimate
    chi2_per_dof: float | None = None  # these two need errors on the points
    p_value: float | None = None

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.intercept.value + self.slope.value * x


def fit_line(x: np.ndarray, y: np.ndarray, errors: np.ndarray | None = None) -> Line:
    """Least squares with weights 1/errors². The errors of an unweighted fit come from its scatter,
    and those of a weighted one grow by sqrt(χ²/dof) where that exceeds 1."""
    if len(x) < FEWEST_SIZES:
        raise Unanswerable(f"too few sizes: a fit needs {FEWEST_SIZES}, and {len(x)} gave a value")
    weights = np.ones(len(x)) if errors is None else 1 / errors
    (slope, intercept), covariance = np.polyfit(x, y, 1, w=weights, cov="unscaled")
    dof = len(x) - 2
    reduced = float(np.sum((weights * (y - intercept - slope * x)) ** 2)) / dof
    spread = np.sqrt(np.diag(covariance) * (reduced if errors is None else max(1, reduced)))
    quality = () if errors is None else (reduced, float(chdtrc(dof, reduced * dof)))
    return Line(
        Estimate(float(intercept), float(spread[1])),
        Estimate(float(slope), float(spread[0])),
        *quality,
    )


def extrapolate(
    sizes: np.ndarray, points: np.ndarray, errors: np.ndarray | None = None, exponent: float = 1
) -> Line:
    """Fit p_c(L) = p_c + a L^-exponent. The intercept is p_c."""
    return fit_line(sizes ** -float(exponent), points, errors)


def corrected_limit(
    sizes: np.ndarray, points: np.ndarray, errors: np.ndarray, exponent: float
) -> Estimate:
    """p_c from p_c(L) = p_c + L^-exponent (a + b/L), with b only if there are sizes to spare."""
    if len(sizes) <= FEWEST_SIZES:
        return extrapolate(sizes, points, errors, exponent).intercept
    relative = sizes[:, None] / sizes.min()
    response = np.linalg.pinv(relative ** -np.array([0, exponent, exponent + 1]) / errors[:, None])[
        0
    ]
    return Estimate(float(response @ (points / errors)), float(np.linalg.norm(response)))


def shrink_exponent(sizes: np.ndarray, widths: np.ndarray, errors: np.ndarray | None) -> Estimate:
    """1/ν from width ∝ L^(-1/ν)."""
    return fit_line(
        -np.log(sizes), np.log(widths), None if errors is None else errors / widths
    ).slope
