"""What the benchmarks of training share."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from critsweep.analysis.crossings.crossing import crossing
from critsweep.runner.config.models import model_of
from critsweep.runner.methods.papers.curves import Experiment, load_curve
from critsweep.runner.methods.registry import method_of
from critsweep.runner.store.chunks import chunks_of
from critsweep.runner.store.files import Store

DP, POTTS = model_of("bond-dp", {}), model_of("potts", {"q": 3})
SAMPLES = 1000
ANCHORS = (0, 40, 80, 100)  # the Siamese paper's, on its grid of 101 points
DP_BOUNDS = 58, 69  # its labelled intervals for L = 32


@contextmanager
def scratch_store():
    with tempfile.TemporaryDirectory() as folder:
        yield Store(Path(folder))


def grid_of(store, model, size, controls):
    grid = tuple(chunks_of(model, 0, size, control, SAMPLES) for control in controls)
    for point in grid:
        for chunk in point:
            chunk.make(store)
    return grid


def one_interval(store, method, seed, grid, bounds, anchors=(), clock=time.perf_counter):
    """Seconds to train and score every anchor, and the first anchor's crossing."""
    experiment, started = Experiment(method_of(method), seed, grid), clock()
    anchors = [grid[i] for i in anchors] or [None]
    experiment.ensure_curves(store, bounds, anchors)
    seconds = clock() - started
    return seconds, crossing(load_curve(store, experiment.curve_key(bounds, anchors[0])))
