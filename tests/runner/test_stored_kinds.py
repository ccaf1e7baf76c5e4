"""Stored configurations beyond discrete spins in rows on a periodic square."""

import json

import h5py
import numpy as np
import pytest

import critsweep
from critsweep.sims.stored import BadData, Files, catalogue
from tests.runner.test_default_method import find, within


def read(folder, **keys):
    found = catalogue(Files(**keys), folder)
    size = min(found.shapes)
    return found.shapes[size], np.concatenate([rows for _, rows in found.read(size, 7)])


@pytest.mark.parametrize("suffix", ["npy", "txt"])
def test_samples_in_columns_are_asked_about_and_then_read(tmp_path, suffix):
    states = np.random.default_rng(0).integers(2, size=(50, 36))
    (np.save if suffix == "npy" else np.savetxt)(tmp_path / f"6_2.0.{suffix}", states.T)
    with pytest.raises(BadData, match="set `transposed: true`"):
        read(tmp_path, configurations=f"{{L}}_{{x}}.{suffix}")
    shape, rows = read(tmp_path, configurations=f"{{L}}_{{x}}.{suffix}", transposed=True)
    assert shape == (6, 6)
    np.testing.assert_array_equal(rows.reshape(50, -1), states)


def test_angles_and_vectors_on_a_lattice_with_a_basis_are_the_same_spins(tmp_path):
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (20, 4, 4, 3))
    vectors = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    np.save(tmp_path / "angle_1.npy", angles)
    np.savetxt(tmp_path / "xy_1.txt", vectors.reshape(20, -1))
    with pytest.raises(BadData, match="set `spin`"):
        read(tmp_path, configurations="angle_{x}.npy", lattice="kagome")
    for spin, name in (("angle", "angle_{x}.npy"), ("xy", "xy_{x}.txt")):
        shape, rows = read(tmp_path, configurations=name, lattice="kagome", spin=spin)
        assert shape == (4, 4, 3)
        np.testing.assert_allclose(rows, vectors, atol=1e-6)
    np.save(tmp_path / "angle_1.npy", np.degrees(angles))
    with pytest.raises(BadData, match="radians"):
        read(tmp_path, configurations="angle_{x}.npy", lattice="kagome", spin="angle")


@pytest.mark.parametrize(("lattice", "shape"), [("honeycomb", (4, 4, 2)), ("chain", (16,))])
def test_mcisings_other_lattices(tmp_path, lattice, shape):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        settings = {"lattice": {"size": shape[0], "lattice_type": lattice}}
        file.create_group("metadata").attrs["config_json"] = json.dumps(settings)
        file["T=2.0/configurations"] = np.random.default_rng(0).choice([-1, 1], (20, *shape))
    assert read(tmp_path, configurations="a.h5")[0] == shape


def test_continuous_spins_that_keep_to_one_direction(tmp_path):
    for size in (4, 6, 8, 10):
        for temperature in (1.4, *np.arange(1.9, 2.65, 0.05).round(2), 3.2):
            spins = critsweep.sample("xy", lattice="cubic", size=size, at=temperature, count=400)
            spins = spins[..., 0] + 1j * spins[..., 1]
            angles = np.angle(spins / spins.mean(axis=(1, 2, 3), keepdims=True))
            np.save(tmp_path / f"{size}_{temperature}.npy", angles)
    files = {"configurations": f"{tmp_path}/{{L}}_{{x}}.npy", "spin": "angle"}
    found = find(tmp_path / "out", files=files, symmetry="rotate")
    assert found.only.order_parameter.description == "uniform order in the spin"
    assert within(found.critical_point, 2.201844, 0.06)


def test_an_open_antiferromagnet_of_odd_sizes(tmp_path):
    """A window in a larger lattice has edges that do not meet."""
    for size in (7, 12, 15, 21):
        for temperature in (1.5, *np.arange(2.0, 2.85, 0.05).round(2), 3.5):
            spins = critsweep.sample("ising", coupling=-1, size=2 * size, at=temperature, count=500)
            np.save(tmp_path / f"{size}_{temperature}.npy", spins[:, :size, :size])
    files = {"configurations": f"{tmp_path}/{{L}}_{{x}}.npy", "open": True}
    found = find(tmp_path / "out", files=files, symmetry="permute")
    assert found.only.order_parameter.description == "staggered order in the spin"
    assert not any("left out" in warning for warning in found.warnings)
    assert within(found.critical_point, 2.269185, 0.05)
