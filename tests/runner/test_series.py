"""Time series with a planted answer, as people save them."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from without_ray import run_plain

import critsweep
from critsweep.analysis.scaling.histograms import Histograms
from critsweep.analysis.statistics.series import Reduction
from critsweep.sims.spin_models import Ising
from tests.runner.test_default_method import within

CRITICAL, SIZES, GRID = 2.269185, (8, 12, 16, 24, 32), np.linspace(2.15, 2.55, 9).round(2)


@pytest.fixture(scope="module")
def runs():
    """The signed magnetisation and the energy, for a site."""
    found, rng = {}, np.random.default_rng(0)
    for size in SIZES:
        for temperature in GRID:
            samples = Ising().sample(size, temperature, 3000, rng)
            signs = rng.choice([-1, 1], 3000)
            found[size, temperature] = samples.order_parameter * signs, samples.energy
    return found


def save(folder, runs, write, suffix="dat"):
    for (size, temperature), (m, energy) in runs.items():
        (folder / f"L{size}").mkdir(exist_ok=True)
        write(folder / f"L{size}/T{temperature}.{suffix}", size, m, energy)
    return {"files": f"{folder}/L{{L}}/T{{x}}.{suffix}", "dimension": 2}


def find(root, **series):
    return run_plain({"systems": [{"series": series}]}, root / "out")[1][0].methods[0]


def plain(path, size, m, energy):
    np.savetxt(path, np.transpose([m, energy]), header="m e")


def totals(path, size, m, energy):
    table = pd.DataFrame({"E": energy * size**2, "M": m * size**2})
    table.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")


def components(path, size, m, energy):
    angles = np.arange(len(m))
    np.save(path, np.transpose([energy / 2, m * np.cos(angles), m * np.sin(angles)]))


def named(path, size, m, energy):
    with h5py.File(path, "w") as file:
        file["run/m"], file["run/e"] = np.transpose([m, 0 * m]), energy


@pytest.fixture(scope="module")
def reference(runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("series")
    return find(folder, **save(folder, runs, plain), order_parameter="m", energy=2)


def test_ising_series_give_the_exact_answers(reference):
    assert reference.order == "continuous"
    assert within(reference.critical_point, CRITICAL, 0.005)
    assert within(reference.nu, 1, 0.06)
    assert within(reference.only.beta_over_nu, 1 / 8, 0.015)
    assert "reweighted" in reference.procedure


@pytest.mark.parametrize(
    ("write", "suffix", "keys"),
    [
        (totals, "csv", {"order_parameter": "M", "energy": "E"}),
        (components, "npy", {"order_parameter": [2, 3], "energy": 1}),
        (named, "h5", {"order_parameter": "m", "energy": "e", "key": "run"}),
    ],
)
def test_every_form_gives_the_same_answer(runs, reference, tmp_path, write, suffix, keys):
    found = find(tmp_path, **save(tmp_path, runs, write, suffix), **keys)
    assert found.critical_point.value == pytest.approx(reference.critical_point.value, abs=2e-5)
    assert found.only.beta_over_nu.value == pytest.approx(
        reference.only.beta_over_nu.value, abs=1e-4
    )


def test_a_wrong_energy_is_not_trusted_and_a_hot_start_is_dropped(runs, tmp_path):
    def write(path, size, m, energy):
        plain(path, size, m * (1 - np.exp(-np.arange(len(m)) / 30)), energy**3)

    found = find(tmp_path, **save(tmp_path, runs, write), order_parameter=1, energy=2)
    assert any(warning.startswith("No reweighting") for warning in found.warnings)
    assert "began out of equilibrium" in found.procedure
    assert within(found.critical_point, CRITICAL, 0.01)


def test_series_without_a_transition(tmp_path):
    rng = np.random.default_rng(0)
    free = {(L, t): (rng.normal(size=2000) / (t * L), np.zeros(2000)) for L in SIZES for t in GRID}
    assert find(tmp_path, **save(tmp_path, free, plain), order_parameter=1).order == "none"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"order_parameter": "mag"}, "no one column is called 'mag'"),
        ({"order_parameter": 3}, "has no column 3"),
        ({"order_parameter": 1, "energy": 1}, "the same column"),
        ({"order_parameter": 1, "files": "nowhere{L}_{x}"}, "no file matches"),
    ],
)
def test_bad_series_are_refused(tmp_path, keys, message):
    files = save(tmp_path, {(8, t): np.ones((2, 100)) for t in GRID}, plain)
    with pytest.raises(critsweep.BadInput, match=message):
        critsweep.plan({"systems": [{"series": files | keys}]})


def test_reweighting_in_stretches_solves_the_equations_of_whole_samples(runs):
    m, energy = np.swapaxes([runs[16, temperature] for temperature in GRID], 0, 1)
    energy = energy + np.random.default_rng(0).normal(0, 1e-3, energy.shape)  # fills the bins
    sums = []
    for rows in zip(abs(m), energy, strict=True):
        reduction = Reduction()
        for stretch in np.array_split(np.array(rows), [100, 101, 1700], axis=1):
            reduction.add(*stretch)
        sums.append(reduction.finished()[1]["sums"])
    actions, free = 256 * np.outer(1 / GRID, energy.ravel()), np.zeros(len(GRID))
    for _ in range(300):
        mixture = logsumexp(free[:, None] - actions, axis=0)
        free = -logsumexp(-actions - mixture, axis=1)
    logs = -256 / 2.27 * energy.ravel() - mixture
    exact = np.average(m.ravel() ** 2, weights=np.exp(logs - logs.max()))
    found = Histograms(16, GRID, sums, 256, thermal=True, weighted=False).means(2.27)[0, 0]
    assert found == pytest.approx(exact, rel=1e-4)
