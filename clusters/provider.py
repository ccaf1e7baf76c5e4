"""The node provider that Ray's autoscaler drives: each worker is one Slurm job."""

import re
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import ray
from ray.autoscaler.node_provider import NodeProvider
from ray.autoscaler.tags import NODE_KIND_HEAD, TAG_RAY_NODE_KIND, TAG_RAY_USER_NODE_TYPE

from critsweep.clusters import node, slurm
from critsweep.clusters.cluster_file import ClusterFile, NodeType
from critsweep.clusters.demand import Demand
from critsweep.clusters.errors import ClusterError, NotNow
from critsweep.clusters.folder import ClusterFolder, write_atomically
from critsweep.clusters.misfits import Misfits
from critsweep.clusters.worker_job import WorkerJob

# One failure may be a bad node or a passing fault; this many in a row are the user's to fix.
STRIKES = 3
# Seconds. A pause between two batches of work should not cost a job its place in the queue.
WITHDRAW_AFTER = 15
# The reasons of a job that waits for others of its user or account to end, wherever they run.
_SHARED_LIMIT = re.compile(r"QOS|Assoc|PerAccount")

Jobs = Mapping[str, slurm.Job]  # by id


def autoscaling_config(settings: ClusterFile, folder: ClusterFolder) -> dict[str, Any]:
    """The cluster file as the head's autoscaler needs it."""
    entries, head = settings.config["available_node_types"], settings.config["head_node_type"]
    workers = {
        name: entries[name] | {"resources": kind.capacity.resources}
        for name, kind in settings.node_types.items()
    }
    return {
        # Ask for all that is needed at once: Slurm's queue does the rationing.
        "upscaling_speed": 1000,
        **settings.config,
        "available_node_types": {head: entries[head], **workers},
        "cluster_synced_files": [],
        "provider": {
            "type": "external",
            "module": f"{__name__}.{SlurmProvider.__name__}",
            "disable_node_updaters": True,
            "folder": str(folder.path),
            "home": str(Path.home()),
        },
    }


