"""Declared models, and users' classes with continuous spins, through every command."""

import json

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

import critsweep
from critsweep.analysis.report.pictures import picture
from critsweep.runner.cli import app
from critsweep.runner.config.models import model_of
from critsweep.sims.catalogue import DECLARATIONS, MODELS
from critsweep.sims.declared.lattices import LATTICES
from critsweep.sims.declared.model import Declared
from critsweep.sims.spin_models import Ising

HERE = {"executor": "in-process"}


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def test_a_name_its_printed_file_a_mapping_and_an_object_are_one_model(tmp_path):
    listed = command("models").output
    assert [line.split()[0] for line in listed.splitlines()] == [*DECLARATIONS, *MODELS]
    (file := tmp_path / "mine.yaml").write_text(command("models", "j1j2").output, encoding="utf-8")
    mapping = yaml.safe_load(file.read_bytes())
    request = {"size": 6, "at": 2.0, "count": 20}
    expected = critsweep.sample("j1j2", g=0.7, **request)
    for model in (file, str(file), mapping):
        np.testing.assert_array_equal(critsweep.sample(model, g=0.7, **request), expected)
    np.testing.assert_array_equal(critsweep.sample(Declared(mapping, g=0.7), **request), expected)
    assert not np.array_equal(critsweep.sample("j1j2", **request), expected)
    assert Declared(yaml.safe_load(command("models", "potts").output)).interchangeable == (0, 1, 2)
    assert command("models", "j1j3").exit_code == command("models", "bond-dp").exit_code == 2


@pytest.mark.parametrize(
    ("model", "settings", "shape", "kind"),
    [
        ("xy", ["lattice=honeycomb"], (4, 4, 2, 2), "float32"),
        ("heisenberg", ["J=-1"], (4, 4, 4, 3), "float32"),
        ("clock", ["q=5"], (4, 4, 2), "float64"),
        ("ashkin-teller", [], (4, 4, 2), "int8"),
        ("ising", ["lattice=kagome", "coupling=-1"], (4, 4, 3), "int8"),
    ],
)
def test_the_axes_are_vectors_then_basis_then_components(tmp_path, model, settings, shape, kind):
    options = [word for each in settings for word in ("--set", each)]
    result = command(
        "sample", model, "--size", 4, "--at", 1, "--count", 7, "--out", tmp_path / "s.npz", *options
    )
    assert result.exit_code == 0, result.output
    spins = np.load(tmp_path / "s.npz")["configurations"]
    assert (spins.shape, spins.dtype) == ((7, *shape), kind)
    lengths = np.linalg.norm(spins, axis=-1) if "float" in kind else abs(spins)
    np.testing.assert_allclose(lengths, 1, atol=1e-5)


@pytest.mark.parametrize(
    ("term", "reason"),
    [
        ({"neighbours": 1, "term": "gg * a * b"}, "unknown name 'gg'"),
        ({"neighbours": 1, "term": "a * b * c"}, "only 2 sites"),
        ({"neighbours": 1, "term": "a * (1 - b)"}, "no direction"),
        ({"sites": [[0, 0], [0, 9]], "term": "a * b"}, "reaches 9 cells"),
        ({"forbid": "a * a"}, "no allowed state"),
        ({"term": "__import__('os').getpid()"}, "not allowed"),
    ],
)
def test_a_bad_term_exits_with_2_before_any_work(tmp_path, term, reason):
    model = {"lattice": "square", "spin": "ising", "energy": [{"term": "a"}, term]}
    (tmp_path / "model.yaml").write_text(yaml.safe_dump(model))
    sweep = {"systems": [{"model": "model.yaml", "sizes": [8, 16, 32]}]}
    (tmp_path / "sweep.yaml").write_text(yaml.safe_dump(sweep))
    out, request = ["--out", tmp_path / "out"], ["--size", 8, "--at", 1, "--count", 1]
    for words in (["run", tmp_path / "sweep.yaml"], ["sample", tmp_path / "model.yaml", *request]):
        result = command(*words, *out)
        assert result.exit_code == 2
        assert f'energy[1] "{term.get("term") or term["forbid"]}"' in result.output
        assert reason in result.output
    assert not (tmp_path / "out").exists()


