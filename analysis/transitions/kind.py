"""The order of a transition, from the dip between the two peaks of an unsaturated observable.

Two peaks alone prove nothing. At a first-order transition the dip, ln(peak/valley) at equal
peak heights, is an interface's free energy and grows with L. At a continuous one it tends to a
constant (Lee and Kosterlitz, Phys. Rev. Lett. 65, 137).
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import isotonic_regression

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.statistics.lines import fit_line
from critsweep.analysis.statistics.profile import Profile
from critsweep.analysis.transitions.thresholds import (
    DIP_DEEP,
    DIP_DRIFT,
    DIP_INTERFACE,
    NEARLY_FIRST_ORDER,
    SETTLED_FIRST_ORDER,
    SIZE_SPAN,
    VAGUEST_EXPONENT,
)
from critsweep.analysis.transitions.transition import Kind

_BINS, _SMOOTHING, _TAILS = 48, 1.5, 0.01
_MARGIN = 4  # bins beyond each end, without which smoothing would bend the ends upwards
_BINNING_ERROR = 0.01
_NEAR_PEAK = 0.6  # of the highest variance
_BLOCKS, _RESAMPLES = 32, 60
_SIZES_FOR_GROWTH = 4
DOUBT = "weakly first order, or logarithmic corrections, cannot be ruled out"


@dataclass(frozen=True)
class Dip:
    size: int
    depth: Estimate
    values: np.ndarray
    log_density: np.ndarray  # tilted until both peaks are equally high


def dip(profile: Profile) -> Dip:
    excess = profile.variance - _NEAR_PEAK * profile.variance.max()
    near = np.flatnonzero(excess > 0)
    chains, controls = [profile.points[i].order for i in near], profile.controls[near]
    offsets = (controls - np.average(controls, weights=excess[near])) / (np.ptp(controls) or 1)
    lowest, highest = np.quantile(np.concatenate(chains), [_TAILS, 1 - _TAILS])
    edges = lowest + (highest - lowest) / _BINS * np.arange(-_MARGIN, _BINS + _MARGIN + 1)
    counts = np.array(
        [[np.histogram(block, edges)[0] for block in np.array_split(c, _BLOCKS)] for c in chains]
    )
    rng = np.random.default_rng(0)
    picks = rng.multinomial(_BLOCKS, np.full(_BLOCKS, 1 / _BLOCKS), (_RESAMPLES, len(chains)))
    resampled = np.einsum("rcb,cbh->rch", np.insert(picks, 0, 1, axis=0), counts)
    (depth, log_density), *gaps = map(_deepest_gap, _pooled(resampled, offsets))
    again = [gap for gap, _ in gaps]
    # The deepest of many noisy gaps is too deep, and most so at large L, where samples are few.
    unbiased = max(0.0, 2 * depth - float(np.mean(again)))
    error = np.hypot(np.std(again), _BINNING_ERROR)
    centres = (edges[1:] + edges[:-1])[_MARGIN:-_MARGIN] / 2
    return Dip(profile.size, Estimate(unbiased, float(error)), centres, log_density)


def _pooled(counts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The log density at offset 0, from histograms at nearby offsets of the control value.

    To first order, ln P(m; x) = S(m) + x A(m). This is the likeliest S, with a cubic for A.
    `counts` is [resample, offset, bin], and all resamples are fitted at once.
    """
    basis = np.vander(np.linspace(-1, 1, counts.shape[2]), 4)[:, :-1]
    totals, pooled = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True) + 0.1
    response, density = np.zeros((len(counts), basis.shape[1], 1)), pooled
    leverage = totals.mT * offsets**2
    for _ in range(30):
        factors = np.exp(offsets[:, None] * (basis @ response).mT)
        density = pooled / ((totals / (factors @ density.mT)).mT @ factors)
        expected = factors * density / (factors @ density.mT)
        gradient, means = offsets @ (counts - totals * expected) @ basis, expected @ basis
        curvature = (basis.T * (leverage @ expected)) @ basis - (means.mT * leverage) @ means
        step = np.linalg.solve(curvature + 0.01 * np.eye(basis.shape[1]), gradient[..., None])
        response += step / np.abs(basis @ step).max(axis=1, keepdims=True).clip(1)
    return np.log(gaussian_filter1d(density[:, 0], _SMOOTHING))[:, _MARGIN:-_MARGIN]


