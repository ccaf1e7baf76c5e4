"""Spacing, and chains that are stuck."""

import math

import numpy as np
import pytest
from scipy import signal

from critsweep.sims.protocol import NotEquilibrated
from critsweep.sims.samplers.autocorrelation import integrated_time
from critsweep.sims.samplers.potts import sampling
from critsweep.sims.samplers.potts.calibration import calibrate
from critsweep.sims.samplers.potts.ferromagnet import ferromagnet_of
from critsweep.sims.samplers.potts.multispin import MultiSpin
from critsweep.sims.samplers.potts.temperature_scan import scan, survey
from critsweep.sims.spin_models import Ising, Potts

Q = 10
T_C = 1 / math.log(1 + math.sqrt(Q))
MIDDLE_ENERGY = -(1 + 1 / math.sqrt(Q))  # halfway between the phases, by duality


def test_integrated_time_is_that_of_the_slowest_observable():
    noise = np.random.default_rng(0).normal(size=(2, 4, 50_000))
    noise[1] = signal.lfilter([1], [1, -0.9], noise[1])
    assert integrated_time(noise) == pytest.approx(0.5 * 1.9 / 0.1, rel=0.1)
    assert integrated_time(np.ones((2, 2, 10))) == 0.5


@pytest.mark.parametrize(("model", "temperature"), [(Ising(), 2.27), (Ising(), 3), (Potts(3), 1)])
def test_stored_samples_are_nearly_independent(model, temperature):
    samples = model.sample(24, temperature, 5000, np.random.default_rng(0))
    assert samples.notes["spacing"] == round(2 * samples.notes["tau"])
    assert integrated_time(np.stack([samples.energy, samples.order_parameter])[:, None]) < 1


def test_a_frozen_stripe_never_passes_as_equilibrium():
    system = ferromagnet_of(Ising().declared.hamiltonian, 16).system(0.4)
    starts = np.stack([system.ordered(), np.arange(system.sites) < system.sites // 2])
    assert calibrate(MultiSpin(system, starts, np.random.default_rng(0)), 1000, budget=0.1) is None


@pytest.mark.parametrize("sampler", ["auto", "swendsen-wang", "wolff", "glauber"])
def test_a_weak_field_leaves_the_reversed_phase_its_weight(sampler):
    field, temperature, count = 0.015, 1.5, 20_000
    samples = Ising(field=field, sampler=sampler).sample(
        16, temperature, count, np.random.default_rng(0)
    )
    reversed_ = np.mean(np.bitwise_count(samples.packed).sum(1) < 128)
    expected = np.mean(1 / (1 + np.exp(2 * field * 256 * samples.order_parameter / temperature)))
    assert abs(reversed_ - expected) < 4 * math.sqrt(expected / count)


def test_a_chain_that_runs_out_of_patience_is_refused(monkeypatch):
    monkeypatch.setattr(sampling, "_PATIENT", 100)
    with pytest.raises(NotEquilibrated, match="still disagreed"):
        Potts(3, sampler="wolff").sample(16, 1.0, 100, np.random.default_rng(0))


@pytest.mark.parametrize("sampler", ["swendsen-wang", "wolff"])
def test_plain_samplers_are_refused_at_coexistence(sampler):
    with pytest.raises(NotEquilibrated, match="two phases coexist"):
        Potts(Q, sampler=sampler).sample(32, T_C, 100, np.random.default_rng(0))


@pytest.mark.slow
def test_coexistence_is_escalated_and_gives_the_phases_their_weights():
    """At T_c the ordered phase has q times the weight of the disordered one."""
    calls = [Potts(Q).sample(20, T_C, 200, np.random.default_rng(seed)) for seed in range(40)]
    assert {call.notes["sampler"] for call in calls} == {"multibondic"}
    assert np.median([call.notes["round_trips"] for call in calls]) > 12
    ordered = np.array([np.mean(call.energy < MIDDLE_ENERGY) for call in calls])
    # The peaks overlap at this size, so compare with one long plain run as well.
    assert ordered.mean() == pytest.approx(Q / (Q + 1), abs=0.05)
    system = ferromagnet_of(Potts(Q).declared.hamiltonian, 20).system(T_C)
    rng = np.random.default_rng(0)
    plain = sampling.SwendsenWang(system, system.starts(rng), rng).run(400, 2000).series[0]
    plain = plain < MIDDLE_ENERGY
    error = math.sqrt(ordered.var() / len(ordered) + plain.var() / plain.size)
    assert abs(ordered.mean() - plain.mean()) < 4 * error


def test_a_tunnelling_chain_with_too_few_round_trips_is_refused(monkeypatch):
    monkeypatch.setattr(sampling, "_LEAST_ROUND_TRIPS", 10_000)
    with pytest.raises(NotEquilibrated, match="round trips"):
        Potts(Q).sample(16, T_C, 100, np.random.default_rng(3))


@pytest.mark.parametrize("shift", [-0.02, 0.02])
def test_a_metastable_phase_is_left_out(shift):
    samples = Potts(20).sample(24, 1 / math.log(1 + 20**0.5) + shift, 500, np.random.default_rng(0))
    assert samples.notes["sampler"] == "swendsen-wang"
    assert np.all((samples.order_parameter > 0.5) == (shift < 0))


def test_samples_do_not_depend_on_what_was_cached():
    def draw():
        return Potts(Q).sample(16, T_C, 300, np.random.default_rng(3))

    Potts(Q).sample(16, T_C + 0.004, 100, np.random.default_rng(2))
    warm = draw()
    scan.cache_clear()
    survey.cache_clear()
    cold = draw()
    assert cold.notes["sampler"] == "multibondic"
    assert warm.notes == cold.notes
    np.testing.assert_array_equal(warm.packed, cold.packed)
