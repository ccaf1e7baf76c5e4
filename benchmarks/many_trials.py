"""What a trial costs besides its own work, and whether the driver grows with their number.

    ray submit clusters/slurm.yaml benchmarks/many_trials.py -- OUT [TRIALS]
    python benchmarks/many_trials.py OUT [TRIALS]

Each trial takes one step and stores its result, and gets an MLflow run, through the code that a
sweep uses. It trains nothing, so all of the elapsed time is overhead.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import psutil

from critsweep.runner.config.schema import Resources, Tracking
from critsweep.runner.execution.cluster import Cluster
from critsweep.runner.execution.jobs import Trial
from critsweep.runner.execution.machine import usable_cpus
from critsweep.runner.store.files import Store
from critsweep.runner.tracking.tracker import Run, Tracker


@dataclass(frozen=True)
class EmptyTrial:
    key: str
    seconds: float = 60  # nominal, so that they get as many workers as real ones

    def steps(self, store: Store) -> Iterator[None]:
        yield
        store.save(self.key, None)


def main(out: str, count: str = "2000") -> None:
    root, trials = Path(out).absolute(), [EmptyTrial(f"trials/{i}") for i in range(int(count))]
    root.mkdir(parents=True)
    parent = Run("benchmark", {"system": "none"})
    megabytes: list[float] = []
    started = time.monotonic()
    with (
        closing(Tracker(root, "benchmark", Tracking())) as tracker,
        Cluster(Store(root), Resources(), usable_cpus()) as cluster,
    ):

        def done(trial: Trial) -> None:
            metrics = {f"metric_{i}": [0.5] for i in range(11)}  # as many as a search has
            tracker.submit(lambda: [Run(trial.key, {"key": trial.key}, metrics, parent=parent)])
            megabytes.append(psutil.Process().memory_info().rss / 1e6)

        cluster.train(trials, lambda trial: None, done)
        tracker.submit(lambda: [parent]).result()
    elapsed = time.monotonic() - started
    print(f"{len(megabytes)} trials in {elapsed:.0f} s: {elapsed / len(megabytes):.3f} s a trial")
    eighths = [megabytes[len(megabytes) * i // 8 - 1] for i in range(1, 9)]
    print("Driver memory after each eighth, MB:", *(f"{size:.0f}" for size in eighths))


if __name__ == "__main__":
    main(*sys.argv[1:])
