"""The geometry of a phase diagram: which points join up, and where another cut would tell most."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.statistics.lines import fit_line
from critsweep.analysis.transitions.thresholds import (
    FINEST_STEP,
    LONGEST_SEGMENT,
    ON_BOUNDARY,
    SAME_CLASS,
)
from critsweep.analysis.transitions.transition import BoundaryPoint, Phase, Transition

Index = tuple[int, int]  # of a slice, and of a transition in it


@dataclass(frozen=True)
class Slice:
    """What one cut found."""

    at: float
    sideways: bool  # `at` is then the control's value, and the transitions are in the parameter
    transitions: Sequence[Transition]
    phases: Sequence[Phase]
    empty: bool  # was it shown that there is no transition?
    range: tuple[float, float]

    @property
    def orders(self) -> tuple[str, ...]:
        return tuple(repr(transition.order_parameter) for transition in self.transitions)

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(transition.order for transition in self.transitions)


class Plane:
    """The slices, in a square whose sides are the parameter's range and the boundaries' height."""

    def __init__(self, slices: Sequence[Slice]) -> None:
        """Those of each direction must be in rising order."""
        self.slices, upright = slices, [each for each in slices if not each.sideways]
        self.found = [t.critical_point.value for each in upright for t in each.transitions]
        self.controls = min(s.range[0] for s in upright), max(s.range[1] for s in upright)
        height = max(np.ptp(self.found or [0]), np.ptp(self.controls) / 4)
        self.sides = np.array([upright[-1].at - upright[0].at, height])
        self.points = {
            (n, rank): np.array([each.at, t.critical_point.value][:: -1 if each.sideways else 1])
            for n, each in enumerate(slices)
            for rank, t in enumerate(each.transitions)
        }
        self.links = list(self._links(False, set(self.points)))
        # A sideways point that lies on those lines adds no line of its own.
        self.slopes = {at: self._slope(at) for at in self.points if slices[at[0]].sideways}
        self.new = {at for at in self.points if self.slopes.get(at) is None}
        self.links += self._links(True, self.new)

    def transition(self, at: Index) -> Transition:
        return self.slices[at[0]].transitions[at[1]]

    def step(self, first: Index, second: Index) -> np.ndarray:
        return (self.points[second] - self.points[first]) / self.sides

    def telling(self, sideways: bool) -> list[int]:
        """The slices of one direction, less any that failed between two that agree."""
        own = [n for n, each in enumerate(self.slices) if each.sideways == sideways]
        known = [n for n in own if self.slices[n].transitions or self.slices[n].empty]
        bridged = [
            (a, b) for a, b in pairwise(known) if self.slices[a].orders == self.slices[b].orders
        ]
        return [n for n in own if not any(a < n < b for a, b in bridged)]

    def _links(self, sideways: bool, points: set[Index]) -> Iterator[tuple[Index, Index]]:
        """Points of the same order join. So does a branch that begins near another."""
        for first, second in pairwise(self.telling(sideways)):
            here, there = ([at for at in sorted(points) if at[0] == n] for n in (first, second))
            if self.slices[first].orders == self.slices[second].orders and len(here) == len(there):
                yield from zip(here, there, strict=True)
                continue
            pairs = sorted((np.hypot(*self.step(a, b)), a, b) for a in here for b in there)
            joined: set[Index] = set()
            for length, a, b in pairs:
                same = self.transition(a).order_parameter == self.transition(b).order_parameter
                if len({a, b} & joined) < 1 + (near := length < LONGEST_SEGMENT) and (same or near):
                    joined |= {a, b}
                    yield a, b

    def _slope(self, at: Index) -> float | None:
        """Of the line that passes this point, if one does."""
        for first, second in self.links:
            along, towards = self.step(first, second), self.step(first, at)
            share = np.clip(along @ towards / (along @ along), 0, 1)
            if np.hypot(*(towards - share * along)) < ON_BOUNDARY:
                return float(along[1] / along[0] * self.sides[1] / self.sides[0])
        return None

    def boundary(self) -> list[BoundaryPoint]:
        found = []
        for at, (parameter, control) in self.points.items():
            transition, error = self.transition(at), 0.0
            if at in self.slopes:
                error = transition.critical_point.error
                point = transition.critical_point.linear(self.slopes[at] or 0)
                transition = replace(
                    transition, critical_point=replace(point, value=float(control))
                )
            found.append(BoundaryPoint(float(parameter), error, transition))
        return sorted(found, key=lambda point: (point.at, point.transition.critical_point.value))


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


def _bent_length(plane: Plane, link: tuple[Index, Index]) -> float:
    def angle(pair: tuple[Index, Index]) -> float:
        return math.atan2(*plane.step(*pair))

    beside = [other for other in plane.links if other[1] == link[0] or other[0] == link[1]]
    turn = max((abs(angle(other) - angle(link)) for other in beside), default=0)
    return float(np.hypot(*plane.step(*link)) * (1 + min(turn, 1)))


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
