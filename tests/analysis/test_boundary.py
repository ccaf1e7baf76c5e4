"""Cuts are placed, and their points joined, on planted phase diagrams."""

import numpy as np
import pytest

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.transitions.boundary import Plane, Slice
from critsweep.analysis.transitions.refinement import next_cuts
from critsweep.analysis.transitions.transition import OrderParameter, Transition
from critsweep.analysis.transitions.universality import shared_limits


def point(value, kind="continuous", order="a", **more):
    order = OrderParameter([[0, 0]], order)
    return Transition(Estimate(value, 1e-3), kind, order_parameter=order, **more)


def refined(upright, sideways=lambda control: []):
    slices, cuts = [], [(False, at) for at in np.linspace(0, 1, 5)]
    while cuts:
        for way, at in cuts:
            found = (sideways if way else upright)(at)
            slices.append(Slice(at, way, found, [], not found, (0, 1) if way else (0, 2)))
        slices.sort(key=lambda each: (each.sideways, each.at))
        cuts = next_cuts(slices, 0)
        assert len(slices) < 60
    return Plane(slices)


def test_cuts_close_in_on_a_change_of_kind_across_an_undecided_stretch():
    def upright(at):
        kind = "continuous" if at < 0.6 else "undecided" if at < 0.63 else "first"
        return [point(1.5 - at, kind)]

    plane = refined(upright)
    ((below, above),) = plane.changes_of_kind()
    assert 0.59 < plane.points[below][0] < 0.6 and 0.63 < plane.points[above][0] < 0.64


def test_cuts_gather_at_a_bend_and_ignore_a_single_failure():
    def upright(at):
        return [
            point(1 + 0.4 * np.tanh(12 * (at - 0.8)), "undecided" if at == 0.25 else "continuous")
        ]

    places = np.array([each.at for each in refined(upright).slices if not each.sideways])
    assert np.sum(places > 0.6) > 2 * np.sum(places < 0.4)


def test_a_line_that_splits_is_joined_to_both_branches():
    def upright(at):
        return [point(1)] if at < 0.45 else [point(1.44 - at), point(0.56 + at, order="b")]

    plane = refined(upright)
    (fork,) = (at for at in plane.points if len(plane.neighbours(at)) == 3)
    assert plane.points[fork][0] == pytest.approx(0.45, abs=0.01)


def test_a_boundary_along_the_cuts_is_followed_from_the_side():
    plane = refined(lambda at: [], lambda control: [point(0.37, "first")] * (control < 1.2))
    points = plane.boundary([""] * len(plane.slices))
    heights = [each.transition.critical_point.value for each in points]
    assert {each.at for each in points} == {0.37} and all(each.at_error for each in points)
    assert min(heights) < 0.1 and 1.17 < max(heights) < 1.2


@pytest.mark.parametrize("drift", [0, 0.3])
def test_points_share_a_limit_that_is_constant_or_drifts_but_not_a_strangers(drift):
    rng, places = np.random.default_rng(0), np.linspace(0, 1, 12)
    truth = drift * places + 0.2 * (places == 1)
    limits = [Estimate.from_parts(rng.normal(x, 0.01), monte_carlo=0.01, fit=0.002) for x in truth]
    found = shared_limits(
        [
            Slice(at, False, [point(1 + at, limit=limit)], [], False, (0, 3))
            for at, limit in zip(places, limits, strict=True)
        ]
    )
    assert (11, 0) not in found and len(found) > 8
    assert all(abs(x.value - truth[n]) < 3 * x.error for (n, _), x in found.items())
    assert np.median([limit.error for limit in found.values()]) < 0.007
