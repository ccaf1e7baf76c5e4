import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from critsweep.runner.cli import app
from critsweep.runner.config.models import lattice_of
from critsweep.runner.store.chunks import Chunk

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
        ("import numpy as np", "import nump", 2, "No module named 'nump'"),
    ],
)
def test_each_fault_is_explained(tmp_path, old, new, status, explanation):
    result = check(tmp_path, SOUND.replace(old, new))
    assert result.exit_code == status
    assert explanation in result.output


def test_the_model_travels_with_its_work_and_an_edit_renames_that_work(tmp_path):
    def chunk(source):
        (tmp_path / "m.py").write_text(source)
        return Chunk(lattice_of("m.py:Coins", {}, tmp_path), 0, 4, 0.5, 0, 3)

    first = chunk(SOUND)
    assert chunk(SOUND).key == first.key != chunk(SOUND.replace("< control", "> control")).key
    (tmp_path / "m.py").unlink()
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).draw()[0]['packed'].tolist())"
    elsewhere = subprocess.check_output(
        [sys.executable, "-P", "-c", code], input=pickle.dumps(first)
    )
    assert elsewhere.decode().strip() == str(first.draw()[0]["packed"].tolist())
