import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from critsweep.runner.cli import app
from critsweep.runner.config.models import model_of
from critsweep.runner.execution import watch
from critsweep.runner.store.chunks import Chunk
from tests.runner.isolated import namespace

EXAMPLE = Path(__file__).parents[2] / "examples" / "blume_capel.py"
SOUND = """
import numpy as np

class Coins:
    control = "p"
    site_values = (0, 1)
    interchangeable = ()
    default_range = (0.1, 0.9)

    def shape(self, size):
        return size, size

    def check_control(self, value):
        pass

    def sample(self, size, control, count, rng):
        coins = rng.random((count, size, size)) < control
        return coins
"""
SEGFAULT = "import ctypes; ctypes.string_at(0)"


def check(tmp_path, source):
    (tmp_path / "my model.py").write_text(source)
    return CliRunner().invoke(app, ["check", f"{tmp_path / 'my model.py'}:Coins"])


@pytest.mark.parametrize("model", [f"{EXAMPLE}:BlumeCapel", "site-dp", "site-percolation", "potts"])
def test_sound_models_pass(model):
    result = CliRunner().invoke(app, ["check", model])
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("old", "new", "status", "explanation"),
    [
        ("return coins", "return coins[:, 1:]", 1, "gave an array of shape"),
        ("return coins", "return 2 * coins - 1", 1, "the value -1, which is not in site_values"),
        ("rng.random", "np.random.random", 1, "one seed gave two results"),
        ("rng.random", "np.random.default_rng(0).random", 1, "two seeds gave one result"),
        ("return coins", "coins[:3] = True; return coins", 1, "Lengthen the burn-in"),
        ("return coins", "return coins[np.arange(count) // 100]", 1, "Run more updates"),
        ("    interchangeable = ()\n", "", 2, "Coins lacks interchangeable"),
        ("import numpy as np", "import nump", 2, "No module named 'nump' (my model.py, line 2)"),
        ("site_values = (0, 1)", "site_values = None", 2, "site_values must be 2 to 256"),
        ("interchangeable = ()", "interchangeable = None", 2, "interchangeable must be ()"),
        ("(0.1, 0.9)", "0.5", 2, "default_range must be"),
        ("(0, 1)", "range(256)", 0, "ok   equilibration"),
        ("return size, size", "return size, side", 1, "L = 4: NameError"),
        (
            "return coins",
            "{}['beta']",
            1,
            "L = 12, p = 0.2: KeyError: 'beta' (my model.py, line 18)",
        ),
        (
            "return coins",
            "raise SystemExit('no luck')",
            1,
            "SystemExit: no luck (my model.py, line 18)",
        ),
        (
            "return coins",
            SEGFAULT,
            1,
            "crashed at L = 12, p = 0.2: Segmentation fault (my model.py, line 18)",
        ),
    ],
)
def test_each_fault_is_explained(tmp_path, old, new, status, explanation):
    result = check(tmp_path, SOUND.replace(old, new))
    assert result.exit_code == status
    assert explanation in result.output


def test_a_model_that_waits_for_ever_is_named_and_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "SLOW_SECONDS", 1)
    monkeypatch.setattr(watch, "_IDLE_SECONDS", 3)
    result = check(tmp_path, SOUND.replace("return coins", "import time; time.sleep(1e6)"))
    assert result.exit_code == 1
    assert "Sampling at L = 12, p = 0.2 has taken over 1 s (my model.py, line 18)" in result.output
    assert "sampling stalled at L = 12, p = 0.2: it used no CPU" in result.output


def test_a_crash_in_one_of_rays_actors_is_placed(tmp_path, capfd):
    (tmp_path / "m.py").write_text(SOUND.replace("return coins", SEGFAULT))
    (tmp_path / "sweep.yaml").write_text("systems: [{model: m.py:Coins}]\nresources: {cpus: 1}")
    with namespace(tmp_path) as isolated:
        assert isolated.start("run", "sweep.yaml", cwd=tmp_path).wait() == 1
    assert (
        "crashed at L = 24, p = 0.1: Segmentation fault (m.py, line 18)" in capfd.readouterr().err
    )


def test_the_model_travels_with_its_work_and_an_edit_renames_that_work(tmp_path):
    def chunk(source):
        (tmp_path / "m.py").write_text(source)
        return Chunk(model_of("m.py:Coins", {}, tmp_path), 0, 4, 0.5, 0, 3)

    first = chunk(SOUND)
    assert chunk(SOUND).key == first.key != chunk(SOUND.replace("< control", "> control")).key
    (tmp_path / "m.py").unlink()
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).draw().packed.tolist())"
    elsewhere = subprocess.check_output(
        [sys.executable, "-P", "-c", code], input=pickle.dumps(first)
    )
    assert elsewhere.decode().strip() == str(first.draw().packed.tolist())
