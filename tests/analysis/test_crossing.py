import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from critsweep.analysis.crossings.crossing import Curve, crossing
from critsweep.analysis.crossings.interval import LABEL, SIMILARITY, IntervalSearch, confident

GRID = np.linspace(0, 1, 101)


def curve(p0, seed=0, count=1000):
    """A sure network whose output is 1 for a share `p0` of the configurations."""
    ones = np.random.default_rng(seed).random((len(p0), count)) < p0[:, None]
    return Curve(GRID, np.full(len(p0), count), np.where(ones, 12.0, -12.0).ravel())


@pytest.mark.parametrize("sign", [1, -1])
def test_the_crossing_and_its_error_are_right(sign):
    found = [crossing(curve(expit(sign * (GRID - 0.3721) / 0.02), seed)) for seed in range(40)]
    pulls = [(each.p_c - 0.3721) / each.p_c_error for each in found]
    assert abs(np.mean(pulls)) < 0.5
    assert 0.5 < np.std(pulls) < 1.3
    assert np.mean([each.width for each in found]) == pytest.approx(0.02, rel=0.02)


def test_an_unresolved_step_is_as_uncertain_as_the_grid():
    found = crossing(curve(1.0 * (GRID < 0.421)))
    assert found.p_c == pytest.approx(0.425)
    assert found.p_c_error >= 0.01 / np.sqrt(12)


@pytest.mark.parametrize(
    ("p0", "status"),
    [
        (0.9 * np.exp(-(((GRID - 0.6) / 0.05) ** 2)), "peaked"),
        (0.6 * (GRID < 0.6) + 0.35 * np.exp(-(((GRID - 0.55) / 0.03) ** 2)), "peaked"),
        (np.ones(101), "collapsed"),
        (0.7 - 0.4 * GRID, "unseparated"),
    ],
)
def test_only_a_sigmoid_gives_a_crossing(p0, status):
    found = crossing(curve(p0, count=4000))
    assert (found.status, found.p_c) == (status, None)


def test_the_99_percent_rule_is_judged_at_each_bound():
    falling = expit((0.5 - GRID) / 0.02)
    for p0 in (falling, 1 - falling):
        assert confident(curve(p0), (35, 65), LABEL) == (True, True)
        assert confident(curve(p0), (45, 65), LABEL) == (False, True)
        assert confident(curve(p0), (35, 55), LABEL) == (True, False)


def test_a_hesitant_output_is_a_label_but_not_a_similarity():
    hesitant = Curve(GRID[:2], np.array([100, 100]), np.repeat([1.0, -1.0], 100))
    assert confident(hesitant, (0, 1), LABEL) == (True, True)
    assert confident(hesitant, (0, 1), SIMILARITY) == (False, False)


def test_bounds_move_halfway_and_step_back_halfway():
    search = IntervalSearch(GRID, (10, 90)).after(0.62, (True, True))
    assert search.proposal == (36, 76)
    assert search.after(0.62, (True, False)).proposal == (36, 83)
    assert search.after(None, (True, True)).proposal == (23, 83)
    assert IntervalSearch(GRID, (10, 90)).after(None, (True, True)) is None


@settings(max_examples=200, derandomize=True, database=None)
@given(st.floats(0.3, 0.7), st.floats(0.001, 0.15), st.floats(0.001, 0.15))
def test_the_search_ends_soon_with_both_bounds_at_their_limits(p_c, below, above):
    search, steps = IntervalSearch(GRID, (10, 90)), 0
    while search:
        lower, upper = GRID[list(search.proposal)]
        passes = lower <= p_c - below, upper >= p_c + above
        if search.accepts(p_c, passes):
            room = p_c - below - lower, upper - (p_c + above)
        search, steps = search.after(p_c, passes), steps + 1
        assert steps <= 16
    assert 0 <= min(room) <= max(room) < 0.021


@pytest.mark.parametrize(("restarts", "stalls"), [(0, True), (1, False)])
def test_a_restart_gets_past_one_poor_training(restarts, stalls):
    search = IntervalSearch(GRID, (10, 90), restarts=restarts)
    while search:
        lower, upper = search.proposal
        passes = lower <= 47, upper >= 53 and search.proposal != (30, 70)
        if search.accepts(0.5, passes):
            gap = upper - lower
        search = search.after(0.5, passes)
    assert gap > 20 if stalls else gap <= 8
