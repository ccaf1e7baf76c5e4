"""Ranges with several transitions or a critical phase, in this process."""

import numpy as np
import pytest
from without_ray import run_plain

from critsweep.analysis.scaling.spin_waves import Stiffness
from critsweep.runner.config.models import model_of
from critsweep.runner.config.sweep import load_sweep
from critsweep.runner.execution.in_process import InProcess
from critsweep.runner.methods.order_parameter.adaptive_search import AdaptiveSearch
from critsweep.runner.methods.order_parameter.search import Purse
from critsweep.runner.methods.order_parameter.wave_chunk import ReducedWaves, WaveChunk
from critsweep.runner.store.chunks import load_ensemble, point_of
from critsweep.runner.store.files import Store
from critsweep.sims.features.fourier import Modes
from critsweep.sims.features.twist import can_twist, twist_response
from tests.runner.test_default_method import PLANTED, find, within

ISING = np.log(1 + np.sqrt(2)) / 2  # the critical coupling


def test_two_transitions_that_break_no_symmetry_are_both_found(tmp_path):
    found = find(tmp_path, model=PLANTED, at=0.25, also=0.75, sizes=[12, 16, 24, 32, 48])
    assert (found.order, found.critical_point, found.nu) == ("several", None, None)
    for transition, exact in zip(found.transitions, (0.25, 0.75), strict=True):
        assert within(transition.critical_point, exact, 0.01)


@pytest.mark.parametrize(
    ("coupling", "square", "ordered"),
    [
        ("0.8 - g * g", 0.8 - ISING, [0, 1, 0]),
        pytest.param("0.1 + g * g", ISING - 0.1, [1, 0, 1], marks=pytest.mark.slow),
    ],
)
def test_a_reentrant_model_has_both_transitions(tmp_path, coupling, square, ordered):
    energy = [{"neighbours": 1, "term": f"-({coupling}) * a * b"}]
    model = {"lattice": "square", "spin": "ising", "parameters": {"g": 0}, "control": "g"}
    found = find(tmp_path, model=model | {"energy": energy}, range=[-0.85, 0.88])
    for transition, sign in zip(found.transitions, (-1, 1), strict=True):
        assert within(transition.critical_point, sign * square**0.5, 0.03)
    names = ["disordered", "uniform order in the spin"]
    assert [phase.description for phase in found.phases] == [names[n] for n in ordered]


@pytest.mark.slow
def test_each_of_two_orders_has_its_own_transition(tmp_path):
    energy = [{"neighbours": 1, "term": "-a[0] * b[0] - 1.15 * a[1] * b[1]"}]
    model = {"lattice": "square", "spin": [[1, 1], [1, -1], [-1, 1], [-1, -1]], "energy": energy}
    found = find(tmp_path, 0.1, model=model, range=[1.5, 4])
    for transition, coupling in zip(found.transitions, (1, 1.15), strict=True):
        assert within(transition.critical_point, coupling / ISING, 0.03)


def test_stored_configurations_with_two_transitions(tmp_path):
    model, rng = model_of(PLANTED, {"at": 0.25, "also": 0.75}), np.random.default_rng(0)
    for size, stop in ((12, 1), (16, 1), (24, 1), (32, 0.4)):  # the largest has only the first
        controls = np.arange(0, stop, 0.02)
        spins = [model.values(size, model.sample(size, x, 200, rng).packed) for x in controls]
        np.savez(tmp_path / f"{size}.npz", X=np.concatenate(spins), x=np.repeat(controls, 200))
    files = {"configurations": f"{tmp_path}/{{L}}.npz", "key": "X", "controls_key": "x"}
    found = find(tmp_path / "out", files=files, symmetry="none")
    for transition, exact in zip(found.transitions, (0.25, 0.75), strict=True):
        assert within(transition.critical_point, exact, 0.03)


def test_a_search_that_fails_leaves_its_share_of_the_budget_to_the_others(tmp_path):
    (system,) = load_sweep({"cpu_minutes": 10, "systems": [{"model": PLANTED, "at": 0.25}]}).systems
    store, purse = Store(tmp_path), Purse(600)
    near, far = (AdaptiveSearch(system.within(span, 5), store) for span in ((0, 0.5), (0.6, 1)))
    near.purse = far.purse = purse
    assert near.budget == 300
    for jobs in far.run():
        InProcess(store)._do(jobs, print)
    assert far.record.refusal and 590 < near.budget <= 600


def test_waves_that_a_worker_has_summed_count_as_those_that_are_kept(tmp_path):
    model, store = model_of("xy", {}), Store(tmp_path)
    same = {"keep": Modes("sites", 2, ((0, 0),)), "weights": np.eye(5)[:, :2]}
    kept = [WaveChunk(model, 0, 8, 0.8, n, 8192, **same) for n in range(4)]
    summed = [ReducedWaves(model, 0, 8, 0.8, n, 8192, **same) for n in range(1, 4)]
    for job in kept + summed:
        job.make(store)
    found = []
    for jobs in (kept, kept[:1] + summed):
        ensembles = [load_ensemble(store, point_of(jobs), "powers", "twists")]
        found.append((waves := Stiffness.of(ensembles), waves.from_twists(ensembles)))
    for whole, reduced in zip(*found, strict=True):
        np.testing.assert_allclose(reduced.x, whole.x, rtol=1e-5)
        np.testing.assert_allclose(reduced.errors, whole.errors, rtol=0.3)


@pytest.mark.slow
def test_the_xy_model_has_one_bkt_transition(tmp_path):
    sweep = {
        "seeds": 1,
        "cpu_minutes": 0.25,
        "systems": [{"model": "xy", "sizes": [8, 12, 16, 32]}],
    }
    found = run_plain(sweep, tmp_path)[1][0].methods[0].in_full()
    assert (found["order"], found["nu"]) == ("bkt", None)
    for point in (found["critical_point"], found["helicity_modulus"]):
        assert abs(point["value"] - 0.89294) < 3 * point["error"] < 0.06
    assert found["phases"][0]["description"].startswith("quasi-long-range")
    etas = [point["eta"]["value"] for point in found["critical_phase"]["points"]]
    assert etas[0] < 0.17 < etas[-1] < 0.27


@pytest.mark.parametrize(
    ("lattice", "exact"), [("square", 1), ("triangular", 3**0.5), ("honeycomb", 3**-0.5)]
)
def test_the_helicity_modulus_tends_to_its_ground_state_value(lattice, exact):
    model, cold = model_of("xy", {"lattice": lattice}), 0.02
    packed = model.sample(6, cold, 8192, np.random.default_rng(0)).packed
    first, second, both = cold * twist_response(model, 6, cold, packed).mean(axis=0)
    assert np.sqrt(first * second - (both - first - second) ** 2 / 4) == pytest.approx(exact, 0.04)
    assert can_twist(model) and not can_twist(model_of("clock", {}))
