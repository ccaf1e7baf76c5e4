"""Where another cut, or a larger budget, would tell most about a phase diagram."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from critsweep.analysis.transitions.boundary import Link, Plane, Slice
from critsweep.analysis.transitions.thresholds import FINEST_STEP, LONGEST_SEGMENT

_MOST_BEFORE_PROBES = 26  # cuts, so that no budget runs out before the sideways ones
_SIDEWAYS_COARSER = 4


def doubt(cut: Slice) -> float:
    """How much a larger budget would add. An open kind counts for more than any error."""
    if "undecided" in cut.kinds or not (cut.transitions or cut.empty):
        return 1 + bool(cut.transitions)
    return sum(t.critical_point.error for t in cut.transitions) / np.ptp(cut.range)


def next_cuts(slices: Sequence[Slice], level: int) -> list[tuple[bool, float]]:
    """Whether each is sideways, and where, the most telling first. Each level resolves more."""
    plane, fineness = Plane(slices), 2 ** (-level / 2)
    probed = any(each.sideways for each in slices)
    for sideways in (False, True) if probed or len(slices) < _MOST_BEFORE_PROBES else ():
        wanted = [*_halvings(plane, sideways, fineness), *_outwards(plane, sideways, fineness)]
        taken = [each.at for each in slices if each.sideways == sideways]
        if new := [at for _, at in sorted(wanted, reverse=True) if not np.isclose(at, taken).any()]:
            return [(sideways, at) for at in new]
    if probed:
        return []
    # A boundary along the cuts shows only from the side: look below, among and above the others.
    inner = [min(plane.found), max(plane.found)] if plane.found else [np.mean(plane.controls)]
    edges = np.unique([*plane.controls, *inner])
    return [(True, float(f"{(a + b) / 2:.3g}")) for a, b in pairwise(edges)]


def _own(plane: Plane, n: int, labels: Sequence[str]) -> list[str]:
    """Those of a slice's transitions that lie on no boundary that the other direction follows."""
    return [label for rank, label in enumerate(labels) if (n, rank) in plane.new]


def _halvings(plane: Plane, sideways: bool, fineness: float) -> Iterator[tuple[float, float]]:
    """The middles of steps between cuts, each after its urgency."""
    own, side = plane.telling(sideways), plane.sides[int(sideways)]
    orders = [_own(plane, n, plane.slices[n].orders) for n in own]
    kinds = [_own(plane, n, plane.slices[n].kinds) for n in own]
    decided = [place for place, each in enumerate(kinds) if "undecided" not in each]
    # Cuts close in on an undecided stretch from both sides, if the kinds on those differ.
    changes = {p for a, b in pairwise(decided) if kinds[a] != kinds[b] for p in (a, b - 1)}
    finest = 1.01 * FINEST_STEP * fineness * (_SIDEWAYS_COARSER if sideways else 1)
    for place, (first, second) in enumerate(pairwise(own)):
        lower, upper = plane.slices[first].at, plane.slices[second].at
        width, middle = (upper - lower) / side, (lower + upper) / 2
        links = [link for link in plane.links if (link[0][0], link[1][0]) == (first, second)]
        empty = 0 if sideways else width / 2
        length = max((_bent_length(plane, link) for link in links), default=empty)
        if width < finest:
            continue
        if place in changes or orders[place] != orders[place + 1]:
            yield 10 + width, middle
        elif length > LONGEST_SEGMENT * fineness:
            yield length, middle


def _outwards(plane: Plane, sideways: bool, fineness: float) -> Iterator[tuple[float, float]]:
    """A new boundary that reaches the outermost sideways cut may go on to the edge."""
    own = plane.telling(True) if sideways else []
    for n, edge in zip(own[:1] + own[-1:], plane.controls, strict=False):
        cut = plane.slices[n]
        gap = abs(edge - cut.at) / plane.sides[1]
        if _own(plane, n, cut.orders) and gap > LONGEST_SEGMENT * fineness:
            yield gap, (edge + cut.at) / 2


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
