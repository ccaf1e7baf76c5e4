"""Starting Ray on this machine, and handing it jobs."""

import logging
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from critsweep.clusters.offline import offline
from critsweep.runner.ensembles import Chunk
from critsweep.runner.jobs import Trial
from critsweep.runner.schema import Resources
from critsweep.runner.store import Store

if TYPE_CHECKING:
    from critsweep.runner.actors import SamplerPool

# One job, one thread: many small jobs side by side beat a few threaded ones, and stay within
# the CPUs that Ray has granted.
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # trials share a card
}


class Cluster(ExitStack):
    """Ray, started by the first job that needs it and stopped on leaving the block."""

    def __init__(self, store: Store, resources: Resources, workers: int) -> None:
        super().__init__()
        self.store, self.resources, self.workers = store, resources, workers
        self._scratch: Path | None = None
        self._samplers: SamplerPool | None = None

    def sample(self, chunks: Sequence[Chunk], done: Callable[[Chunk], None]) -> None:
        self._connect()
        from critsweep.runner.actors import SamplerPool

        self._samplers = self._samplers or SamplerPool(self.store)
        self._samplers.make(chunks, done)

    def train(
        self,
        trials: Sequence[Trial],
        stepped: Callable[[Trial], None],
        done: Callable[[Trial], None],
    ) -> None:
        scratch = self._connect()
        from critsweep.runner.tuning import run_trials

        if self._samplers:
            self._samplers.release()
        run_trials(trials, self.store, scratch, self.resources.trials_per_gpu, stepped, done)

    def _connect(self) -> Path:
        if self._scratch is None:
            # Not under the output folder: a long path breaks Ray's sockets.
            folder = tempfile.TemporaryDirectory(prefix="cs", ignore_cleanup_errors=True)
            self._scratch = Path(self.enter_context(folder))
            self.enter_context(offline(self._scratch, loopback=True))
            import ray

            if not ray.is_initialized():
                self.callback(ray.shutdown)
                ray.init(
                    "local",  # a bare call would join whichever cluster last ran here
                    num_cpus=self.workers,
                    include_dashboard=False,
                    object_store_memory=100 << 20,  # data travels through the store
                    logging_level=logging.WARNING,
                    runtime_env={"env_vars": WORKER_ENVIRONMENT},
                    _temp_dir=str(self._scratch),
                )
        return self._scratch
