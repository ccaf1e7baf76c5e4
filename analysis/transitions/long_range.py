"""Whether the order is of long range on its side of the peak, as a power law takes for granted.

Below a BKT transition it is not, and nor is it where the correlation length merely outgrows every
size. The variance still has a peak there, whose collapse would give a wrong critical point.
"""

import math
from collections.abc import Sequence

import numpy as np

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.statistics.autocorrelation import standard_error
from critsweep.analysis.statistics.ensemble import Ensemble
from critsweep.analysis.statistics.equilibrium import out_of_equilibrium
from critsweep.analysis.statistics.profile import Profile
from critsweep.analysis.transitions import thresholds


class NotSteady(Unanswerable):
    """The order may be of short range, or critical."""


def where_to_test(peaks: Sequence[Profile], ordered_below: bool) -> tuple[tuple[int, int], float]:
    """Two sizes, and a control value a little way into the ordered phase."""
    sound = [peak for peak in peaks if not out_of_equilibrium(peak.points)]
    peaks = sound if len(sound) > 1 else peaks
    small, large = peaks[(len(peaks) - 1) // 3], peaks[-1]
    margin = np.ptp(small.controls) / 2
    control = large.controls[0] - margin if ordered_below else large.controls[-1] + margin
    return (small.size, large.size), float(control)


def check(deeper: Sequence[Ensemble]) -> None:
    """In an ordered phase, the order parameter's relative scatter falls as the size grows."""
    if len(deeper) < 2:
        raise Unanswerable("the ordered side of the peak could not be sampled at two sizes")
    small, large = deeper
    (before, noise), (after, more) = map(_log_scatter, deeper)
    fall, error = before - after, math.hypot(noise, more)
    if not fall > max(3 * error, thresholds.SELF_AVERAGING * math.log(large.size / small.size)):
        raise NotSteady(
            f"at {large.control:.4g}, on the ordered side, the order does not steady from L = "
            f"{small.size} to {large.size}, as when ξ merely outgrows every size"
        )


def _log_scatter(ensemble: Ensemble) -> tuple[float, float]:
    """From the mean deviation, since rare excursions make the variance noisy. With its error."""
    deviations = np.abs(ensemble.order / ensemble.order.mean() - 1) + 1e-6
    return math.log(deviations.mean()), standard_error(deviations) / deviations.mean()
