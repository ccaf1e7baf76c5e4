"""Where another cut, or a larger budget, would tell most about a phase diagram."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from critsweep.analysis.transitions.boundary import Link, Plane, Slice
from critsweep.analysis.transitions.thresholds import FINEST_STEP, LONGEST_SEGMENT


def doubt(cut: Slice) -> float:
    """How much a larger budget would add. An open kind counts for more than any error."""
    if "undecided" in cut.kinds or not (cut.transitions or cut.empty):
        return 1 + bool(cut.transitions)
    return sum(t.critical_point.error for t in cut.transitions) / np.ptp(cut.range)


def next_cuts(slices: Sequence[Slice], level: int) -> list[tuple[bool, float]]:
    """Whether each is sideways, and where, the most telling first. Each level resolves more."""
    plane = Plane(slices)
    for sideways in (False, True):
        wanted = sorted(_halvings(plane, sideways, 2 ** (-level / 2)), reverse=True)
        taken = {each.at for each in slices if each.sideways == sideways}
        if cuts := [(sideways, at) for _, at in wanted if not np.isclose(at, list(taken)).any()]:
            return cuts
    if any(each.sideways for each in slices):
        return []
    # A boundary along the cuts shows only from the side: look below, among and above the others.
    inner = [min(plane.found), max(plane.found)] if plane.found else [np.mean(plane.controls)]
    edges = np.unique([*plane.controls, *inner])
    return [(True, float(f"{(a + b) / 2:.3g}")) for a, b in pairwise(edges)]


def _halvings(plane: Plane, sideways: bool, fineness: float) -> Iterator[tuple[float, float]]:
    own, side = plane.telling(sideways), plane.sides[int(sideways)]
    orders, kinds = (
        [
            tuple(
                x for rank, x in enumerate(getattr(plane.slices[n], name)) if (n, rank) in plane.new
            )
            for n in own
        ]
        for name in ("orders", "kinds")
    )
    decided = [place for place, each in enumerate(kinds) if "undecided" not in each]
    # Cuts close in on an undecided stretch from both sides, if the kinds on those differ.
    changes = {p for a, b in pairwise(decided) if kinds[a] != kinds[b] for p in (a, b - 1)}
    for place, (first, second) in enumerate(pairwise(own)):
        lower, upper = plane.slices[first].at, plane.slices[second].at
        links = [link for link in plane.links if (link[0][0], link[1][0]) == (first, second)]
        if (width := (upper - lower) / side) < 1.01 * FINEST_STEP * fineness * (
            4 if sideways else 1
        ):
            continue
        if place in changes or orders[place] != orders[place + 1]:
            yield 10 + width, (lower + upper) / 2
            continue
        length = max(
            (_bent_length(plane, link) for link in links), default=0 if sideways else width / 2
        )
        if length > LONGEST_SEGMENT * fineness:
            yield length, (lower + upper) / 2
    # A new boundary that reaches the outermost sideways cut may go on to the edge.
    for place, edge in zip((0, -1), plane.controls, strict=True) if sideways and own else ():
        if (
            orders[place]
            and (gap := abs(edge - plane.slices[own[place]].at) / side) > LONGEST_SEGMENT * fineness
        ):
            yield gap, (edge + plane.slices[own[place]].at) / 2


def _bent_length(plane: Plane, link: Link) -> float:
    """Longer by the angle through which the boundary turns, beyond what noise would give."""
    side, length = plane.sides[1 - plane.slices[link[0][0]].sideways], np.hypot(*plane.step(*link))
    turn = 0.0
    for other in (other for other in plane.links if other[1] == link[0] or other[0] == link[1]):
        noise = np.hypot.reduce(
            [plane.transition(at).critical_point.error for at in (*link, *other)]
        )
        shorter = min(length, np.hypot(*plane.step(*other)))
        angle = abs(math.atan2(*plane.step(*other)) - math.atan2(*plane.step(*link)))
        turn = max(turn, min(angle, 2 * math.pi - angle) - 2 * noise / side / shorter)
    return float(length * (1 + min(turn, 1)))
