"""The whole default method, in this process, on models whose answers are known."""

import csv
import html
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from without_ray import run_plain

from critsweep.analysis.report.reference import known
from critsweep.analysis.transitions.thresholds import WORST_MISFIT
from critsweep.runner.errors import BadInput
from critsweep.runner.store.outputs import write_results
from critsweep.runner.store.results import Results

PLANTED = f"{Path(__file__).with_name('toy_models.py')}:Planted"
PLAQUETTE = {"sites": [[0, 0], [1, 0], [0, 1], [1, 1]], "term": "-a * b * c * d"}
HIDDEN = {"lattice": "square", "spin": "ising", "energy": [PLAQUETTE]}
NAME = "=<b>1+1 & 50%_"


def find(root, minutes=0.02, **system):
    sweep = {"seed": 11, "seeds": 2, "cpu_minutes": minutes, "systems": [system]}
    found = run_plain(sweep, root)[1][0].methods[0]
    print(*found.warnings, sep="\n")  # shown if a test fails
    return found


def within(estimate, exact, error):
    return abs(estimate.value - exact) < 3 * estimate.error < 3 * error


@pytest.mark.slow
def test_long_runs_are_kept_as_sums_and_still_sharpen_the_answer(tmp_path):
    system = {"model": PLANTED, "sizes": [12, 16, 24]}
    short, long = (find(tmp_path / str(t), t, **system).critical_point for t in (0.03, 0.15))
    assert list(tmp_path.glob("0.15/store/sums/*.npz"))
    assert within(long, 0.437, 0.002)
    assert long.parts["monte_carlo"] < 0.6 * short.parts["monte_carlo"]


def test_a_learned_direction_is_a_function_of_new_configurations(tmp_path):
    find(tmp_path, model=PLANTED, sizes=[12, 16, 24])
    function = Results(tmp_path).order_parameter()
    filled = np.arange(400).reshape(20, 20) < np.array([40, 200, 360])[:, None, None]
    steps = np.diff(function(filled))
    assert steps[0] == pytest.approx(steps[1], rel=0.05) and abs(steps[0]) > 0.01
    with pytest.raises(BadInput, match="shaped like"):
        function(np.zeros((2, 20, 20, 3)))


@pytest.mark.parametrize("span", [[0, 1], [0.3, 2.5]])
def test_a_planted_transition_is_found_from_any_range(tmp_path, span):
    found = find(tmp_path, model=PLANTED, sharpening=0.8, range=span, sizes=[12, 16, 24, 32, 48])
    assert within(found.critical_point, 0.437, 0.01)
    assert within(found.nu, 1.25, 0.25)


@pytest.mark.parametrize(
    ("system", "order", "reason"),
    [
        ({"model": PLANTED, "shuffle": "samples"}, "undecided", "cannot tell the two ends"),
        ({"model": PLANTED, "shuffle": "ensembles"}, "undecided", "do not vary smoothly"),
        ({"model": PLANTED, "sizes": [16]}, "undecided", "pseudo-critical point of L = 16 is 0.4"),
        ({"model": "ising", "range": [3, 4]}, "none", "no correlation grows"),
        ({"model": "ising", "lattice": "chain"}, "undecided", "does not steady"),
        ({"model": HIDDEN, "range": [2, 4]}, "undecided", "cannot tell the two ends"),
        ({"model": "ising", "field": 0.1}, "none", "crossover"),
    ],
)
def test_what_the_data_cannot_answer_is_refused(tmp_path, system, order, reason):
    found = find(tmp_path, **system)
    assert (found.order, found.critical_point, found.nu) == (order, None, None)
    assert reason in found.warnings[-1]


def test_each_listed_size_that_is_left_out_is_named(tmp_path):
    sizes = [12, 16, 20, 24, 32, 48, 64]
    found = find(tmp_path, model=PLANTED, frozen_size=12, hardest_size=32, sizes=sizes)
    assert within(found.critical_point, 0.437, 0.01)
    assert {
        "L = 12 is left out: its variance showed no peak.",
        "L = 48 is left out: its chains stick.",
        "L = 64 is left out: a smaller size could not be sampled.",
        "The scan found no equilibrium at x = 0.",
    } <= set(found.warnings)


@pytest.mark.parametrize(
    ("system", "exact", "wavevectors"),
    [
        pytest.param(
            {"model": "ising", "coupling": -1}, 2.269185, [[0.5, 0.5]], marks=pytest.mark.slow
        ),
        ({"model": "j1j2"}, 2.082, [[0.5, 0], [0, 0.5]]),
    ],
)
def test_order_at_another_wavevector_is_found(tmp_path, system, exact, wavevectors):
    result = find(tmp_path, 0.05, sizes=[8, 12, 15, 16, 24], **system)
    (found,) = result.transitions
    assert "L = 15 is left out: it does not fit the order's period, 2." in result.warnings
    assert within(found.critical_point, exact, 0.03)
    assert found.order_parameter.wavevectors == wavevectors


