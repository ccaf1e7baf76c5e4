"""Other ways to run the Siamese network at L = 32, beside the one in use.

python benchmarks/designs.py
"""

import os
import time

from critsweep.runner.execution.connection import WORKER_ENVIRONMENT

os.environ.update(WORKER_ENVIRONMENT)  # one thread, which must be said before Keras loads

import keras
import numpy as np
from trainings import ANCHORS, DP, DP_BOUNDS, grid_of, scratch_store

from critsweep.models.schedule import STEPS_PER_ROUND, batches
from critsweep.models.scoring import Scorer
from critsweep.runner.methods.papers.configurations import configurations
from critsweep.runner.methods.registry import method_of
from critsweep.sims.packing import byte_table

STEPS = 8 * STEPS_PER_ROUND  # about one training
CONTROLS = np.linspace(0, 1, 101)


class Seeds(keras.Model):
    """Independent networks in one program."""

    def __init__(self, members):
        super().__init__()
        self.members = members

    def call(self, inputs, training=False):
        return keras.ops.stack([member(inputs, training=training) for member in self.members])

    def total_loss(self, labels, outputs):
        return sum(member.total_loss(labels, outputs[i]) for i, member in enumerate(self.members))


def network():
    return method_of("siamese").network(DP.shape(32), byte_table(2))


def twice(work):
    """Seconds once compiled, and how many more the first call took."""
    clock = [time.perf_counter()]
    for _ in range(2):
        work()
        clock.append(time.perf_counter())
    first, second = np.diff(clock)
    return second, first - second


def updates(inputs, label, seeds=1, **options):
    members = [network().model for _ in range(seeds)]
    model = Seeds(members) if seeds > 1 else members[0]
    model.compile(
        keras.optimizers.Adam(),
        model.total_loss,
        **{"steps_per_execution": STEPS_PER_ROUND} | options,
    )
    groups, rng = members[0].labels(len(inputs), *DP_BOUNDS), np.random.default_rng(0)
    seconds, compiling = twice(
        lambda: model.fit(
            batches(inputs, groups, rng), steps_per_epoch=STEPS, shuffle=False, verbose=0
        )
    )
    each = 1e3 * seconds / STEPS / seeds
    print(f"{label:<36} {each:6.2f} ms an update, {compiling:4.1f} s to compile")


def scoring(inputs, label, everywhere=False):
    trained = network()
    trained.train_on_grid(inputs, CONTROLS, DP_BOUNDS, np.random.default_rng(0))
    scorer = Scorer(trained, inputs, {i: inputs[i] for i in ANCHORS})
    seconds, _ = twice(
        scorer.everywhere if everywhere else lambda: scorer.near_transition(DP_BOUNDS)
    )
    print(f"{label:<36} {seconds:6.2f} s to score")


def main(store):
    grid = grid_of(store, DP, 32, CONTROLS)
    inputs = configurations(store, grid)
    network()  # starts the backend
    updates(inputs, "As in use")
    updates(inputs, "One step a call", steps_per_execution=1)
    updates(inputs, "Four seeds in one program, each", seeds=4)
    if keras.backend.backend() == "tensorflow":  # JAX always uses XLA
        updates(inputs, "XLA", jit_compile=True)
    scoring(inputs, "As in use")
    scoring(inputs, "Every configuration", everywhere=True)
    keras.config.set_dtype_policy("mixed_bfloat16")
    updates(inputs, "bfloat16")
    scoring(inputs, "bfloat16")


if __name__ == "__main__":
    with scratch_store() as scratch:
        main(scratch)
