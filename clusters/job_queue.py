"""The Slurm jobs of one Ray cluster. They share a name, by which any process can find them."""

import sys
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from critsweep.clusters import slurm
from critsweep.clusters.errors import ClusterError, NoAnswer, NotNow

RELEASE_TIMEOUT = 60
_NOTHING = "#!/bin/sh\n"


@dataclass(frozen=True)
class JobQueue:
    """The folder `visited` has a file for each Slurm cluster that may hold one of the jobs."""

    name: str
    visited: Path

    def submit(
        self, script: str, options: Sequence[str], clusters: Sequence[str], home: str | None = None
    ) -> str:
        """Queue a batch script and return its job id."""
        # Noted first, because the job may be queued even if no reply ever arrives.
        new = [mark for mark in map(self._mark, clusters) if not mark.exists()]
        for mark in new:
            mark.touch()
        try:
            job = slurm.sbatch(script, [*options, f"--job-name={self.name}"], clusters, home)
        except ClusterError as error:
            if not isinstance(error, NoAnswer):
                for mark in new:  # the name may be misspelt, and squeue would then fail for ever
                    mark.unlink()
            raise
        self._mark(job.partition(";")[2]).touch()  # a site may send it elsewhere
        return job

    def probe(self, options: Sequence[str], clusters: Sequence[str]) -> str:
        """Queue a job that does nothing, to see what Slurm makes of these options."""
        return self.submit(_NOTHING, [*options, "--output=/dev/null"], clusters)

    def rehearse(self, options: Sequence[str], clusters: Sequence[str]) -> None:
        """Raise if Slurm refuses a job with these options."""
        try:
            slurm.sbatch(_NOTHING, ["--test-only", *options], clusters)
        except NotNow:
            raise
        except ClusterError:
            # The test also fails for a job that sbatch would queue until its nodes are back up.
            self.cancel([self.probe(options, clusters)])

    def jobs(self) -> list[slurm.Job]:
        """All of them, until they have left their nodes."""
        return [job for at in self._clusters() for job in slurm.squeue(at, f"--name={self.name}")]

    def cancel(self, ids: Collection[str]) -> None:
        split = [job.partition(";") for job in ids]
        for cluster in {at for _, _, at in split}:
            numbers = [number for number, _, at in split if at == cluster]
            try:
                slurm.scancel(cluster, f"--name={self.name}", *numbers)
            except ClusterError:
                # Even with --quiet, scancel fails on the id of a job that has just ended.
                active = (job for job in self.jobs() if job.state != "COMPLETING")
                if any(job.id in ids and job.cluster == cluster for job in active):
                    raise

    def release(self) -> None:
        """Cancel them all, and return once they have left the queue."""
        slurm.patiently(self._release, f"cancel the jobs named {self.name}")

    def _release(self) -> None:
        deadline = time.monotonic() + RELEASE_TIMEOUT
        while True:
            late = time.monotonic() > deadline
            try:
                if not (jobs := self.jobs()):
                    return
                self.cancel([job.id for job in jobs if job.state != "COMPLETING"])
                if late:
                    ids = ", ".join(job.id for job in jobs)
                    print(f"Jobs {ids} are cancelled, but Slurm still lists them.", file=sys.stderr)
                    return
            except ClusterError as error:  # even an unknown fault may pass
                if late or isinstance(error, NoAnswer):
                    raise
            time.sleep(0.5)

    def _mark(self, cluster: str) -> Path:
        return self.visited / f"@{cluster}"

    def _clusters(self) -> list[str]:
        return sorted(mark.name[1:] for mark in self.visited.glob("@*"))
