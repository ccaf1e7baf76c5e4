"""Absorbing states and quenched disorder, from the model to the page."""

import itertools
import time
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pytest
from without_ray import run_plain

import critsweep
from critsweep.analysis.estimate import Estimate
from critsweep.analysis.transitions import interpolating
from critsweep.analysis.transitions.critical import judged
from critsweep.runner.methods.analysis import analyse
from critsweep.runner.store.files import Store
from critsweep.runner.store.outputs import write_results
from critsweep.runner.store.record import SweepRecord
from tests.runner.test_default_method import find, within


def test_the_contact_process_has_its_four_exponents(tmp_path):
    record, systems = run_plain({"cpu_minutes": 0.1, "systems": [{"model": "contact"}]}, tmp_path)
    found = systems[0].methods[0].only
    assert found.order == "continuous"
    assert within(found.critical_point, 3.29785, 0.005)
    exact = {"ν⊥": 1.096854, "ν∥": 1.733847, "β/ν⊥": 0.25207, "z": 1.580745}
    assert all(within(found.exponents[name], x, 0.1 * x) for name, x in exact.items())
    write_results(tmp_path, systems, record)
    (entry,) = critsweep.Results(tmp_path).systems
    assert entry["z"]["value"] == found.z.value
    assert entry["classes"] == ["1+1 directed percolation"]
    assert [phase["description"] for phase in entry["phases"]] == ["absorbing", "active sites"]
    assert "Critical λ" in (tmp_path / "report.html").read_text()
    assert "Fleming and M. Viot" in (tmp_path / "methods.txt").read_text()


@pytest.mark.parametrize("span", [[0.5, 1.5], [6, 9]])
def test_one_phase_of_a_rule_has_no_transition(tmp_path, span):
    assert find(tmp_path, model="contact", range=span).order == "none"


def test_a_rule_with_a_stationary_state(tmp_path):
    found = find(tmp_path, model="toom", range=[0.03, 0.2], sizes=[8, 12, 16, 24])
    assert within(found.critical_point, 0.09, 0.003)
    assert found.only.z is None


def test_random_bonds_order_at_the_self_dual_point(tmp_path, monkeypatch):
    assert within(find(tmp_path, 0.1, model="random-bond").critical_point, 1.239078, 0.01)

    def with_exponent(**errors):
        def blurred(*arguments):
            critical, vague = judged(*arguments), Estimate.from_parts(0.5, **errors)
            return replace(critical, fit=replace(critical.fit, inverse_nu=vague))

        monkeypatch.setattr(interpolating, "judged", blurred)
        return analyse(SweepRecord.read(tmp_path).systems[0], Store(tmp_path)).methods[0]

    # Corrections to scaling cost only the exponents, but noise costs the point too.
    found = with_exponent(monte_carlo=0.05, fit=0.2)
    assert found.critical_point and (found.order, found.nu) == ("undecided", None)
    assert with_exponent(monte_carlo=0.2, fit=0.05).critical_point is None


def test_a_hot_glass_has_no_transition(tmp_path):
    assert find(tmp_path, model="spin-glass", range=[3, 6]).order == "none"


@dataclass(frozen=True)
class Mattis:
    """The Ising model, with each realisation's own sites reversed, so only the overlap orders."""

    control, site_values, interchangeable, default_range = "T", (-1, 1), (0, 1), (1.8, 3.0)

    def shape(self, size):
        return size, size

    def check_control(self, value):
        pass

    def sample(self, size, control, count, rng, realisation):
        pattern = np.random.default_rng(realisation).choice([-1, 1], (size, size))
        pool = ising_pool(size, control)
        return pattern * pool[rng.integers(len(pool), size=count)]


@lru_cache(40)
def ising_pool(size, temperature):
    """Large, since all realisations share its noise, which their scatter cannot show."""
    return critsweep.sample("ising", size=size, at=temperature, count=30_000)


@pytest.mark.slow
def test_a_users_class_names_its_realisations(tmp_path, monkeypatch):
    # A user's class is timed, so the clock counts its calls, and every run is the same.
    monkeypatch.setattr(time, "process_time", lambda: sum(ising_pool.cache_info()[:2]) / 2**13)
    found = find(tmp_path, 0.05, model=Mattis(), sizes=[6, 8, 12, 16])
    assert found.only.order_parameter.description == "the overlap of two replicas"
    assert within(found.critical_point, 2.269185, 0.1)


def test_stored_replicas_give_the_overlap(tmp_path):
    model, rng = Mattis(), np.random.default_rng(0)
    grid = np.linspace(2.1, 2.5, 9).round(2).tolist()
    for size, number, replica in itertools.product((6, 8, 12, 16), range(20), range(2)):
        rows = [model.sample(size, x, 200, rng, number) for x in grid]
        np.save(tmp_path / f"{size}_{number}_{replica}.npy", np.int8(np.concatenate(rows)))
    files = {"configurations": f"{tmp_path}/{{L}}_{{realisation}}_{{replica}}.npy"}
    found = find(tmp_path / "out", files=files | {"controls": grid}, symmetry="permute")
    assert found.only.order_parameter.description == "the overlap of two replicas"
    assert within(found.critical_point, 2.269185, 0.1)
