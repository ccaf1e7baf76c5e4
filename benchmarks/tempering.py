"""One update of the tempered cubic ±J model, beside peapods, in CPU time on one thread.

Both have 16 temperatures and two replicas, and try exchanges equally often.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import time

import numpy as np
import peapods
from ratios import at_least

from critsweep.runner.config.models import model_of
from critsweep.sims.samplers.generated.tracing import LANES
from critsweep.sims.samplers.replicas import Replicas
from critsweep.sims.samplers.tempering import SWEEPS, Ladder

TEMPERATURES = np.linspace(0.9, 1.6, 16)


def nanoseconds(work, updates):
    began = time.process_time()
    work()
    return 1e9 * (time.process_time() - began) / updates


def compare(size):
    rounds, rng = 100_000 // size**3, np.random.default_rng(0)
    updates = rounds * SWEEPS * size**3 * 2 * len(TEMPERATURES)
    peer = peapods.Ising((size,) * 3, couplings="bimodal", temperatures=TEMPERATURES, n_replicas=2)
    theirs = nanoseconds(
        lambda: peer.sample(rounds * SWEEPS, pt_interval=SWEEPS, warmup_ratio=0.0), updates
    )
    head = Replicas(model_of("spin-glass", {}).definition.hamiltonian, size, rng)
    ladder = Ladder(head, 1 / TEMPERATURES, 2, top=len(TEMPERATURES) - 1)
    ladder.quench(rng)
    ladder.advance(1)
    ours = nanoseconds(lambda: ladder.advance(rounds), updates * LANES)
    at_least(15, f"Tempered ±J, L = {size}, an update: peapods / ours", theirs, ours, "ns")


if __name__ == "__main__":
    for size in (4, 6, 8, 12, 16):
        compare(size)
