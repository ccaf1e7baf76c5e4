"""The geometry of a phase diagram: which of its points join up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from critsweep.analysis.transitions.thresholds import (
    LONGEST_SEGMENT,
    ON_BOUNDARY,
)
from critsweep.analysis.transitions.transition import BoundaryPoint, Phase, Transition

Index = tuple[int, int]  # of a slice, and of a transition in it
Link = tuple[Index, Index]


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
        # A sideways point that lies on those lines belongs to no new boundary.
        self.passed = {at: self._passed(at) for at in self.points if slices[at[0]].sideways}
        self.new = {at for at in self.points if not self.passed.get(at)}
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

    def _links(self, sideways: bool, points: set[Index]) -> Iterator[Link]:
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

    def _passed(self, at: Index) -> tuple[Link, float] | None:
        """The link that passes this point, if one does, and how far along it."""
        found = []
        for link in self.links:
            along, towards = self.step(*link), self.step(link[0], at)
            share = float(along @ towards / (along @ along))
            if 0 <= share <= 1:
                found.append((np.hypot(*(towards - share * along)), link, share))
        return min(found)[1:] if found and min(found)[0] < ON_BOUNDARY else None

    @cached_property
    def lines(self) -> list[Link]:
        """The links, led through the points on them, and with loose ends joined to others."""
        found: list[Link] = []
        for link in self.links:
            on = sorted((by[1], at) for at, by in self.passed.items() if by and by[0] == link)
            found += pairwise([link[0], *(at for _, at in on), link[1]])
        for at in sorted(self.new & self.passed.keys()):
            ends = [b for b in self.points if sum(b in line for line in found) < 2]
            gaps = [(np.hypot(*self.step(at, b)), b) for b in ends if b not in self.passed]
            if at in ends and gaps and min(gaps)[0] < LONGEST_SEGMENT:
                found.append((min(gaps)[1], at))
        return found

    def neighbours(self, at: Index) -> list[Index]:
        return [line[line[0] == at] for line in self.lines if at in line]

    def boundary(self, titles: Sequence[str]) -> list[BoundaryPoint]:
        """`titles` names each slice."""
        found = []
        for at, (parameter, control) in self.points.items():
            transition, error = self.transition(at), 0.0
            if at in self.passed:
                error = transition.critical_point.error
                run, rise = np.ptp([self.points[b] for b in (at, *self.neighbours(at))], axis=0)
                slope = (rise or self.sides[1]) / max(run, error)
                point = replace(transition.critical_point.linear(slope), value=float(control))
                transition = replace(transition, critical_point=point)
            name = f"{titles[at[0]]}, transition {at[1] + 1}"
            found.append(BoundaryPoint(name, float(parameter), error, transition))
        return sorted(found, key=lambda point: (point.at, point.transition.critical_point.value))

    def changes_of_kind(self) -> list[Link]:
        """Points of different kinds, with none between them whose kind is decided."""
        found = []
        for start in self.points:
            seen, ahead = {start}, self.neighbours(start)
            while ahead and (kind := self.transition(start).order) != "undecided":
                seen.add(end := ahead.pop())
                if self.transition(end).order == "undecided":
                    ahead += set(self.neighbours(end)) - seen
                elif kind < self.transition(end).order:
                    found.append((start, end))
        return found
