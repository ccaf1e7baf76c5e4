"""Tables with known answers, and tables with none."""

import numpy as np
import pytest
from fit_tables import awkward

from critsweep.analysis.transitions.table import fit_table

POINT, NU = 1.3, 0.8


def step(u, size):
    return 0.5 + 0.4 * np.tanh(u + 0.3)


def corrected_step(u, size):
    return step(u, size) + 0.6 / size


def peak(u, size):
    return size**1.5 / (1 + (u - 0.5) ** 2)


def dip(u, size):
    return -peak(u, size)


def signed(u, size):
    return size**0.7 * (u + 0.3) / (2 + u**2)


def table(curve, seed=0, sizes=(8, 16, 32, 64), span=(-3, 3), correlation=0.0, noise=0.003):
    """Each size has its own grid. The noise is relative to the curve's height."""
    rng, rows, count = np.random.default_rng(seed), [], 21
    mixing = np.linalg.cholesky(correlation ** np.abs(np.subtract.outer(*[range(count)] * 2)))
    for size in sizes:
        u = np.linspace(*span, count) + rng.uniform(-0.1, 0.1)
        values = curve(u, size)
        errors = noise * np.hypot(values, 0.3 * np.abs(values).max())
        values = values + errors * (mixing @ rng.normal(size=count))
        rows += zip([size] * count, POINT + u * size ** (-1 / NU), values, errors, strict=True)
    return np.array(rows)


def pulls(found):
    pairs = (found.critical_point, POINT), (found.nu, NU)
    return np.array([(estimate.value - truth) / estimate.error for estimate, truth in pairs])


def assert_right(found):
    assert np.abs(pulls(found)).max() < 3
    assert found.critical_point.error < 1e-3
    assert found.nu.error < 0.04


def assert_refused(found, reason):
    assert found.critical_point is None
    assert found.nu is None
    assert reason in found.warnings[-1]


@pytest.mark.parametrize("curve", [step, corrected_step, peak, dip, signed])
def test_shapes_need_no_guess(curve):
    assert_right(fit_table(table(curve), dimensionless=curve in (step, corrected_step)))


def test_errors_are_the_size_of_the_mistakes():
    found = [pulls(fit_table(table(corrected_step, seed), True)) for seed in range(10)]
    assert 0.4 < np.sqrt(np.mean(np.square(found))) < 1.5


def test_three_sizes_are_enough_but_warned_of():
    found = fit_table(table(step, sizes=(16, 32, 64)), True)
    assert_right(found)
    assert "Three sizes" in found.warnings[-1]


def test_a_wide_lopsided_range():
    rows = np.vstack([table(step), table(step, 1, span=(4, 40))])
    assert_right(fit_table(rows, True))


def test_errors_come_from_the_scatter_if_none_are_given():
    rows = table(step)
    stated, guessed = fit_table(rows, True), fit_table(rows * [1, 1, 1, np.nan], True)
    assert_right(guessed)
    assert 0.5 < guessed.critical_point.error / stated.critical_point.error < 2.5


def test_understated_errors_are_noticed():
    found = fit_table(table(step) * [1, 1, 1, 0.25], True)
    assert_right(found)
    assert "more than their errors" in found.warnings[0]


def test_noise_that_neighbours_share_widens_the_error():
    ratios = []
    for seed in range(4):  # the ratio scatters by 0.2 between tables
        independent, shared = (fit_table(table(step, seed, correlation=c), True) for c in (0, 0.9))
        assert_right(shared)
        assert "share their noise" in shared.warnings[0]
        before, after = (f.critical_point.parts["monte_carlo"] for f in (independent, shared))
        ratios.append(after / before)
    assert np.mean(ratios) > 1.4


def test_the_units_and_direction_of_x_do_not_matter():
    rows = table(peak)
    plain, scaled = fit_table(rows), fit_table(rows[::-1] * [1, -1000, 1e-6, 1e-6])
    error = plain.critical_point.error
    assert scaled.critical_point.value / -1000 == pytest.approx(
        plain.critical_point.value, abs=0.3 * error
    )
    assert scaled.nu.value == pytest.approx(plain.nu.value, abs=0.3 * plain.nu.error)


def test_two_sizes_are_refused():
    assert_refused(fit_table(table(step, sizes=(8, 16)), True), "too few sizes")


def test_a_transition_outside_the_range_is_refused():
    assert_refused(fit_table(table(peak, span=(0.5, 4))), "outside the table's range")


@pytest.mark.parametrize("height", [0, 1], ids=["noise", "crossover"])
@pytest.mark.parametrize("error", [0.01, np.nan])
def test_curves_that_do_not_depend_on_size_are_refused(height, error):
    sizes, x = (grid.ravel() for grid in np.meshgrid([8, 16, 32, 64], np.linspace(0, 2, 15)))
    values = 2 + height * np.tanh(3 * (x - 1)) + np.random.default_rng(0).normal(0, 0.01, len(x))
    rows = np.column_stack([sizes, x, values, np.full(len(x), error)])
    assert_refused(fit_table(rows, True), "No critical point or ν")


@pytest.mark.parametrize(
    ("seed", "order"), [(0, "bkt"), (21, "none"), *((n, "continuous") for n in (6, 1077, 5064))]
)
def test_merging_curves_and_logarithms_give_no_false_power_law(seed, order):
    rows, truth = awkward(seed)
    found = fit_table(rows, truth["dimensionless"])
    assert found.order == order
    for estimate, exact in ((found.critical_point, truth["point"]), (found.nu, truth["nu"])):
        assert (
            np.isnan(exact)
            if estimate is None
            else abs(estimate.value - exact) < 4 * estimate.error
        )


def test_a_size_that_does_not_belong_is_named_and_left_out():
    rows = np.vstack([table(step), table(lambda u, size: 0.5 + 0.1 * u**2, sizes=[128])])
    found = fit_table(rows, True)
    assert_right(found)
    assert "L = 128 is left out" in found.warnings[0]


def test_a_growing_peak_is_not_dimensionless():
    assert_refused(fit_table(table(peak), dimensionless=True), "No critical point or ν")
