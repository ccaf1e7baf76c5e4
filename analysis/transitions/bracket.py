"""Where a dimensionless ratio stops falling with the size, and begins to rise."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from critsweep.analysis.estimate import Estimate, NoTransition, Several, Unanswerable
from critsweep.analysis.scaling.curves import Curve, interpolated, jackknifed
from critsweep.analysis.scaling.ratios import ACTIVITY, Ratios
from critsweep.analysis.statistics.lines import fit_line
from critsweep.analysis.transitions.thresholds import CLEAR_FLOW, FANS_OUT, FEWEST_SIZES, SATURATED

_STEADY = 0.05  # an order falls by less than this power of the sites
_LEAST_SHARPENING = 0.25


class Bracket(NamedTuple):
    lower: float
    upper: float
    centre: float
    ordered_below: bool
    step: float  # of ln m², across it


def pointer(curve: Curve) -> tuple[np.ndarray, np.ndarray]:
    """With its error: a ratio that grows with L in an ordered phase, and has a value in any."""
    if not curve.quantities.has_length:
        return jackknifed(-curve.logarithms[0])
    square, _, nearby = curve.means[:3]
    chord = (math.pi / curve.size / math.sin(math.pi / curve.size)) ** 2
    # ln(1 + (2πξ/L)²), where noise may make ξ² negative, or a perfect order infinite.
    return jackknifed(np.log1p(np.clip(chord * (square / (nearby + 1e-12) - 1), -0.9, 1e6)))


def bracket(small: Curve, large: Curve, sites: Mapping[int, int]) -> Bracket:
    """From two sizes, over the range that both have."""
    other = (small.controls[0] <= large.controls) & (large.controls <= small.controls[-1])
    if len(x := large.controls[other]) < 3:
        raise Unanswerable("two sizes share too little of the range")
    before, noise, order = (np.interp(x, small.controls, y) for y in (*pointer(small), small.order))
    after, more = pointer(large)
    with np.errstate(invalid="ignore"):
        rise, error = after[other] - before, np.hypot(noise, more[other])
    fall = (order - large.order[other]) / math.log(sites[large.size] / sites[small.size])
    fall /= 2 if small.quantities is ACTIVITY else 1  # a few active sites give ρ ∝ 1/sites
    # Judged beside its neighbours, as few realisations make this noisy.
    short = np.convolve(np.pad(fall, 1, "edge"), [0.25, 0.5, 0.25], "valid") > 1 - SATURATED
    disordered = (short | (rise < -CLEAR_FLOW * error)) & (fall > _STEADY)
    ordered = ~disordered & ((rise > CLEAR_FLOW * error) | (fall < _STEADY))
    # Between two disordered points, only a clear order counts.
    for stretch in np.split(np.arange(len(x)), np.flatnonzero(np.diff(disordered)) + 1):
        disordered[stretch] |= (
            stretch[0] > 0 and stretch[-1] < len(x) - 1 and not ordered[stretch].any()
        )
    if len(edges := np.flatnonzero(np.diff(disordered))) > 1:
        split = (x[edges[0] + 1] + x[edges[1]]) / 2
        raise Several(split, "a ratio's flow with L turns twice")
    if not len(edges):
        sizes = f"from L = {small.size} to {large.size}"
        if short.all() or np.all(fall < _STEADY):
            what = "no correlation grows" if short.all() else "the order holds"
            raise NoTransition(f"{what} {sizes}, throughout the range")
        raise Unanswerable(f"{sizes}, the ratios do not cross within the range")
    below = not disordered[0]
    inwards = np.arange(edges[0] + 1, -1, -1) if below else np.arange(edges[0], len(x))
    turned = np.flatnonzero(~(rise[inwards[1:]] < 0))
    pair = inwards[turned[0] if len(turned) else 0 :][:2]
    known = np.nan_to_num(rise[pair], posinf=1, neginf=-1)
    centre = np.interp(0, known, x[pair]) if known[0] < 0 < known[1] else x[pair].mean()
    step = abs(np.diff(large.order[other][pair]).item())
    return Bracket(x[pair].min(), x[pair].max(), float(centre), below, step)


def crossing(sizes: Sequence[Ratios]) -> Estimate:
    """How far from where they were taken the first ratios stop changing with L."""
    logs, weights = np.log([r.size for r in sizes]), np.array([r.errors[0] ** -2 for r in sizes])
    lever = weights * (logs - np.average(logs, weights=weights))
    lever /= lever @ logs
    values, slopes = np.transpose([(r.values[0], r.response[0]) for r in sizes])
    # A larger size is steeper, even where noise says otherwise.
    usual = np.average(slopes, weights=weights)
    gain = usual * max(lever @ slopes / usual, _LEAST_SHARPENING)
    return Estimate(
        float(-lever @ values / gain), float(np.sqrt(lever**2 @ (1 / weights)) / abs(gain))
    )


def far_apart(sizes: Collection[int]) -> tuple[int, int]:
    """The largest, after one of about half that."""
    large = max(sizes)
    return min({*sizes} - {large}, key=lambda size: abs(math.log(2 * size / large))), large


def check_fans_out(curves: Mapping[int, Sequence[Curve]], point: float, below: bool) -> None:
    """Curves that only merge, as where ξ outgrows every size, can seem to cross."""
    large = max(curves)
    sizes = [size for size in curves if size >= min(large / 3, sorted(curves)[-FEWEST_SIZES])]
    longest = max(curves[large], key=lambda curve: curve.count)
    ordered = np.clip(point + (-1 if below else 1) / longest.spread, *longest.controls[[0, -1]])
    ratios = [interpolated(curves[size], ordered) for size in sizes]
    values, errors = np.transpose([(each.values[0], each.errors[0]) for each in ratios])
    rise = fit_line(np.log(sizes), values, errors).slope
    sign = 1 if longest.quantities.has_length else -1
    if not sign * rise.value > max(FANS_OUT, CLEAR_FLOW * rise.error):
        raise Unanswerable(
            f"the ratios of L = {sizes[0]} to {large} meet near {point:.3g}, but are not seen to "
            "part again on the ordered side. A larger `cpu_minutes` may tell"
        )
