import numpy as np
import pytest

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.statistics.profile import Profile
from critsweep.analysis.transitions import kind as order
from tests.analysis.planted import ensemble

M = np.linspace(-2, 2, 4001)


def double_well(size, barrier, count=20_000):
    """P(m) ∝ exp(-barrier (m² - 1)² + x m). At x = 0 the dip is `barrier`."""
    rng, points = np.random.default_rng(size), []
    for x in np.linspace(-1.6, 1.4, 9):
        weights = np.exp(-barrier * (M**2 - 1) ** 2 + x * M)
        points.append(ensemble(size, x, rng.choice(M, count, p=weights / weights.sum())))
    return Profile(points)


@pytest.mark.parametrize("barrier", [0.3, 1.0, 3.0])
def test_the_dip_is_the_barrier_less_a_little_smoothing(barrier):
    depth = order.dip(double_well(16, barrier)).depth
    assert 0.88 * barrier - 3 * depth.error < depth.value < barrier + 3 * depth.error


def test_a_single_peak_has_no_dip():
    rng = np.random.default_rng(0)
    profile = Profile(ensemble(8, x, rng.normal(x, 1, 20_000)) for x in (-0.2, 0, 0.2))
    assert order.dip(profile).depth.value < 0.03


@pytest.mark.parametrize(
    ("barrier", "inverse_nu", "verdict"),
    [
        (lambda size: size / 12, 2.0, "first"),
        (lambda size: 1.0, 1.0, "continuous"),  # two clear peaks at every size
        (lambda size: 0.3 + size / 100, 1.6, "undecided"),
        (lambda size: 0.3, 1.6, "undecided"),  # no dip yet, but it sharpens almost as 1/volume
    ],
)
def test_the_verdict_follows_the_growth(barrier, inverse_nu, verdict):
    dips = [order.dip(double_well(size, barrier(size))) for size in (12, 16, 24, 32)]
    assert order.verdict(dips, Estimate(inverse_nu, 0.03), 2) == verdict


def dips_of(depths, error):
    return [order.Dip(8 << n, Estimate(each, error), (), ()) for n, each in enumerate(depths)]


def test_too_few_samples_decide_nothing():
    assert order.verdict(dips_of([1, 1, 1], 0.4), Estimate(1.0, 0.03), 2) == "undecided"
    assert order.verdict(dips_of([1, 1.55, 2.1], 0.4), Estimate(2.0, 0.03), 2) == "undecided"


def test_a_dip_too_deep_to_sample_is_first_order_except_in_a_chain():
    dips = dips_of([7.2, 7.3, 7.2], 0.1)
    assert order.verdict(dips, Estimate(2.0, 0.2), 2) == "first"
    assert order.verdict(dips, Estimate(1.0, 0.2), 1) == "undecided"
