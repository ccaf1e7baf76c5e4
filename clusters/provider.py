"""The node provider that Ray's autoscaler drives: each worker is one Slurm job."""

import os
import shlex
import threading
import time
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import ray
from ray.autoscaler.node_provider import NodeProvider
from ray.autoscaler.tags import NODE_KIND_HEAD, TAG_RAY_NODE_KIND, TAG_RAY_USER_NODE_TYPE
from ray.autoscaler.v2.sdk import get_cluster_resource_state

from critsweep.clusters import node, slurm
from critsweep.clusters.cluster_file import ClusterFile, NodeType
from critsweep.clusters.errors import ClusterError
from critsweep.clusters.folder import ClusterFolder, last_lines, write_atomically

# One failure may be a bad node or a busy controller; this many in a row are the user's to fix.
STRIKES = 3
# Seconds. A pause between two batches of work should not cost a job its place in the queue.
WITHDRAW_AFTER = 15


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


def job_script(kind: NodeType, folder: ClusterFolder) -> str:
    """The batch script of one worker. Only the user's setup lines are shell code."""
    worker = shlex.join(node.command("worker", folder, kind.name))
    # A login shell, because that is where sites define `module`.
    return "\n".join(["#!/bin/bash -l", "set -e", *kind.setup, f"exec {worker}", ""])


def job_options(kind: NodeType, folder: ClusterFolder) -> list[str]:
    """The sbatch options of one worker."""
    logs = str(folder.logs).replace("%", "%%")
    # The autoscaler replaces a lost worker, so Slurm must not bring it back as well.
    return [
        *kind.options,
        f"--job-name={folder.job_name}",
        f"--output={logs}/%j.log",
        "--no-requeue",
    ]


class SlurmProvider(NodeProvider):
    """Submits and cancels worker jobs, and tells the driver when a node type cannot start."""

    def __init__(self, provider_config: dict[str, Any], cluster_name: str) -> None:
        super().__init__(provider_config, cluster_name)
        self.folder = ClusterFolder(Path(provider_config["folder"]))
        # The autoscaler submits from several threads while it lists from another.
        self.lock = threading.Lock()
        self.jobs: dict[str, dict[str, str]] = {}
        self.strikes: Counter[str] = Counter()
        self.needed_at: dict[str, float] = {}
        self.head_tags = {
            TAG_RAY_NODE_KIND: NODE_KIND_HEAD,
            TAG_RAY_USER_NODE_TYPE: self.folder.settings().config["head_node_type"],
        }
        self.listed: dict[str, dict[str, str]] = {}

    def non_terminated_nodes(self, tag_filters: dict[str, str]) -> list[str]:
        with self.lock:
            queue = slurm.queue(self.folder.job_name)
            for stuck in [job for job in queue if job.hopeless and job.id in self.jobs]:
                node_type = self.jobs[stuck.id][TAG_RAY_USER_NODE_TYPE]
                self._cancel([stuck.id])
                self._report(node_type, f"Slurm would keep them queued for ever {stuck.where}.")
            self._withdraw_unneeded([job.id for job in queue if job.state == "PENDING"])
            alive = {job.id for job in queue if job.state != "COMPLETING"}
            # Ray waits many minutes for a node that it never saw, so list even a dead job once.
            for job in sorted((self.jobs.keys() & self.listed.keys()) - alive):
                self._note_end(job, self.jobs.pop(job)[TAG_RAY_USER_NODE_TYPE])
            self.listed = {node.HEAD_ID: self.head_tags, **self.jobs}
        return [name for name, tags in self.listed.items() if tag_filters.items() <= tags.items()]

    def node_tags(self, node_id: str) -> dict[str, str]:
        return self.listed[node_id]

    def is_running(self, node_id: str) -> bool:
        return node_id == node.HEAD_ID or self._joined(node_id)

    def create_node(self, node_config: dict[str, Any], tags: dict[str, str], count: int) -> None:
        kind = self.folder.settings().node_types[tags[TAG_RAY_USER_NODE_TYPE]]
        script, options = job_script(kind, self.folder), job_options(kind, self.folder)
        environment = {**os.environ, "HOME": self.provider_config["home"]}
        for _ in range(count):
            with self.lock:
                try:
                    self.jobs[slurm.submit(script, options, environment)] = tags
                except ClusterError as error:
                    # A limit on submitted jobs is no failure while some of them are in the queue.
                    if not self._jobs_of(kind.name):
                        self._strike(kind.name, f"Slurm rejects them:\n{error}")
                    raise

    def terminate_nodes(self, node_ids: list[str]) -> None:
        with self.lock:
            if jobs := [job for job in node_ids if job in self.jobs]:
                self._cancel(jobs)

    def terminate_node(self, node_id: str) -> None:
        self.terminate_nodes([node_id])

    def _withdraw_unneeded(self, queued: list[str]) -> None:
        """Ray would let such jobs start, and only release them after they had idled."""
        now, demand = time.monotonic(), self._demand() if queued else []
        for kind in self.folder.settings().node_types.values():
            jobs, offer = self._jobs_of(kind.name), kind.capacity.resources
            wanted = any(all(offer.get(k, 0) >= n for k, n in ask.items()) for ask in demand)
            if wanted or not set(jobs) & set(queued):
                self.needed_at[kind.name] = now
            spare = [job for job in jobs[kind.min_workers :] if job in queued]
            if spare and now - self.needed_at.setdefault(kind.name, now) > WITHDRAW_AFTER:
                self._cancel(spare)

    def _demand(self) -> list[Mapping[str, float]]:
        """The resources that each waiting actor, task or placement bundle asks for."""
        state = get_cluster_resource_state(self.gcs)
        requests = [counted.request for counted in state.pending_resource_requests]
        for gang in state.pending_gang_resource_requests:
            requests += gang.requests  # the older of two fields for the same thing
            requests += [ask for each in gang.bundle_selectors for ask in each.resource_requests]
        for constraint in state.cluster_resource_constraints:
            requests += [counted.request for counted in constraint.resource_requests]
        return [request.resources_bundle for request in requests]

    @cached_property
    def gcs(self) -> Any:
        head = self.folder.head()
        if head is None:
            raise ClusterError("The head has not recorded its address yet.")
        return ray._raylet.GcsClient(address=head.address)

    def _cancel(self, jobs: list[str]) -> None:
        slurm.cancel(self.folder.job_name, jobs)
        for job in jobs:
            del self.jobs[job]

    def _jobs_of(self, node_type: str) -> list[str]:
        return [job for job, tags in self.jobs.items() if tags[TAG_RAY_USER_NODE_TYPE] == node_type]

    def _joined(self, job: str) -> bool:
        return (self.folder.joined / job).exists()

    def _note_end(self, job: str, node_type: str) -> None:
        if any(map(self._joined, [job, *self._jobs_of(node_type)])):
            self.strikes[node_type] = 0
            return
        log = self.folder.logs / f"{job}.log"
        if log.exists():
            evidence = f"The end of {log}:\n{last_lines(log)}"
        else:
            evidence = (
                f"Job {job} wrote no log. It was cancelled in the queue, or its node cannot see "
                f"{self.folder.path}: set provider.shared_folder to a folder that all nodes share."
            )
        self._strike(node_type, f"they end before they join the cluster. {evidence}")

    def _strike(self, node_type: str, reason: str) -> None:
        self.strikes[node_type] += 1
        if self.strikes[node_type] >= STRIKES:
            self._report(node_type, reason)

    def _report(self, node_type: str, reason: str) -> None:
        message = f"Jobs of the node type {node_type!r} cannot start: {reason}"
        write_atomically(self.folder.problem_file, message)
