"""One training and its scoring, beside the papers' literal recipes.

    python benchmarks/recipes.py [siamese [SEEDS] | dann [EPOCHS]]

Both sides include compilation, and neither includes importing Keras or sampling.
"""

import os
import sys
import time

from critsweep.runner.execution.connection import WORKER_ENVIRONMENT

os.environ.update(WORKER_ENVIRONMENT)  # one thread, which must be said before Keras loads

import keras
import numpy as np
from ratios import at_least
from trainings import ANCHORS, DP, DP_BOUNDS, POTTS, SAMPLES, grid_of, one_interval, scratch_store

from critsweep.analysis.crossings.crossing import Curve, crossing
from critsweep.models import objectives, trunks
from critsweep.runner.methods.papers.configurations import configurations
from critsweep.sims.packing import unpack

OUR_SEEDS = range(5)


def floats(store, grid):
    model, size = grid[0][0].model, grid[0][0].size
    shape = model.shape(size)
    return np.array([unpack(x, shape, model.states) for x in configurations(store, grid)], "f4")


def crossing_of(controls, logits):
    return crossing(Curve(controls, np.full(len(controls), SAMPLES), np.ravel(logits))).p_c


def literal_siamese(data, controls, seed):
    """1000 steps of Adam at 1e-4 on 1000 pairs, then a pass of both branches for each anchor."""
    keras.utils.set_random_seed(seed)
    rng, started = np.random.default_rng(seed), time.perf_counter()
    twin = objectives.Siamese(keras.Sequential(trunks.dense()), 0)
    pair = [keras.Input(data.shape[2:]) for _ in range(2)]
    model = keras.Model(pair, twin.head(keras.ops.abs(twin.trunk(pair[0]) - twin.trunk(pair[1]))))
    model.compile(keras.optimizers.Adam(1e-4), keras.losses.BinaryCrossentropy(from_logits=True))
    sides = np.arange(DP_BOUNDS[1], len(data)), np.arange(DP_BOUNDS[0] + 1)
    for _ in range(1000):
        above = rng.integers(2, size=(2, 1000))
        points = np.where(above, *(rng.choice(side, (2, 1000)) for side in sides))
        batch = data[points, rng.integers(SAMPLES, size=(2, 1000))]
        model.train_on_batch(list(batch), above[0] == above[1])
    logits = [[model.predict_on_batch([rows, data[a][::-1]]) for rows in data] for a in ANCHORS]
    return time.perf_counter() - started, crossing_of(controls, logits[0])


def literal_dann(data, controls, bounds, epochs):
    """Epochs over all the data. The time is for 1000, at the pace of those after the first."""
    keras.utils.set_random_seed(0)
    points = np.arange(len(data))
    labels = np.select([points <= bounds[0], points >= bounds[1]], [0, 1], objectives.UNLABELLED)
    model = objectives.DomainAdversarial(keras.Sequential(trunks.row_convolution()), 0)
    model.compile(keras.optimizers.Adam(1e-4), model.total_loss)
    ends = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    inputs = data.reshape(-1, *data.shape[2:])
    model.fit(inputs, labels.repeat(SAMPLES), 1000, epochs, verbose=0, callbacks=[clock])
    logits = [model.predict_on_batch(rows)[:, 0] for rows in data]
    return 1000 * np.diff(ends).mean(), crossing_of(controls, logits)


def spread(points):
    return f"{np.mean(points):.4f} ± {np.std(points, ddof=1):.4f} ({len(points)} seeds)"


def siamese(store, seeds=3):
    controls = np.linspace(0, 1, 101)
    grid = grid_of(store, DP, 32, controls)
    ours = np.array(
        [one_interval(store, "siamese", s, grid, DP_BOUNDS, ANCHORS) for s in OUR_SEEDS]
    )
    data = floats(store, grid)
    theirs = np.array([literal_siamese(data, controls, seed) for seed in range(seeds)])
    at_least(10, "Siamese, DP, L = 32: recipe / ours", theirs[:, 0].mean(), ours[:, 0].mean())
    print(f"  p_c: recipe {spread(theirs[:, 1])}, ours {spread(ours[:, 1])}", flush=True)


def dann(store, epochs=5):
    controls, bounds = np.linspace(0.05, 4, 125), (26, 34)
    grid = grid_of(store, POTTS, 40, controls)
    ours = np.array([one_interval(store, "dann", seed, grid, bounds) for seed in OUR_SEEDS])
    seconds, point = literal_dann(floats(store, grid), controls, bounds, epochs)
    at_least(10, "DANN, Potts 3, L = 40: 1000 epochs / ours", seconds, ours[:, 0].mean())
    theirs = f"{point:.4f}" if point else "none"
    print(f"  T_c: recipe {theirs} after {epochs} epochs, ours {spread(ours[:, 1])}", flush=True)


if __name__ == "__main__":
    parts = {"siamese": siamese, "dann": dann}
    with scratch_store() as scratch:
        for name in sys.argv[1:2] or parts:
            parts[name](scratch, *map(int, sys.argv[2:]))
