"""Every method on stored configurations, in this process."""

import h5py
import numpy as np
import pytest
from typer.testing import CliRunner
from without_ray import run_plain

import critsweep
from critsweep.analysis.report.reference import known
from critsweep.runner.cli import app
from critsweep.runner.config import stored_system
from critsweep.runner.store import chunks as ensembles
from critsweep.runner.store.files import Store
from critsweep.runner.store.outputs import write_results
from critsweep.runner.store.record import Point

TEMPERATURES, SIZES, COUNT = np.arange(36, 66) / 20, (8, 12, 16, 24), 600
EXACT = known({"model": "ising", "dimension": 2, "field": 0, "coupling": 1})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The same Ising samples as ±1 files, and as one descending float32 HDF5 file of 0/1."""
    root = tmp_path_factory.mktemp("data")
    with h5py.File(root / "all.h5", "w") as file:
        for size in SIZES:
            (root / str(size)).mkdir()
            spins = [
                critsweep.sample("ising", size=size, at=at, count=COUNT) for at in TEMPERATURES
            ]
            for at, block in zip(TEMPERATURES, spins, strict=True):
                np.save(root / str(size) / f"{at}.npy", block)
            file[f"L{size}/spins"] = np.concatenate(spins[::-1]).reshape(-1, size**2) > 0
            file[f"L{size}/T"] = TEMPERATURES[::-1].astype("f4")
    return root


def system(data, **more):
    return {"files": {"configurations": f"{data}/{{L}}/{{x}}.npy"}, "symmetry": "permute"} | more


def find(root, entry, **settings):
    record, systems = run_plain({"seeds": 2, "systems": [entry]} | settings, root)
    return record, systems, systems[0].methods[0]


@pytest.mark.slow
def test_two_layouts_give_one_right_answer(data, tmp_path):
    record, systems, found = find(tmp_path / "a", system(data))
    assert (
        abs(found.critical_point.value - EXACT.critical_point)
        < 3 * found.critical_point.error
        < 0.2
    )
    assert found.critical_point.parts["grid"] > 0
    write_results(tmp_path / "a", systems, record)

    files = {"configurations": f"{data}/all.h5", "key": "L{L}/spins", "controls_key": "L{L}/T"}
    assert find(tmp_path / "b", system(data, files=files))[2].critical_point == found.critical_point


def test_one_size_gives_its_pseudo_critical_point_alone(data, tmp_path):
    found = find(tmp_path, system(data, sizes=[16]))[2]
    (peak,) = found.details["pseudo_critical_points"]
    assert (found.critical_point, found.nu, peak["size"]) == (None, None, 16)
    assert EXACT.critical_point < peak["value"] < EXACT.critical_point + 3 / 16


def test_a_papers_method_gets_every_sample_in_order(data, tmp_path, monkeypatch):
    monkeypatch.setattr(ensembles, "_CHUNK_COUNT", 250)  # so that reads straddle chunks
    monkeypatch.setattr(stored_system, "_SITES_PER_READ", 64 * 170)
    entry = system(data, sizes=[8], range=[1.9, 9])
    record, _, found = find(tmp_path, entry, methods=["siamese"], intervals="first", seeds=1)
    point = record.systems[0].methods[0].study["points"][0]
    packed = ensembles.load_ensemble(Store(tmp_path), Point(**point), "packed")["packed"]
    original = np.load(data / "8" / "1.9.npy").reshape(COUNT, -1) > 0
    assert (point["control"], len(point["chunks"])) == (1.9, 3)
    np.testing.assert_array_equal(np.unpackbits(packed, axis=1, bitorder="little"), original)
    assert len(found.estimates) == 2


def test_plan_previews_the_files_and_too_few_are_refused(data, tmp_path):
    sweep = data / "sweep.yaml"
    sweep.write_text("systems: [{files: {configurations: '{L}/{x}.npy'}, symmetry: permute}]")
    shown = CliRunner().invoke(app, ["plan", str(sweep)]).output
    assert all(f"L = {size}" in shown for size in SIZES)
    with pytest.raises(critsweep.BadInput, match="3 control values in the range"):
        critsweep.plan({"systems": [system(data, range=[2, 2.1])]})
