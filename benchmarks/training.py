"""Training speed against the papers' literal recipes, and what limits it on this device.

    python benchmarks/training.py recipe     # ratios in one run, with the crossing that each gives
    python benchmarks/training.py methods    # every method's crossing, to compare between backends
    python benchmarks/training.py sharing    # trials a minute against trials sharing the device

With KERAS_BACKEND=jax it needs neither TensorFlow nor Ray.
"""

import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from plain_workers import process_pool

from critsweep.analysis.crossing import Curve, crossing
from critsweep.runner.curves import Experiment, load_curve
from critsweep.runner.ensembles import ensemble, gather, keys_of
from critsweep.runner.interval_trial import IntervalTrial
from critsweep.runner.lattice import lattice_of
from critsweep.runner.method import method_of
from critsweep.runner.store import Store
from critsweep.sims.packing import byte_table, unpack

DP, POTTS = lattice_of("bond-dp", {}), lattice_of("potts", {"q": 3})
ANCHORS = (0, 40, 80, 100)


def grid_of(store, lattice, size, controls):
    grid = tuple(ensemble(lattice, 0, size, control, 1000) for control in controls)
    for point in grid:
        for chunk in point:
            chunk.make(store)
    return grid


def ours(store, method, seed, grid, bounds, anchors):
    """Seconds to train and score every anchor, and the first anchor's crossing."""
    experiment, started = Experiment(method_of(method), seed, grid), time.perf_counter()
    anchors = [grid[i] for i in anchors] or [None]
    experiment.ensure_curve(store, bounds, anchors[0], anchors)
    seconds = time.perf_counter() - started
    return seconds, crossing(load_curve(store, experiment.curve_key(bounds, anchors[0]))).p_c


def floats(store, point):
    chunk = point[0]
    packed = gather(store, keys_of(point), "packed")["packed"]
    return unpack(packed, chunk.lattice.model.shape(chunk.size), chunk.lattice.states).astype("f4")


def literal_siamese(store, grid, bounds, steps):
    """Adam at 1e-4 on 1000 pairs a step, then a pass of both branches for each anchor."""
    import keras

    from critsweep.models import objectives, trunks

    rng, data = np.random.default_rng(0), np.stack([floats(store, point) for point in grid])
    twin = objectives.Siamese(keras.Sequential(trunks.dense()), 0)
    pair = [keras.Input(data.shape[2:]) for _ in range(2)]
    model = keras.Model(pair, twin.head(keras.ops.abs(twin.trunk(pair[0]) - twin.trunk(pair[1]))))
    model.compile(keras.optimizers.Adam(1e-4), keras.losses.BinaryCrossentropy(from_logits=True))
    sides = np.arange(bounds[0] + 1), np.arange(bounds[1], len(grid))
    started = time.perf_counter()
    for _ in range(steps):
        above = rng.integers(2, size=(2, 1000))
        points = np.where(above, *(rng.choice(side, (2, 1000)) for side in sides[::-1]))
        batch = data[points, rng.integers(1000, size=(2, 1000))]
        model.train_on_batch(list(batch), above[0] == above[1])
    training = (time.perf_counter() - started) * 1000 / steps
    started = time.perf_counter()
    logits = [[model.predict_on_batch([rows, data[a][::-1]]) for rows in data] for a in ANCHORS]
    curve = Curve(np.linspace(0, 1, len(grid)), np.full(len(grid), 1000), np.ravel(logits[0]))
    return training + time.perf_counter() - started, crossing(curve).p_c


def literal_dann(store, grid):
    """1000 epochs over the whole data set, extrapolated from the second."""
    import keras

    from critsweep.models import objectives, trunks

    data = np.concatenate([floats(store, point) for point in grid])
    labels = np.repeat(np.resize([0, 1, -1], len(grid)), 1000)
    model = objectives.DomainAdversarial(keras.Sequential(trunks.row_convolution()), 0)
    model.compile(keras.optimizers.Adam(1e-4), model.total_loss)
    for _ in range(2):
        started = time.perf_counter()
        model.fit(data, labels, batch_size=1000, verbose=0)
    return 1000 * (time.perf_counter() - started)


def recipe(store, steps=1000):
    grid, bounds = grid_of(store, DP, 32, np.linspace(0, 1, 101)), (58, 69)
    seconds, points = np.transpose(
        [ours(store, "siamese", s, grid, bounds, ANCHORS) for s in range(5)]
    )
    theirs, point = literal_siamese(store, grid, bounds, int(steps))
    print(
        f"Siamese, DP, L = 32: {seconds.mean():.1f} s against {theirs:.0f} s, "
        f"{theirs / seconds.mean():.1f}x. p_c {points.mean():.4f} ± {points.std(ddof=1):.4f} "
        f"against {point} after {steps} steps"
    )
    grid = grid_of(store, POTTS, 40, np.linspace(0.05, 4, 125))
    seconds = np.mean([ours(store, "dann", s, grid, (26, 34), ())[0] for s in range(5)])
    theirs = literal_dann(store, grid)
    print(f"DANN, q = 3, L = 40: {seconds:.1f} s against {theirs:.0f} s, {theirs / seconds:.0f}x")


def methods(store):
    grid = grid_of(store, DP, 16, np.linspace(0, 1, 101))
    for name in ("siamese", "dann", "cnn-1d", "cnn-2d", "confusion"):
        anchors = ANCHORS[:1] if name == "siamese" else ()
        points = [ours(store, name, seed, grid, (45, 75), anchors)[1] for seed in range(3)]
        print(name, np.array(points, float).round(4))


def trial(store, grid, seed):
    experiment = Experiment(method_of("siamese"), seed, grid)
    started = time.perf_counter()
    list(
        IntervalTrial(experiment, (10, 90), tuple(grid[i] for i in ANCHORS), (), True).steps(store)
    )
    return time.perf_counter() - started


def one_training(store, grid):
    network = method_of("siamese").network(DP.model.shape(64), byte_table(2))
    inputs = [gather(store, keys_of(point), "packed")["packed"] for point in grid]
    for seed in range(2):
        started = time.perf_counter()
        updates = network.train(inputs, (58, 69), np.random.default_rng(seed)).updates
    return (time.perf_counter() - started) / updates


def sharing(store, *shares):
    grid = grid_of(store, DP, 64, np.linspace(0, 1, 101))
    counts, seeds = [int(share) for share in shares or (1, 2, 4, 8)], iter(range(10**6))
    with process_pool(max(counts)) as pool:

        def together(count):
            return [
                f.result()
                for f in [pool.submit(trial, store, grid, next(seeds)) for _ in range(count)]
            ]

        together(max(counts))  # every process compiles once
        for count in counts:
            seconds = np.mean(together(count))
            print(
                f"{count} at a time: {seconds:.1f} s a trial, {60 * count / seconds:.1f} a minute"
            )
        step, weights = (
            pool.submit(one_training, store, grid).result(),
            500 * math.prod(DP.model.shape(64)),
        )
    # A step multiplies a batch of 64 forwards and backwards, and Adam passes over ten such arrays.
    print(
        f"a step: {1e3 * step:.2f} ms, {4 * 64 * weights / step / 1e12:.2f} TFLOP/s, "
        f"{10 * 4 * weights / step / 1e9:.0f} GB/s"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        {"recipe": recipe, "methods": methods, "sharing": sharing}[sys.argv[1]](
            Store(Path(folder)), *sys.argv[2:]
        )
