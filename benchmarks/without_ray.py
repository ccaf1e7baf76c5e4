"""A sweep's jobs and analysis, with no Ray, MLflow or report: for many small runs."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from critsweep.runner.config.changes import conflict
from critsweep.runner.config.sweep import load_sweep
from critsweep.runner.execution.connection import WORKER_ENVIRONMENT
from critsweep.runner.execution.in_process import InProcess
from critsweep.runner.execution.machine import usable_cpus
from critsweep.runner.execution.progress import showing
from critsweep.runner.execution.scheduler import compute
from critsweep.runner.methods.analysis import analyse
from critsweep.runner.store.files import Store
from critsweep.runner.store.folder import claimed


def process_pool(workers=None):
    os.environ.update(WORKER_ENVIRONMENT, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    return ProcessPoolExecutor(workers or usable_cpus(), multiprocessing.get_context("spawn"))


def compute_plain(source, root, pool=None):
    sweep, store = load_sweep(source), Store(root)
    with (
        claimed(root, sweep.settings, partial(conflict, new=sweep)),
        showing(root, 0, 1, quiet=True) as progress,
    ):
        record = compute(sweep, store, InProcess(store, pool), progress)
        record.write(root)
    return record


def run_plain(source, root, pool=None):
    """Returns the sweep's record and each system's results."""
    record = compute_plain(source, root, pool)
    return record, [analyse(system, Store(root)) for system in record.systems]
