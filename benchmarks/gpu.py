"""Whether every method agrees between a GPU and the CPU, and how well a trial uses the card.

    python benchmarks/gpu.py

With KERAS_BACKEND=jax it needs neither TensorFlow nor Ray.
"""

import math
import os
import time

import numpy as np
from trainings import ANCHORS, DP, grid_of, one_interval, scratch_store
from without_ray import process_pool, run_plain

from critsweep.models.methods import METHODS, ORDER_PARAMETER
from critsweep.runner.methods.papers.configurations import configurations
from critsweep.runner.methods.papers.curves import Experiment
from critsweep.runner.methods.papers.trial import IntervalTrial
from critsweep.runner.methods.registry import method_of
from critsweep.sims.packing import byte_table

SHARES = (1, 2, 4, 8, 12)
NAMES = (*METHODS, ORDER_PARAMETER)


def crossings(name, on_cpu):
    """Directed percolation: three seeds at L = 16, or for the default method, `quickstart`."""
    if on_cpu:
        os.environ.update(CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu")
    with scratch_store() as store:
        if name == ORDER_PARAMETER:
            return str(run_plain("quickstart", store.root)[1][0].methods[0].critical_point)
        grid = grid_of(store, DP, 16, np.linspace(0, 1, 101))
        anchors = ANCHORS[:1] if method_of(name).anchored else ()
        runs = [one_interval(store, name, seed, grid, (45, 75), anchors) for seed in range(3)]
        points = [found.p_c for _, found in runs]
    return f"{np.mean(points):.4f} ± {np.std(points, ddof=1):.4f}"


def devices():
    import keras

    return keras.distribution.list_devices()


def agreement():
    # A process keeps the device that it first used, so each device has its own pool.
    with process_pool(3) as gpu, process_pool(3) as cpu:
        if all(name.startswith("cpu") for name in gpu.submit(devices).result()):
            raise SystemExit("Keras finds no GPU")
        pairs = [(gpu.submit(crossings, m, False), cpu.submit(crossings, m, True)) for m in NAMES]
        for name, (here, there) in zip(NAMES, pairs, strict=True):
            print(f"{name:<16} GPU {here.result():<18} CPU {there.result()}", flush=True)


def trial(store, grid, seed):
    experiment, started = Experiment(method_of("siamese"), seed, grid), time.perf_counter()
    anchors = tuple(grid[i] for i in ANCHORS)
    list(IntervalTrial(experiment, (10, 90), anchors, (), expand=True).steps(store))
    return time.perf_counter() - started


def least_seconds(work):
    """For each of the things that `work` says it did."""
    times = []
    for _ in range(4):
        started = time.perf_counter()
        count = work()
        times.append((time.perf_counter() - started) / count)
    return min(times)


def limits(store, grid):
    from keras import ops

    shape, inputs = DP.shape(64), configurations(store, grid)
    network, rng = method_of("siamese").network(shape, byte_table(2)), np.random.default_rng(0)
    controls = np.array([point[0].control for point in grid])
    update = least_seconds(lambda: network.train_on_grid(inputs, controls, (60, 67), rng).updates)
    rows = np.concatenate(inputs[50:70])
    embedding = least_seconds(lambda: len(network.embed(rows)))
    square = ops.convert_to_tensor(rng.normal(0, 0.01, (8192, 8192)), "float32")

    def repeated(operation):
        result = square
        for _ in range(50):
            result = operation(result, square)
        float(result[0, 0])  # waits for the card
        return 50

    arithmetic = 2 * 8192**3 / least_seconds(lambda: repeated(ops.matmul))
    bandwidth = 3 * 4 * 8192**2 / least_seconds(lambda: repeated(ops.add))
    print(f"The card: {arithmetic / 1e12:.0f} TFLOP/s in float32, {bandwidth / 1e9:.0f} GB/s")
    # An update multiplies a batch of 64 forwards and backwards, and passes over ten arrays of the
    # weights' size. Embedding reads the weights once for a batch of 256.
    weights = 500 * math.prod(shape)
    for name, seconds, operations, traffic in (
        ("An update", update, 4 * 64 * weights, 10 * 4 * weights),
        ("Embedding 256", 256 * embedding, 2 * 256 * weights, 4 * weights),
    ):
        print(
            f"{name}: {1e3 * seconds:.2f} ms, {operations / seconds / arithmetic:.1%} of its "
            f"arithmetic and {traffic / seconds / bandwidth:.1%} of its bandwidth"
        )


def sharing(store):
    """Whole Siamese trials for directed percolation at L = 64, with four anchors' searches."""
    grid, seeds = grid_of(store, DP, 64, np.linspace(0, 1, 101)), iter(range(10**6))
    with process_pool(max(SHARES)) as pool:

        def together(count):
            running = [pool.submit(trial, store, grid, next(seeds)) for _ in range(count)]
            return [each.result() for each in running]

        together(max(SHARES))  # every process compiles once
        for count in SHARES:
            seconds = np.mean([together(count) for _ in range(2)])
            print(
                f"{count} at a time: {seconds:.1f} s a trial, {60 * count / seconds:.0f} a minute"
            )
        pool.submit(limits, store, grid).result()


if __name__ == "__main__":
    agreement()
    with scratch_store() as scratch:
        sharing(scratch)
