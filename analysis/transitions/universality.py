"""What the points of one continuous boundary have in common."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.statistics.lines import fit_line
from critsweep.analysis.transitions.boundary import Index, Plane, Slice
from critsweep.analysis.transitions.thresholds import SAME_CLASS


def shared_limits(slices: Sequence[Slice]) -> dict[Index, Estimate]:
    """For each continuous point, the limit of ln ξ/L that the others on its boundary give.

    Within a universality class it is constant, and along a line of fixed points it varies
    smoothly. So a straight line is fitted, to as many of the nearest points as it fits.
    """
    plane, found = Plane(slices), {}
    limits = {at: t.limit for at in plane.points if (t := plane.transition(at)).limit}
    limits = {
        at: limit for at, limit in limits.items() if plane.transition(at).order == "continuous"
    }
    links = [link for link in plane.links if len({slices[at[0]].orders for at in link}) == 1]
    for at, own in limits.items():
        joined = {at}
        for _ in links:
            joined |= {end for link in links if joined & set(link) for end in link}
        others = sorted((joined - {at}) & limits.keys(), key=lambda b: np.hypot(*plane.step(at, b)))
        for count in range(len(others), 3, -1):
            rows = [(slices[b[0]].at - slices[at[0]].at, limits[b]) for b in others[:count]]
            with suppress(Unanswerable):
                if limit := _agreed(own, *zip(*rows, strict=True)):
                    found[at] = limit
                    break
    return found


def _agreed(own: Estimate, offsets: Sequence[float], others: Sequence[Estimate]) -> Estimate | None:
    values, errors = np.transpose([(each.value, each.error) for each in others])
    line = fit_line(np.array(offsets), values, errors)
    # What the fits omit is much the same in all of them, and does not average out.
    common = np.average([each.parts["fit"] for each in others], weights=errors**-2)
    limit = Estimate(line.intercept.value, math.hypot(line.intercept.error, common))
    near = abs(limit.value - own.value) < 3 * math.hypot(limit.error, own.error)
    return limit if near and (line.p_value or 0) > SAME_CLASS else None