def test_a_misspelt_setting_is_named():
    with pytest.raises(critsweep.BadInput, match=r"systems\[0\].d: unknown key. Did you mean 'D'"):
        critsweep.plan({"systems": [{"model": "blume-capel", "d": 1}]})
    with pytest.raises(critsweep.BadInput, match="mu: this is the control"):
        critsweep.plan({"systems": [{"model": "hard-hexagons", "mu": 1}]})
    with pytest.raises(critsweep.BadInput, match="Did you mean 'baxter-wu'"):
        critsweep.plan({"systems": [{"model": "baxterwu"}]})


def test_new_parameters_rename_no_stored_work():
    assert json.loads(model_of("potts", {}).identity).keys() == {
        "model",
        "q",
        "dimension",
        "sampler",
    }
    assert model_of(Ising(lattice="triangular"), {}).description["lattice"] == "triangular"
    assert [model_of("potts", {"sampler": s}).version for s in ("auto", "glauber")] == [1, 2]


def test_check_describes_a_declaration():
    found = {each.name: each for each in critsweep.check("j1j2")}
    assert all(each.passed for each in found.values())
    assert found["neighbours"].message == "4 in shell 1, 4 in shell 2"
    assert "any permutation of -1, 1; 8 of the lattice's 8" in found["symmetries"].message
    assert found["sampler"].message.startswith("metropolis at T = 0.8, ")


class Rotors:
    """Free planar spins in a field."""

    control, default_range = "h", (0.0, 4.0)
    site_values, interchangeable, components, lattice = (), (), 2, "honeycomb"

    def shape(self, size):
        return size, size, 2

    def check_control(self, value):
        pass

    def sample(self, size, control, count, rng):
        angles = rng.vonmises(0, control, (count, size, size, 2))
        return np.stack([np.cos(angles), np.sin(angles)], axis=-1)

    def energy_per_site(self, spins, control):
        return -control * spins[..., 0].mean((1, 2, 3))


def test_a_class_may_have_continuous_spins_a_lattice_and_an_energy():
    found = {each.name: each for each in critsweep.check(Rotors)}
    assert all(each.passed for each in found.values())
    assert found["neighbours"].message == "3 in shell 1"
    model = model_of(Rotors, {})
    samples = model.sample(5, 2.0, 9, np.random.default_rng(0))
    spins = Rotors().sample(5, 2.0, 9, np.random.default_rng(0))
    np.testing.assert_allclose(model.values(5, samples.packed), spins, atol=1e-6)
    np.testing.assert_allclose(samples.energy, Rotors().energy_per_site(spins, 2.0), atol=1e-6)


@pytest.mark.slow
def test_a_papers_network_and_the_report_take_any_spin_on_any_lattice(tmp_path):
    grid = {"sizes": [6], "points": 7, "refine": 0}
    mapping = yaml.safe_load(DECLARATIONS["ashkin-teller"].read_bytes())
    systems = [
        {"model": "xy", "lattice": "honeycomb", **grid},
        {"model": mapping, "range": [1, 7], **grid},
    ]
    sweep = {
        "systems": systems,
        "methods": ["cnn-1d"],
        "seeds": 1,
        "samples": 64,
        "intervals": "first",
        "resources": HERE,
    }
    results = critsweep.run(sweep, tmp_path, quiet=True)
    assert [each["name"] for each in results.systems] == [
        "xy-latticehoneycomb",
        "declared",
    ]
    assert 2 < results.estimates.set_index("system").p_c["declared"] < 4.5
    assert len(list(tmp_path.rglob("*configurations.png"))) >= 2
    chunks = list(tmp_path.glob("store/ensembles/*.npz"))
    assert all("terms" in np.load(chunk) for chunk in chunks)
    critsweep.run(sweep, tmp_path, quiet=True)
    assert list(tmp_path.glob("store/ensembles/*.npz")) == chunks


def test_a_picture_puts_each_site_where_it_lies():
    spins = np.zeros((6, 6), int)
    spins[0, 5] = 1  # five steps along (½, √3/2): the top left corner of the rhombus
    image = picture("", spins, np.array([-1, 1]), LATTICES["triangular"].layer(6)).image
    rows, columns = np.nonzero((image[..., 0] == 0) & (image[..., 3] == 1))
    assert rows.mean() / len(image) < 0.15
    assert columns.mean() / image.shape[1] == pytest.approx(3 / 8.5, abs=0.03)
