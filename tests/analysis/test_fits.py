import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from critsweep.analysis.crossings.summary import Series
from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.scaling.ansatz import Ansatz, Expansion
from critsweep.analysis.scaling.collapse import Table, collapse
from critsweep.analysis.scaling.start import near_peaks
from critsweep.analysis.statistics.autocorrelation import standard_error
from critsweep.analysis.statistics.ensemble import Chain, Ensemble
from critsweep.analysis.statistics.lines import corrected_limit, extrapolate, shrink_exponent
from critsweep.analysis.statistics.observables import observables

SIZES = np.array([12.0, 16, 24, 32, 48, 64])


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.644712, 0.000123, "0.64471(12)"),
        (2.26918, 0.00997, "2.269(10)"),
        (12.34, 2.5, "12.3(2.5)"),
        (1234.5, 56, "1234(56)"),
        (2, 0, "2"),
    ],
)
def test_estimates_print_two_digits_of_error(value, error, text):
    assert str(Estimate(value, error)) == text


def test_errors_of_correlated_means_are_right():
    noise = np.random.default_rng(0).normal(size=(40, 20_000))
    errors = [standard_error(chain) for chain in lfilter([1], [1, -0.9], noise)]
    assert np.mean(errors) == pytest.approx(1 / (1 - 0.9) / np.sqrt(20_000), rel=0.08)


def test_classical_observables_of_gaussian_series():
    rng = np.random.default_rng(1)
    series = {"order_parameter": rng.normal(0, 0.1, 50_000), "energy": rng.normal(-1, 0.2, 50_000)}
    found = observables(ensemble := Ensemble(10, -2.0, [Chain(series)]), sites=100, temperature=2.0)
    exact = {"susceptibility": 0.5, "Binder ratio": 0, "energy": -1, "specific heat": 1}
    for name, value in exact.items():
        assert abs(found[name] - value) < 4 * found[f"{name}_error"] < 0.05
    # With a field for its control, the temperature is not known.
    found = observables(ensemble, sites=100, temperature=None)
    assert not {"susceptibility", "specific heat"} & found.keys()
    assert found["sites × variance of m"] == pytest.approx(1, rel=0.03)


def test_weighted_extrapolation_has_honest_errors():
    rng, errors = np.random.default_rng(2), 1e-3 * np.array([5, 1, 3, 1, 2, 4])
    lines = [extrapolate(SIZES, rng.normal(0.3 - 0.4 / SIZES, errors), errors) for _ in range(400)]
    assert (
        0.8 < np.std([(line.intercept.value - 0.3) / line.intercept.error for line in lines]) < 1.05
    )
    assert np.mean([line.chi2_per_dof for line in lines]) == pytest.approx(1, abs=0.12)


def test_power_laws_are_recovered_exactly():
    assert extrapolate(SIZES, 0.7 + 2 / SIZES**2, exponent=2).intercept.value == pytest.approx(0.7)
    drifting = 0.7 + (2 - 5 / SIZES) / SIZES**2
    assert corrected_limit(SIZES, drifting, np.ones(6), 2).value == pytest.approx(0.7)
    assert shrink_exponent(SIZES, 3 * SIZES**-1.2, None).value == pytest.approx(1.2)
    with pytest.raises(Unanswerable, match="too few sizes"):
        extrapolate(SIZES[:2], SIZES[:2])


def test_a_small_size_that_bends_the_line_is_left_out_of_the_total():
    sizes = np.repeat([8, 16, 32, 64], 3)
    points = 0.5 + 1 / sizes - 0.05 * (sizes == 8) + np.tile([-1e-3, 0, 1e-3], 4)
    rows = pd.DataFrame({"size": sizes, "p_c": points, "p_c_error": 1e-4, "width": 0.01})
    series = Series(None, "first", rows.assign(lower=0, upper=1, step=0), curves=None, steps=None)
    assert series.line().p_value < 0.01
    assert series.straight_line().intercept.value == pytest.approx(0.5)


def synthetic(seed, correction=0.0, noise=0.003, exponent=1.1):
    """x_c = 1.37 and 1/ν = `exponent`, in two observables whose noise is correlated."""
    sizes, u = (grid.ravel() for grid in np.meshgrid(SIZES, np.linspace(-1, 2, 9)))
    values = np.column_stack([-0.2 * np.log(sizes) - np.logaddexp(0, u), np.tanh(u / 2)])
    values += correction * np.outer((1 + u / 3) * sizes**-1.4, [1, -0.5])
    covariance = noise**2 * np.array([[1, 0.6], [0.6, 1]])
    values += np.random.default_rng(seed).multivariate_normal([0, 0], covariance, len(u))
    return Table(
        sizes,
        1.37 + u / sizes**exponent,
        values,
        np.tile(covariance, (len(u), 1, 1)),
        (True, False),
    )


def test_one_collapse_has_honest_errors():
    fits = [collapse(synthetic(seed), Ansatz(), Expansion(5), (1.36, 0.9)) for seed in range(60)]
    for name, exact in (("critical_point", 1.37), ("inverse_nu", 1.1)):
        pulls = [(getattr(f, name).value - exact) / getattr(f, name).error for f in fits]
        assert 0.7 < np.sqrt(np.mean(np.square(pulls))) < 1.25
    assert np.mean([fit.size_exponent.value for fit in fits]) == pytest.approx(-0.2, abs=0.002)


def test_the_average_covers_a_correction_whose_exponent_it_does_not_know():
    plain = collapse(synthetic(0, correction=3), Ansatz(), Expansion(5), (1.36, 0.9))
    assert plain.p_value < 1e-6
    points = [near_peaks(synthetic(seed, 3)).average().critical_point for seed in range(12)]
    assert 0.3 < np.sqrt(np.mean([((p.value - 1.37) / p.error) ** 2 for p in points])) < 1.3


def test_a_fit_does_not_stick_where_the_correction_has_the_leading_exponent():
    expansion = Expansion(5, omega=1.0, analytic=True)
    found = collapse(synthetic(1, exponent=1.06), Ansatz(), expansion, (1.37, 1.0)).inverse_nu
    assert abs(found.value - 1.06) < 3 * found.error < 0.06


def test_curves_that_do_not_collapse_are_refused():
    table = synthetic(0)
    table.values[:] += np.random.default_rng(1).normal(0, 0.1, table.values.shape)
    with pytest.raises(Unanswerable, match="collapse"):
        near_peaks(table).average()
