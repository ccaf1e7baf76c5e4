"""Tells the queued jobs that can never start from those that have to wait."""

import re
import time
from collections.abc import Mapping, Sequence
from itertools import product

from critsweep.clusters.cluster_file import NodeType
from critsweep.clusters.errors import ClusterError, NotNow
from critsweep.clusters.job_queue import JobQueue
from critsweep.clusters.slurm import Job, squeue

# By default Slurm accepts a job that breaks a limit all by itself, and so does `sbatch
# --test-only`. Only the queue's reason shows it. Limits on a sum of jobs are not here.
MISFIT = re.compile(
    r"Partition(TimeLimit|NodeLimit|Config)|Max\w+Per(Job|Node|Limit)|QOSMin|BadConstraints"
    r"|InvalidQOS|NeverSatisfied|NotAllowed|(not permitted to|can't) use this partition"
)
# Limits on the sum of one user's running jobs. With none running, the job breaks it by itself.
OWN_SUM = re.compile(r"Max\w+PerUser|AssocMaxJobs")
# Slurm 23.11 without accounting says this of jobs that then run.
DOUBTFUL = "InvalidAccount"
ASK_AGAIN_AFTER = 600  # seconds


class Misfits:
    """A job may name several partitions or QOS, and its reason then speaks for one of them.

    A reason may also be out of date. So Slurm is asked about each choice alone, with a new job
    that does nothing.
    """

    def __init__(self, queue: JobQueue) -> None:
        self.queue = queue
        # For each node type and each choice that is in question: a probe's id, or its refusal.
        self._asked: dict[str, dict[str, str | ClusterError]] = {}
        self._next_time: dict[str, float] = {}

    @property
    def probes(self) -> list[str]:
        """Those whose answer is still awaited. The caller cancels the rest."""
        return [job for asked in self._asked.values() for job in asked.values() if type(job) is str]

    def verdict(self, kind: NodeType, queued: Sequence[Job], jobs: Mapping[str, Job]) -> str | None:
        """Why the `queued` jobs of this type can never start, once that is certain."""
        if (asked := self._asked.pop(kind.name, None)) and queued:
            return self._read(kind, asked, jobs)
        for job in queued:
            if MISFIT.search(job.where) and len(_choices(kind, job)) == 1:
                return job.where
        for job in queued:
            if self._due(kind) and (DOUBTFUL in job.where or _breaks_a_limit(job, jobs)):
                self._ask(kind, _choices(kind, job), job.cluster)
        return None

    def _due(self, kind: NodeType) -> bool:
        return time.monotonic() >= self._next_time.get(repr(kind), 0)

    def _ask(self, kind: NodeType, choices: list[tuple[str, ...]], cluster: str) -> None:
        self._next_time[repr(kind)] = time.monotonic() + ASK_AGAIN_AFTER
        asked: dict[str, str | ClusterError] = {}
        for choice in choices:
            try:
                asked[" ".join(choice)] = self.queue.probe([*kind.options, *choice], [cluster])
            except NotNow:
                return
            except ClusterError as refusal:
                asked[" ".join(choice)] = refusal
        self._asked[kind.name] = asked

    def _read(
        self, kind: NodeType, asked: dict[str, str | ClusterError], jobs: Mapping[str, Job]
    ) -> str | None:
        reasons = []
        for choice, probe in asked.items():
            if isinstance(probe, ClusterError):
                reasons.append(f"({probe}) with {choice}")
            elif probe in jobs and _breaks_a_limit(jobs[probe], jobs):
                reasons.append(f"{jobs[probe].where} with {choice}")
            elif probe not in jobs or jobs[probe].where != "(None)":
                return None  # it has run, or waits its turn
        if len(reasons) < len(asked):  # the scheduler has yet to look at one
            self._asked[kind.name] = asked
            return None
        self._next_time.pop(repr(kind), None)  # the next sweep on this head needs its own verdict
        return ", and ".join(reasons)


def _breaks_a_limit(job: Job, ours: Mapping[str, Job]) -> bool:
    if OWN_SUM.search(job.where) and all(other.state == "PENDING" for other in ours.values()):
        return all(other.state == "PENDING" for other in squeue(job.cluster))
    return bool(MISFIT.search(job.where))


def _choices(kind: NodeType, job: Job) -> list[tuple[str, ...]]:
    lists = [f"--partition={job.partition}", *(o for o in kind.options if o.startswith("--qos="))]
    pairs = (option.split("=", 1) for option in lists)
    return list(product(*([f"{name}={one}" for one in some.split(",")] for name, some in pairs)))