def _deepest_gap(log_density: np.ndarray) -> tuple[float, np.ndarray]:
    """How far the curve sags below its highest chord. No tilt changes that."""
    slopes = isotonic_regression(np.diff(log_density), increasing=False).x  # the concave hull's
    gaps = np.append(0, slopes.cumsum()) + log_density[0] - log_density
    deepest = gaps.argmax()
    tilted = log_density - (slopes[deepest - 1] if gaps[deepest] > 1e-9 else 0) * np.arange(_BINS)
    return float(gaps[deepest]), tilted - tilted.max()


def growth(dips: list[Dip]) -> Estimate:
    """The dip's slope against ln L, over the largest sizes."""
    rows = [(np.log(d.size), d.depth.value, d.depth.error) for d in dips[-_SIZES_FOR_GROWTH:]]
    return fit_line(*np.transpose(rows)).slope


def may_be_first(order: Kind, slope: Estimate) -> bool:
    return order == "first" or (order != "continuous" and slope.value > DIP_DRIFT)


def check_sharpen(what: str, inverse_nu: Estimate) -> None:
    if inverse_nu.value < 3 * inverse_nu.error:
        raise Unanswerable(f"the {what} do not clearly sharpen as L grows (1/ν = {inverse_nu})")


def check_no_crossover(slope: Estimate, inverse_nu: Estimate) -> None:
    """Where no symmetry breaks, only scaling tells a transition from a steep crossover, such as
    that beyond the end of a first-order line."""
    check_sharpen("peaks", inverse_nu)
    if slope.value + slope.error < -DIP_DRIFT:
        raise Unanswerable(f"the histogram's two peaks merge as L grows (its dip, by {slope})")


def warn_if_narrow(warnings: list[str], sizes: Sequence[int]) -> None:
    if sizes[-1] < SIZE_SPAN * sizes[0]:
        warnings.append(
            f"Sizes from {sizes[0]} to {sizes[-1]} cannot show a slow crossover, "
            "which the errors then miss. Add larger sizes, or raise `cpu_minutes`."
        )


def dimension(sites: Mapping[int, int]) -> float:
    """How the number of sites grows with L. It includes z where time is an axis."""
    small, large = min(sites), max(sites)
    return math.log(sites[large] / sites[small], large / small) if large > small else math.nan


def nu_of(exponent: Estimate, dimension: float, settled: bool = False) -> Estimate:
    """ν, if this 1/ν can be a critical exponent."""
    if suspicious(exponent.value, dimension) and not settled:
        raise Unanswerable(f"{DOUBT}; these sizes give 1/ν = {exponent}")
    if exponent.error > VAGUEST_EXPONENT * exponent.value:
        raise Unanswerable(f"the data hardly constrain it (1/ν = {exponent})")
    return exponent.inverse()


def suspicious(inverse_nu: float, dimension: float) -> bool:
    """A weakly first-order transition hides its dip until L nears its correlation length, but its
    width already shrinks nearly as fast as 1/volume."""
    return inverse_nu > NEARLY_FIRST_ORDER * dimension


def below_volume(inverse_nu: Estimate, dimension: float) -> bool:
    return inverse_nu.value + 3 * inverse_nu.error < SETTLED_FIRST_ORDER * dimension


def verdict(dips: list[Dip], inverse_nu: Estimate, dimension: float, settled: bool = False) -> Kind:
    """`settled`: ratios at the critical point are seen to approach a fixed point."""
    slope, depth = growth(dips), dips[-1].depth
    low, high = slope.value - 2 * slope.error, slope.value + 2 * slope.error
    if settled and below_volume(inverse_nu, dimension) and low <= DIP_DRIFT:
        return "continuous"
    if suspicious(inverse_nu.value + 2 * inverse_nu.error, dimension):
        steep = slope.value > DIP_INTERFACE and slope.value - 3 * slope.error > DIP_DRIFT
        # In a chain an interface costs no more as L grows, however deep the dip.
        deep = depth.value - 2 * depth.error > DIP_DEEP and high > 0 and dimension > 1.5
        return "first" if steep or deep else "undecided"
    flat = low <= DIP_DRIFT and high < DIP_INTERFACE
    return "continuous" if flat else "undecided"


def why_undecided(slope: Estimate, inverse_nu: Estimate, dimension: float) -> str:
    if suspicious(inverse_nu.value + 2 * inverse_nu.error, dimension):
        return (
            f"1/ν = {inverse_nu} may be over {NEARLY_FIRST_ORDER * dimension:.2g}, as at a weakly "
            f"first-order transition, but the histogram's dip grows by only {slope}"
        )
    return f"the histogram's dip grows by {slope} per e-fold of L, which may be over {DIP_DRIFT}"
