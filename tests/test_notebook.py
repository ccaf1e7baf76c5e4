from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient


@pytest.mark.slow
def test_the_example_goes_from_a_hamiltonian_to_a_figure(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(Path(__file__).parents[1] / "examples/stripes.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    results, figure, printed = (c.outputs[-1] for c in notebook.cells if c.cell_type == "code")
    assert "stripes in the spin" in results.data["text/html"]
    assert "<img" in results.data["text/html"]
    assert len(figure.data["image/png"]) > 10_000
    cold, critical, hot = (float(line.split()[-1]) for line in printed.text.splitlines()[-3:])
    assert 1.05 > cold > 0.9 > critical > 0.4 > hot
