"""`across`, on a user's class with a planted diagram and on a declaration."""

import json
import re
from dataclasses import dataclass

import numpy as np
import pytest
from without_ray import run_plain

import critsweep
from critsweep.analysis.transitions import refinement
from critsweep.runner.config.sweep import load_sweep
from tests.runner.outputs import assert_kept, mlflow_client, runs_in, stored
from tests.runner.toy_models import Planted


@dataclass(frozen=True)
class Sloped(Planted):
    """The transition is at x = 0.3 + 0.4 h; or, if `upright`, at h = 0.41 for every x."""

    h: float = 0.0
    upright: bool = False

    def sample(self, size, control, count, rng):
        distance = self.h - 0.41 if self.upright else control - 0.3 - 0.4 * self.h
        return super().sample(size, self.at + distance, count, rng)


def sweep(minutes, **system):
    system = {"model": Sloped, "across": {"h": [0, 1]}, "sizes": [12, 16, 24], **system}
    settings = {"seeds": 1, "cpu_minutes": minutes, "resources": {"executor": "in-process"}}
    return settings | {"systems": [system]}


def test_a_boundary_is_followed_recorded_and_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(refinement, "LONGEST_SEGMENT", 0.4)  # fewer cuts
    results = critsweep.run(sweep(0.1), out=tmp_path, quiet=True)
    (system,), table = results.systems, results.transitions
    assert (system["order"], system["critical_point"]) == ("several", None)
    assert table["at"].tolist() == [point["at"] for point in system["boundary"]]
    pulls = (table.critical_point - 0.3 - 0.4 * table["at"]) / table.critical_point_error
    assert len(table) > 5 and pulls.abs().max() < 4 and table.critical_point_error.max() < 0.03
    cuts = system["methods"][0]["cuts"]
    assert len(stored(tmp_path, "trials")) < len(cuts), "cuts take their neighbours' networks"
    assert len(list(tmp_path.glob("figures/*.phase-diagram.*"))) == 3
    assert re.findall('<img[^>]* alt="(.*?)"', results.report.read_text())[0] == "phase-diagram"
    runs = runs_in(mlflow_client(tmp_path))
    recorded = sorted(run.data.metrics["at"] for run in runs if "point" in run.data.params)
    assert recorded == pytest.approx(table["at"].tolist())

    for path in sorted(tmp_path.glob("store/ensembles/*"))[::50]:
        path.unlink()
    before = stored(tmp_path, "ensembles")
    again = run_plain(sweep(0.1), tmp_path)[1][0].methods[0]
    assert_kept(before, tmp_path)
    assert json.loads(json.dumps(again.summary()["boundary"])) == system["boundary"]


@pytest.mark.slow
def test_a_boundary_along_the_cuts_is_not_missed(tmp_path, monkeypatch):
    monkeypatch.setattr(refinement, "LONGEST_SEGMENT", 0.4)  # fewer cuts
    found = run_plain(sweep(0.01, upright=True), tmp_path)[1][0].methods[0]
    assert len(found.boundary) > 1
    assert all(abs(point.at - 0.41) < 4 * point.at_error for point in found.boundary)
    assert np.median([point.at_error for point in found.boundary]) < 0.02


@pytest.mark.parametrize("model", ["blume-capel", "ising", Sloped(sharpening=0.8)])
def test_a_sideways_model_samples_the_same_ensemble(model):
    name = {"blume-capel": "D", "ising": "field"}.get(model, "h")
    (system,) = load_sweep({"systems": [{"model": model, "across": {name: [0, 1]}}]}).systems
    pair = (system.family.at(0.25), 0.7), (system.family.sideways(0.7), 0.25)
    first, second = (m.sample(8, x, 32, np.random.default_rng(0)).packed for m, x in pair)
    np.testing.assert_array_equal(first, second)
    assert pair[1][0].control == name and pair[1][0].identity != pair[0][0].identity


@pytest.mark.parametrize(
    ("system", "methods", "message"),
    [
        ({"model": "blume-capel", "across": {"d": [0, 1]}}, [], "d: unknown key"),
        ({"model": "blume-capel", "across": {"T": [1, 2]}}, [], "this is the control"),
        ({"model": "blume-capel", "across": {"D": [1, 0]}}, [], "must be below"),
        ({"model": "blume-capel", "across": {"D": [0, 1], "J": [0, 1]}}, [], "one parameter"),
        ({"model": "blume-capel", "across": {"D": [0, 1]}, "D": 1}, [], "also given a value"),
        ({"model": "potts", "across": {"q": [2, 6]}}, [], "at q = 3.27"),
        ({"model": "blume-capel", "across": {"D": [0, 1]}}, ["dann"], "draws no phase diagram"),
    ],
)
def test_a_bad_second_parameter_is_refused(system, methods, message):
    with pytest.raises(critsweep.BadInput, match=message):
        critsweep.plan({"systems": [system], "methods": ["order-parameter", *methods]})
