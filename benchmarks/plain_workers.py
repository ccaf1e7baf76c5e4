"""Run a sweep's plain jobs in a process pool, without Ray or MLflow.

For many small runs, where starting Ray would cost more than the work, and for machines that have
a Keras backend but no Ray:

    KERAS_BACKEND=jax python benchmarks/plain_workers.py SWEEP OUT
"""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from critsweep.runner.config.sweep_file import load_sweep
from critsweep.runner.execution.connection import WORKER_ENVIRONMENT
from critsweep.runner.execution.machine import usable_cpus
from critsweep.runner.execution.progress import showing
from critsweep.runner.findings import system_findings
from critsweep.runner.store.files import Store, write_json
from critsweep.runner.store.folder import RECORD, claimed
from critsweep.runner.store.outputs import write_results
from critsweep.runner.studies import compute


def process_pool(workers=None):
    os.environ.update(WORKER_ENVIRONMENT, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    return ProcessPoolExecutor(workers or usable_cpus(), multiprocessing.get_context("spawn"))


def _make(chunk, store):
    chunk.make(store)


def _train(trial, store):
    for _ in trial.steps(store):
        pass


class PlainWorkers:
    """Uses `pool`, or this process if there is none."""

    def __init__(self, store, pool):
        self.store, self.pool = store, pool

    def sample(self, chunks, done):
        self._each(_make, sorted(chunks, key=lambda chunk: -chunk.seconds), done)

    def train(self, trials, stepped, done):
        self._each(_train, trials, done)

    def _each(self, work, jobs, done):
        if self.pool is None:
            for job in jobs:
                work(job, self.store)
                done(job)
            return
        running = {self.pool.submit(work, job, self.store): job for job in jobs}
        for future in as_completed(running):
            future.result()
            done(running[future])


def compute_plain(source, root, pool=None):
    sweep, store = load_sweep(source), Store(root)
    with claimed(root, sweep), showing(root, 0, 1, quiet=True) as progress:
        record = compute(sweep, store, PlainWorkers(store, pool), progress)
        write_json(root / RECORD, record)
    return record


def run_plain(source, root, pool=None):
    """Returns the sweep's record and its findings."""
    record = compute_plain(source, root, pool)
    return record, [system_findings(Store(root), system) for system in record["systems"]]


if __name__ == "__main__":
    out = Path(sys.argv[2]).resolve()
    with process_pool() as processes:
        finished, systems = run_plain(sys.argv[1], out, processes)
    write_results(out, systems, finished)
    for system in systems:
        for found in system.findings:
            print(system.name, found.method, found.order, found.critical_point, found.nu)
