"""Each realisation's chains against an enumeration of that realisation."""

import itertools

import numpy as np
import pytest
from scipy import stats

from critsweep.runner.config.models import model_of
from critsweep.sims.declared.model import Declared
from critsweep.sims.features.overlap import overlaps
from critsweep.sims.packing import pack, unpack
from critsweep.sims.protocol import values_of
from critsweep.sims.samplers.realisations import Realisations

SIZE = 3
SPINS = np.array(list(itertools.product((-1, 1), repeat=SIZE**2))).reshape(-1, SIZE, SIZE)


def ising(bonds, field=None, **more):
    energy = [{"neighbours": 1, "term": "-J * a * b", "random": {"J": bonds}}]
    energy += [{"term": "-h * a", "random": {"h": field}}] * bool(field)
    return Declared({"lattice": "square", "spin": "ising", "energy": energy} | more)


def energies(spins, layers, diluted):
    """`layers` are any occupancy, the bonds along the second axis and the first, and any field."""
    layers = layers.reshape(-1, SIZE, SIZE)
    spins = spins * layers[0] if diluted else spins
    across, down, *field = layers[diluted:]
    total = spins * (across * np.roll(spins, -1, -1) + down * np.roll(spins, -1, -2) + sum(field))
    return -total.sum(axis=(-1, -2))


@pytest.mark.parametrize(
    ("model", "sampler"),
    [
        (ising([1, 0.25]), "clusters"),
        (ising([1, 0], vacancies=0.3), "clusters"),
        (ising([1, -1]), "tempering"),
        (ising({"normal": [0.3, 1]}, [0.8, -0.8], vacancies=0.2), "tempering"),
    ],
)
def test_every_realisation_has_its_own_boltzmann_weights(model, sampler):
    rng, temperatures, diluted = np.random.default_rng(0), (0.4, 1.5), len(model.site_values) - 2
    chains = Realisations(model.hamiltonian, temperatures, SIZE, rng, replicas=2)
    chains.quench(rng)
    packed, recorded = chains.records(400)
    assert chains.notes["sampler"] == sampler
    pulls = []
    for (n, temperature), lane in itertools.product(enumerate(temperatures), range(16)):
        layers = chains.ladder.spins[0, 0, SIZE**2 :, 0, lane]
        spins = values_of(model, SIZE, packed[n, :, lane].reshape(800, -1))
        assert not diluted or np.all((spins != 0) == layers[: SIZE**2].reshape(SIZE, SIZE))
        seen, every = energies(spins, layers, diluted), energies(SPINS, layers, diluted)
        assert seen == pytest.approx(SIZE**2 * recorded[n, :, lane].ravel(), abs=1e-4)
        weights = np.exp(-(every - every.min()) / temperature)
        mean = np.average(every, weights=weights)
        spread = np.sqrt(np.average((every - mean) ** 2, weights=weights))
        blocks = seen.reshape(20, -1).mean(axis=1)
        error = max(stats.sem(blocks), spread / np.sqrt(800), 0.006)
        pulls.append((seen.mean() - mean) / error)
    assert np.abs(pulls).max() < 4.5
    assert abs(np.sum(pulls)) < 4 * np.sqrt(len(pulls))


def test_a_random_chain_has_its_closed_form():
    bonds = {"values": [1, -0.4], "weights": ["1 - p", "p"]}
    model = ising(bonds, lattice="chain", parameters={"p": 0.25}, vacancies=0.1)
    found = [model.sample(512, 1.0, 64, np.random.default_rng(n)) for n in range(12)]
    exact = -(0.9**2) * (0.75 * np.tanh(1) + 0.25 * 0.4 * np.tanh(0.4))
    assert np.mean([each.energy for each in found]) == pytest.approx(exact, abs=0.005)
    empty = values_of(model, 512, np.concatenate([each.packed for each in found])) == 0
    assert empty.mean() == pytest.approx(0.1, abs=0.004)


def test_empty_sites_on_a_lattice_with_a_basis_and_vector_spins():
    energy = [{"neighbours": 1, "term": "-dot(a, b)"}]
    model = Declared({"lattice": "honeycomb", "spin": "xy", "vacancies": 0.3, "energy": energy})
    samples = model.sample(6, 0.8, 32, np.random.default_rng(0))
    spins = unpack(samples.packed, model.shape(6), 0)
    a, b = spins[..., 0, :], spins[..., 1, :]
    bonds = (a * (b + np.roll(b, 1, 1) + np.roll(b, 1, 2))).sum(axis=(1, 2, 3))
    assert -bonds / 72 == pytest.approx(samples.energy, abs=1e-4)


def test_the_overlap_does_not_see_how_states_are_named():
    model, rng = model_of("potts", {"q": 4}), np.random.default_rng(0)
    one = rng.integers(4, size=(3, 24, 24))
    others = np.array([one[0], np.take([2, 0, 3, 1], one[0]), one[1]])
    same, renamed, unrelated = overlaps(model, 24, 2, pack(one[[0, 0, 0]], 4), pack(others, 4))[0]
    assert same == pytest.approx(renamed) == pytest.approx(1 / 3, abs=0.01)
    assert unrelated < 0.01
