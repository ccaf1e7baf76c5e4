"""Tallies, reweighted to another control value, against exact enumeration."""

import itertools

import numpy as np
import pytest

from critsweep.analysis.scaling.ratios import Ratios
from critsweep.analysis.statistics.ensemble import Chain, Ensemble
from critsweep.analysis.statistics.reweighting import Tally, coupling, means_at, obeys_boltzmann
from critsweep.runner.config.models import model_of
from critsweep.runner.methods.order_parameter.long_chain import LongChain, load_tallies
from critsweep.runner.store.files import Store
from critsweep.sims.features.conjugate import is_linear
from critsweep.sims.features.fourier import Modes

SPINS = np.reshape(list(itertools.product((-1, 1), repeat=16)), (-1, 4, 4))


def bonds(*steps):
    return sum((SPINS * np.roll(SPINS, step, (1, 2))).sum(axis=(1, 2)) for step in steps)


NEAR, DIAGONAL = bonds((0, 1), (1, 0)), bonds((1, 1), (1, -1))


def declared(term, **more):
    return {"lattice": "square", "spin": "ising", "parameters": {"g": 1, "T": 2}, **more} | {
        "energy": [{"neighbours": 1, "term": "-a * b"}, {"neighbours": 2, "term": term}]
    }


def exact(action, steps, at):
    power = np.abs(np.fft.fft2(SPINS) / 16) ** 2
    square = sum(power[:, 2 * i, 2 * j] for i, j in steps)
    beside = ((1, 0), (-1, 0), (0, 1), (0, -1))
    nearby = sum(power[:, 2 * i + a, 2 * j + b] for i, j in steps for a, b in beside) / 4

    def values(x):
        weights = np.exp(-action(x))
        series = square**0.5, square, square**2, nearby
        m, m2, m4, f = (np.average(each, weights=weights) for each in series)
        length = np.sqrt(m2 / f - 1) / (8 * np.sin(np.pi / 4))
        return np.log([length, m4 / m2**2 - 1, m2, m2 / m**2 - 1])

    return [*values(at), *np.log(np.abs(values(at + 1e-5) - values(at - 1e-5)) / 2e-5)]


@pytest.mark.parametrize(
    ("model", "steps", "controls", "wanted", "action"),
    [
        ("ising", ((0, 0),), (2.6, 2.9), 2.7, lambda beta: -beta * NEAR),
        ("j1j2", ((0, 1), (1, 0)), (2.4,), 2.3, lambda beta: beta * (DIAGONAL - NEAR)),
        (
            declared("(2 * g - 1) * a * b", control="g"),
            ((0, 1), (1, 0)),
            (0.93, 0.97),
            0.96,
            lambda g: ((2 * g - 1) * DIAGONAL - NEAR) / 2,
        ),
    ],
)
def test_reweighted_ratios_and_slopes_are_exact(tmp_path, model, steps, controls, wanted, action):
    model, store, modes = model_of(model, {}), Store(tmp_path), Modes("sites", 2, steps)
    store.save("trials/spin", {}, weights=[np.kron([[-1.0], [1.0]], np.eye(len(steps)))])
    chains = [LongChain(model, 0, 4, x, 0, 1 << 17, modes, trial="trials/spin") for x in controls]
    for chain in chains:
        chain.make(store)
    at = coupling(wanted, model.control == "T")
    found = Ratios.of(4, [load_tallies(store, [chain.key])[0] for chain in chains], at)
    assert is_linear(model) and found.errors.max() < 0.03
    assert np.all(np.abs(found.values - exact(action, steps, at)) < 4 * found.errors)
    np.testing.assert_allclose(np.abs(found.response[:4]), np.exp(found.values[4:]), rtol=0.01)


def test_joined_tallies_reweight_as_one_chain_does():
    rng = np.random.default_rng(0)
    drive = rng.normal(np.repeat([3, 3.4], 4096), np.repeat([1, 1.5], 4096))
    series = np.array([np.sin(drive)])
    halves = [
        Tally.of(1, drive[half], series[:, half]) for half in (slice(4096), slice(4096, None))
    ]
    joined, whole = halves[0].joined(halves[1]), Tally.of(1, drive, series)
    assert joined.count == whole.count
    np.testing.assert_allclose(*(means_at([t], 1.2)[..., 0] for t in (joined, whole)), rtol=1e-4)


@pytest.mark.parametrize(
    "declaration",
    [
        declared("g**2 * a * b", control="g"),
        declared("T * a * b"),
        declared("max(g, a * b)", control="g"),
    ],
)
def test_weights_that_are_not_exponential_in_the_control_are_not_reweighted(declaration):
    assert not is_linear(model_of(declaration, {}))


@pytest.mark.parametrize(("factor", "obeys"), [(1, True), (2, False), (0.5, False), (-1, False)])
def test_a_users_energy_is_checked_against_its_own_fluctuations(factor, obeys):
    rng, ensembles = np.random.default_rng(0), []
    for temperature in np.linspace(2, 3.5, 6):
        weights = np.exp(NEAR / temperature)
        energy = factor * rng.choice(-NEAR, 512, p=weights / weights.sum()) / 16
        ensembles.append(Ensemble(4, temperature, [Chain({"energy": energy})]))
    assert obeys_boltzmann(ensembles, 16) == obeys