class SlurmProvider(NodeProvider):
    """Submits and cancels worker jobs, and tells the driver when a node type cannot start."""

    def __init__(self, provider_config: dict[str, Any], cluster_name: str) -> None:
        super().__init__(provider_config, cluster_name)
        self.folder = ClusterFolder(Path(provider_config["folder"]))
        self.misfits = Misfits(self.folder.queue)
        # The autoscaler submits from several threads while it lists from another.
        self.lock = threading.Lock()
        self.workers: dict[WorkerJob, dict[str, str]] = {}  # with Ray's tags
        # By node type: failures in a row, why Slurm takes no more for now, and when last needed.
        self.rejections: Counter[str] = Counter()
        self.false_starts: Counter[str] = Counter()
        self.put_off: dict[str, str] = {}
        self.needed_at: dict[str, float] = {}
        self.head_tags = {
            TAG_RAY_NODE_KIND: NODE_KIND_HEAD,
            TAG_RAY_USER_NODE_TYPE: self.folder.settings().config["head_node_type"],
        }
        self.listed: dict[str, dict[str, str]] = {}

    def non_terminated_nodes(self, tag_filters: dict[str, str]) -> list[str]:
        with self.lock:
            jobs = {job.id: job for job in self.folder.queue.jobs() if job.state != "COMPLETING"}
            settings = self.folder.settings()
            kinds = list(settings.node_types.values())
            self._note_ends(jobs)
            for kind in kinds:
                queued = self._queued(kind, jobs)
                if reason := self.misfits.verdict(kind, [jobs[w.id] for w in queued], jobs):
                    self._report(kind, f"Slurm would keep them queued for ever {reason}.")
                    self._release(queued)
            full = len(self.workers) >= settings.config["max_workers"]
            with suppress(ClusterError):  # these can wait for the next look; Ray's list cannot
                self._cancel_strays(jobs)
                if full or self.put_off or any(job.state == "PENDING" for job in jobs.values()):
                    self._release_unneeded(kinds, jobs, full)
            workers = {worker.name: tags for worker, tags in self.workers.items()}
            self.listed = {node.HEAD_ID: self.head_tags, **workers}
        return [name for name, tags in self.listed.items() if tag_filters.items() <= tags.items()]

    def node_tags(self, node_id: str) -> dict[str, str]:
        return self.listed[node_id]

    def is_running(self, node_id: str) -> bool:
        return node_id == node.HEAD_ID or (self.folder.joined / node_id).exists()

    def create_node(self, node_config: dict[str, Any], tags: dict[str, str], count: int) -> None:
        kind = self.folder.settings().node_types[tags[TAG_RAY_USER_NODE_TYPE]]
        for _ in range(count):
            with self.lock:
                try:
                    worker = WorkerJob.submit(kind, self.folder, self.provider_config["home"])
                except NotNow as error:
                    self._put_off(kind, str(error))
                    raise  # and Ray asks again
                except ClusterError as error:
                    if not self._of(kind):
                        self._strike(self.rejections, kind, f"Slurm rejects them:\n{error}")
                    raise
                self.workers[worker], self.rejections[kind.name] = tags, 0
                self._put_off(kind, None)

    def terminate_nodes(self, node_ids: list[str]) -> None:
        with self.lock:
            self._release([worker for worker in self.workers if worker.name in node_ids])

    def terminate_node(self, node_id: str) -> None:
        self.terminate_nodes([node_id])

    def demand(self) -> Demand:
        return Demand.read(self._gcs)

    @cached_property
    def _gcs(self) -> Any:
        head = self.folder.head()
        if head is None:
            raise ClusterError("The head has not recorded its address yet.")
        return ray._raylet.GcsClient(address=head.address)

    def _release_unneeded(self, kinds: list[NodeType], jobs: Jobs, full: bool) -> None:
        """Ray would let queued jobs start and idle, and idle ones keep needed ones waiting."""
        now, demand = time.monotonic(), self.demand()
        blocked = [kind for kind in kinds if demand.wants(kind) and self._blocked(kind, jobs, full)]
        for kind in kinds:
            queued = self._queued(kind, jobs)
            if demand.wants(kind) or not queued:
                self.needed_at[kind.name] = now
            if demand.wants(kind):
                continue
            self._put_off(kind, None)
            spare = self._of(kind)[kind.min_workers :]
            if blocked or now - self.needed_at.setdefault(kind.name, now) > WITHDRAW_AFTER:
                self._release([worker for worker in spare if worker in queued])
            idle = [worker for worker in spare if worker.name in demand.idle and worker.id in jobs]
            for other in blocked if idle else ():
                ahead = self._in_the_way([w for w in idle if w in self.workers], other, jobs)
                self._release([worker for worker in ahead if demand.dismiss(worker.name)])

    def _blocked(self, kind: NodeType, jobs: Jobs, full: bool) -> bool:
        """Whether others should make way. GPUs are hard to get back, so less so for CPU jobs."""
        own, queued = self._of(kind), self._queued(kind, jobs)
        waits = bool(queued) or kind.name in self.put_off or (full and len(own) < kind.max_workers)
        return waits and (kind.capacity.gpus > 0 or queued == own)

    def _in_the_way(self, idle: list[WorkerJob], kind: NodeType, jobs: Jobs) -> list[WorkerJob]:
        queued = [jobs[worker.id] for worker in self._queued(kind, jobs)]
        if not queued or any(_SHARED_LIMIT.search(job.where) for job in queued):
            return idle  # it is their number that counts, and not their place
        nodes = slurm.nodes_for(queued[0], with_gpus=kind.capacity.gpus > 0)
        return [worker for worker in idle if jobs[worker.id].where in nodes]

    def _cancel_strays(self, jobs: Jobs) -> None:
        """Probes that have answered, and jobs that were queued although sbatch timed out."""
        # By number, since the local cluster's jobs are listed twice if a node type names it.
        known = {job.partition(";")[0] for job in [*self.misfits.probes, *self._ids()]}
        self.folder.queue.cancel([job for job in jobs if job.partition(";")[0] not in known])

    def _note_ends(self, jobs: Jobs) -> None:
        for worker in list(self.workers):
            # Ray waits many minutes for a node that it never saw, so list even a dead job once.
            if worker.id not in jobs and worker.name in self.listed:
                if not any(other.joined for other in self._of(worker.kind)):
                    reason = f"they end before they join the cluster. {worker.last_words()}"
                    self._strike(self.false_starts, worker.kind, reason)
                self._forget(worker)

    def _release(self, workers: list[WorkerJob]) -> None:
        self.folder.queue.cancel([worker.id for worker in workers])
        for worker in workers:
            self._forget(worker)

    def _forget(self, worker: WorkerJob) -> None:
        del self.workers[worker]
        if worker.joined:
            self.false_starts[worker.kind.name] = 0

    def _ids(self) -> list[str]:
        return [worker.id for worker in self.workers]

    def _of(self, kind: NodeType) -> list[WorkerJob]:
        return [worker for worker in self.workers if worker.kind.name == kind.name]

    def _queued(self, kind: NodeType, jobs: Jobs) -> list[WorkerJob]:
        return [w for w in self._of(kind) if w.id in jobs and jobs[w.id].state == "PENDING"]

    def _put_off(self, kind: NodeType, reason: str | None) -> None:
        before = self.put_off.pop(kind.name, None)
        if reason:
            self.put_off[kind.name] = f"It takes no {kind.name!r} jobs for now:\n{reason}"
        if self.put_off.get(kind.name) != before:
            write_atomically(self.folder.delay_file, "\n".join(sorted(self.put_off.values())))

    def _strike(self, strikes: Counter[str], kind: NodeType, reason: str) -> None:
        strikes[kind.name] += 1
        if strikes[kind.name] >= STRIKES:
            del strikes[kind.name]  # a standing head's next sweep starts afresh
            self._report(kind, reason)

    def _report(self, kind: NodeType, reason: str) -> None:
        message = f"Jobs of the node type {kind.name!r} cannot start: {reason}"
        write_atomically(self.folder.problem_file, message)
