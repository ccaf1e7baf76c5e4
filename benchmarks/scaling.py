"""Two cores against one, and ten times the samples.

python benchmarks/scaling.py [cores] [samples]
"""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from commands import usage
from ratios import at_least, at_most

from critsweep.runner.config.models import model_of
from critsweep.runner.config.schema import Resources
from critsweep.runner.execution.cluster import Cluster
from critsweep.runner.store.chunks import Chunk
from critsweep.runner.store.files import Store

# Model, parameters, size, control values, samples at each, and what is kept of them.
GRIDS = {
    "Ising, L = 64": ("ising", {}, 64, (1.02, 4.02, 301), 1000, "packed"),
    "Potts 6, L = 50": ("potts", {"q": 6}, 50, (0.05, 4, 125), 2000, "packed"),
    "DP, L = 64": ("bond-dp", {}, 64, (0, 1, 101), 10_000, "packed"),
    "DP, L = 100, motifs": ("bond-dp", {}, 100, (0, 1, 101), 5000, "motifs"),
}


def generating(workers):
    """Seconds for Ray's actors to make and store each grid, once they have started."""
    seconds = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(Store(Path(folder)), Resources(), workers) as cluster,
    ):
        for name, (model, parameters, size, span, count, keep) in GRIDS.items():
            built, controls = model_of(model, parameters), np.linspace(*span).tolist()
            for each, samples in ((8, 1000), (size, count)):  # the first loads the kernels
                chunks = [Chunk(built, 0, each, x, 0, samples, keep) for x in controls]
                started = time.monotonic()
                cluster.sample(chunks, lambda chunk: None)
                seconds[name] = time.monotonic() - started
                shutil.rmtree(Path(folder, "store"))
    return seconds


def cores():
    """Medians of three, taken in turns, since a machine's speed drifts."""
    rounds = [(generating(1), generating(2)) for _ in range(3)]
    for name in GRIDS:
        medians = np.median([(one[name], two[name]) for one, two in rounds], axis=0)
        at_least(1.8, f"{name}: one core / two", *medians)


def sample(folder, count):
    options = "--size", 64, "--at", 2.3, "--count", 100 * count, "--out", folder / "spins.npz"
    return usage("sample", "ising", *options)


def sweep(folder, count):
    content = {"methods": ["siamese"], "seeds": 2, "intervals": "first", "samples": count}
    path = folder / "sweep.yaml"
    path.write_text(
        json.dumps(content | {"systems": [{"model": "bond-dp", "sizes": [16, 32, 64]}]})
    )
    return usage("run", path, "--out", folder / "out")


def samples():
    for label, command in (("sample, Ising, L = 64", sample), ("run, siamese, DP, L ≤ 64", sweep)):
        found = []
        for count in (10_000, 1000):
            with tempfile.TemporaryDirectory() as folder:
                found.append(command(Path(folder), count))
        more, fewer = found
        at_most(11, f"{label}: ten times the samples / once", more.seconds, fewer.seconds)
        at_most(1.5, "  memory", more.gigabytes, fewer.gigabytes, "GB")


if __name__ == "__main__":
    parts = {"cores": cores, "samples": samples}
    for part in sys.argv[1:] or parts:
        parts[part]()
