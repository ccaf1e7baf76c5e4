"""The judgements that steer a search: where to look next, and where to spend."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from critsweep.analysis.estimate import OK, Several, Unanswerable
from critsweep.analysis.statistics.autocorrelation import standard_error
from critsweep.analysis.statistics.ensemble import Ensemble
from critsweep.analysis.statistics.profile import Profile
from critsweep.analysis.transitions import kind, thresholds
from critsweep.analysis.transitions.learned import scaling_of

Window = tuple[float, float]

_STEPS_PER_WINDOW = 6  # at least, and fewer than twice as many
_RESOLVED = 5  # points across a peak
_STEPS_PER_PEAK = 16  # at least, for a chain that is reweighted by up to one


@dataclass(frozen=True)
class Guess:
    """Of a continuous transition, from a collapse."""

    point: float
    inverse_nu: float
    width: float  # of the variance's peak, were it to scale down to L = 1

    def step(self, size: int) -> float:
        return 2.0 ** math.floor(math.log2(self.width * size**-self.inverse_nu / _STEPS_PER_PEAK))


def guess_if_continuous(profiles: Sequence[Profile], dimension: float) -> Guess:
    """Unless these sound sizes' peaks may be those of a first-order transition."""
    average = scaling_of([point for p in profiles for point in p.points], breaking=True).average()
    dips, exponent = [kind.dip(profile) for profile in profiles], average.inverse_nu
    if kind.may_be_first(kind.verdict(dips, exponent, dimension), kind.growth(dips)):
        raise Unanswerable(kind.DOUBT)
    rounded = max(0.25, round(4 * exponent.value) / 4)
    width = np.ptp(profiles[-1].controls) * profiles[-1].size ** rounded
    return Guess(average.critical_point.value, rounded, float(width))


def training_status(converged: bool, origin: np.ndarray, anchor: np.ndarray) -> str:
    noise = math.hypot(standard_error(origin), standard_error(anchor))
    if not anchor.mean() - origin.mean() > thresholds.SEPARATED * noise:
        return "unseparated"
    return OK if converged else "unconverged"


def check_smooth(scan: Profile) -> None:
    swings = np.abs(np.diff(scan.mean)) - 3 * scan.step_errors()
    if swings.clip(0).sum() > thresholds.ERRATIC * np.ptp(scan.mean):
        raise Unanswerable("the configurations do not vary smoothly with the control value")


def check_no_jump(scan: Profile) -> None:
    """A first-order transition between two control values shows in no fluctuation."""
    if (np.abs(np.diff(scan.mean)) - 4 * scan.step_errors()).max() > thresholds.JUMP * np.ptp(
        scan.mean
    ):
        raise Unanswerable("the order parameter jumps")


def check_one_peak(scan: Profile) -> None:
    if len(peaks := scan.peaks()) == 0:
        raise Unanswerable("the order parameter's variance has no peak inside the range")
    if len(peaks) > 1:
        between = (peaks[0] < scan.controls) & (scan.controls < peaks[1])
        valley = scan.controls[between][scan.variance[between].argmin()]
        raise Several(valley, "the order parameter's variance has two peaks")


def check_no_other_jump(scan: Profile, controls: np.ndarray, means: Sequence[np.ndarray]) -> None:
    """A first-order transition far from the peak need not touch the order parameter. `means` holds
    local features as [configuration, feature], at evenly spaced control values."""
    levels = np.array([each.mean(axis=0) for each in means])
    noise = np.array([each.std(axis=0) for each in means])
    steps = np.abs(np.diff(levels, axis=0))
    beside = np.maximum(*(np.pad(steps, ((1, 1), (0, 0)))[n : n + len(steps)] for n in (0, 2)))
    jumps = steps > np.maximum(thresholds.JUMP * np.ptp(levels, axis=0), 4 * beside)
    jumps &= steps > 2 * (noise[1:] + noise[:-1]) + 1e-6
    lower, upper = scan.window_or_ends()
    for n in np.flatnonzero(jumps[1:-1].any(axis=1)) + 1:
        clear = (upper < controls) & (controls <= controls[n])
        clear |= (controls[n + 1] <= controls) & (controls < lower)
        if clear.sum() > 2:
            raise Several(controls[clear][clear.sum() // 2], "a local feature jumps")


def coarse_steps(scan: Profile) -> np.ndarray:
    """The middle of each step over which the mean jumps too far to be resolved."""
    largest = np.maximum(thresholds.SCAN_JUMP * np.ptp(scan.mean), 4 * scan.step_errors())
    return ((scan.controls[1:] + scan.controls[:-1]) / 2)[np.abs(np.diff(scan.mean)) > largest]


def across_peak(profile: Profile) -> list[float]:
    """A given grid's points in the peak's window, with one more on each side if they are few."""
    lower, upper = profile.window_or_ends()
    inside = np.flatnonzero((lower <= profile.controls) & (profile.controls <= upper))
    margin = int(len(inside) < _RESOLVED)
    return profile.controls[max(0, inside[0] - margin) : inside[-1] + margin + 1].tolist()


def grid_across(window: Window, margin: int = 0, steps: int = _STEPS_PER_WINDOW) -> list[float]:
    """Multiples of a power of two. Grids then nest, and depend neither on the user's range nor on
    the last digits of a training."""
    step = 2.0 ** math.floor(math.log2((window[1] - window[0]) / steps))
    first, last = math.ceil(window[0] / step) - margin, math.floor(window[1] / step) + margin
    return [index * step for index in range(first, last + 1)]


def predicted_window(windows: Mapping[int, Window], size: int) -> Window:
    """Carry on the power law by which the windows of the known sizes close in."""
    nearest = sorted(windows, key=lambda known: abs(math.log(known / size)))[:3]
    near, far = (np.array(windows[known]) for known in (nearest[0], nearest[-1]))
    if len(nearest) == 1:
        return tuple(near.mean() + (near - near.mean()) * nearest[0] / size)
    exponent = math.log(np.ptp(far) / np.ptp(near), nearest[0] / nearest[-1])
    new, old = (np.array([size, nearest[-1]]) / nearest[0]) ** -np.clip(exponent, 0.1, 3)
    centre = near.mean() + (far.mean() - near.mean()) * (new - 1) / (old - 1)
    return tuple(centre + (near - near.mean()) * new)


def shares_of_time(
    ensembles: Sequence[Ensemble],
    work: np.ndarray,
    breaking: bool,
    target: float | None,
) -> np.ndarray | None:
    """How to divide more time among the ensembles, or None once the target is met."""
    # Unless the fit says better, dearer samples get more of the time but fewer of the draws.
    shares = np.sqrt(work / [ensemble.count for ensemble in ensembles])
    shares /= shares.sum()
    with suppress(Unanswerable):  # more samples everywhere may yet make the fit work
        scaling = scaling_of(ensembles, breaking)
        if (
            target and scaling.average().critical_point.error < 0.9 * target
        ):  # training will add a little
            return None
        # With variance Σ v_i / n_i and cost Σ c_i n_i, the best n_i is ∝ sqrt(v_i / c_i). Half
        # the time goes that way, and the rest keeps every size able to contradict the fit.
        table, influence = scaling.table, scaling.central.influence
        both = (influence / influence.sum(axis=1, keepdims=True)).sum(axis=0)
        by_place = dict(zip(zip(table.sizes, table.controls, strict=True), both, strict=True))
        best = np.sqrt(work * [by_place.get((e.size, e.control), 0) for e in ensembles])
        shares += best / best.sum()
    return shares