def test_a_first_order_transition_gets_no_exponent(tmp_path):
    found = find(tmp_path, 0.1, model="potts", q=10, sizes=[12, 16, 20, 24])
    assert (found.order, found.nu) == ("first", None)
    assert within(
        found.critical_point, known({"model": "potts", "dimension": 2, "q": 10})[0], 0.001
    )


def magnetisation(spins):
    return spins.mean(axis=(1, 2))


@pytest.mark.parametrize(
    ("observable", "message"),
    [(lambda spins: spins.mean(), "number or row for each"), (lambda spins: 1 / 0, "ZeroDivision")],
)
def test_a_faulty_observable_is_named(tmp_path, observable, message):
    with pytest.raises(RuntimeError, match=f"<lambda>.. failed at L = .*{message}"):
        find(tmp_path, model="ising", observable=observable)


@pytest.fixture(scope="module")
def ising(tmp_path_factory):
    root = tmp_path_factory.mktemp("ising")
    system = {"model": "ising", "name": NAME, "sizes": [8, 12, 16, 24, 32]}
    system["observable"] = magnetisation
    record, systems = run_plain({"seed": 12, "cpu_minutes": 0.1, "systems": [system]}, root)
    write_results(root, systems, record)
    return Results(root)


def test_the_ising_transition_is_right(ising):
    (system,) = ising.systems
    exact, point, nu = known(system["model"]), system["critical_point"], system["nu"]
    assert system["order"] == "continuous"
    assert abs(point["value"] - exact.critical_point) < 3 * point["error"] < 0.006
    assert abs(nu["value"] - exact.nu) < 3 * nu["error"] < 0.06
    assert set(point["parts"]) == {"monte_carlo", "fit", "seeds", "anchors"}
    assert sum(part**2 for part in point["parts"].values()) == pytest.approx(point["error"] ** 2)
    assert abs(system["beta_over_nu"]["value"] - 1 / 8) < 3 * system["beta_over_nu"]["error"] < 0.05
    assert "2D Ising" in system["classes"]
    assert system["transitions"][0]["order_parameter"]["wavevectors"] == [[0, 0]]
    binder = system["methods"][0]["classical"]["binder"]
    assert abs(binder["value"] - exact.critical_point) < 3 * binder["error"]
    own, ratios = (system["methods"][0][key] for key in ("observable", "ratios"))
    assert abs(own["size_exponent"]["value"] + 1 / 8) < 3 * own["size_exponent"]["error"] < 0.2
    for name, universal in (("xi_over_L", 0.90505), ("binder_ratio", 1.16792)):
        assert abs(ratios[name]["value"] - universal) < 3 * ratios[name]["error"] < 0.05
    assert len(ising.estimates) == 5 * 3  # sizes, seeds


def test_a_name_stays_text(ising):
    page = ising.report.read_text(encoding="utf-8")
    assert html.escape(NAME) in page
    assert "<b>" not in page
    with (ising.folder / "estimates.csv").open(encoding="utf-8") as file:
        assert {row["system"] for row in csv.DictReader(file)} == {f"'{NAME}"}
    assert set(ising.estimates.system) == set(ising.summary.system) == {NAME}
    assert (
        r"{=\textless{}b\textgreater{}1+1 \& 50\%\_} &"
        in (ising.folder / "results.tex").read_text()
    )
    assert all(re.fullmatch(r"[\w.-]+", path.name) for path in (ising.folder / "figures").iterdir())


def test_the_report_is_self_contained_and_each_figure_is_exported(ising):
    page = ising.report.read_text(encoding="utf-8")
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    shown = re.findall(r'<img alt="([\w-]+)"', page)
    assert {
        "configurations",
        "extrapolation",
        "collapse",
        "ratios",
        "order-test",
        "learned",
    } <= set(shown)
    for name in shown:
        kinds = {path.suffix for path in ising.folder.glob(f"figures/*.{name}.*")}
        assert kinds == {".png", ".pdf"} | (set() if name == "configurations" else {".csv"})
    assert f"WORST_MISFIT = {WORST_MISFIT}: " in page
    assert "L = 8, 12, 16, 24, 32" in (ising.folder / "methods.txt").read_text(encoding="utf-8")


def test_report_redoes_the_same_result_without_ray_or_keras(ising):
    before = (ising.folder / "result.json").read_bytes()
    ising.report.unlink()
    code = (
        "import sys, critsweep; critsweep.report(sys.argv[1], quiet=True);"
        "print({'ray', 'tensorflow', 'keras'} & set(sys.modules))"
    )
    command = [sys.executable, "-P", "-c", code, ising.folder]
    assert subprocess.check_output(command, text=True) == "set()\n"
    assert ising.report.exists()
    assert (ising.folder / "result.json").read_bytes() == before
