"""The nodes that a running Ray has or can start, and why it keeps work waiting."""

import time
from collections import Counter
from collections.abc import Callable

import ray

from critsweep.clusters import slurm
from critsweep.clusters.errors import ClusterError
from critsweep.clusters.folder import ClusterFolder
from critsweep.runner.errors import RunFailed
from critsweep.runner.placement import Nodes, Request

_SECONDS_BETWEEN_LOOKS = 15  # at the queue, and only while nothing runs
_UNLIMITED = 1000


class Supply:
    """`folder` is that of the Slurm cluster that submits jobs on this driver's behalf, if any."""

    def __init__(self, folder: ClusterFolder | None, say: Callable[[str], None]) -> None:
        self.folder, self.say = folder, say
        self.on_demand = _slurm_node_types(folder) if folder else _autoscaler_node_types()
        self.nodes = self.on_demand or _live_nodes()
        self._checked = self._quiet_since = time.monotonic()
        self._said = ""
        if folder:
            folder.problem_file.unlink(missing_ok=True)  # if it still holds, it is written again

    def watch(self, request: Request, working: bool) -> None:
        """Call while jobs are under way. Explains a wait, and ends one that is hopeless."""
        now = time.monotonic()
        if self.folder and now - self._checked > 1:
            self._checked = now
            if self.folder.problem_file.exists():
                raise RunFailed(self.folder.problem_file.read_text())
        if working:
            self._quiet_since, self._said = now, ""
        elif now - self._quiet_since > _SECONDS_BETWEEN_LOOKS:
            self._quiet_since = now
            if (reason := self._why_waiting(request)) != self._said:
                self._said = reason
                self.say(reason)

    def _why_waiting(self, request: Request) -> str:
        if self.folder:
            try:
                jobs = slurm.queue(self.folder.job_name)
            except ClusterError as error:
                return f"Waiting for Slurm, which does not answer: {error}"
            reasons = Counter(job.where for job in jobs if job.state == "PENDING")
            if queued := ", ".join(f"{count} {reason}" for reason, count in reasons.items()):
                return f"Waiting for Slurm. Jobs in the queue: {queued}"
        if not any(nodes.room_for(request.resources) for nodes in self.on_demand or _live_nodes()):
            raise RunFailed("the cluster has lost every node that could do the remaining work")
        return "Waiting for a worker to start."


def _slurm_node_types(folder: ClusterFolder) -> list[Nodes]:
    kinds = folder.settings().node_types.values()
    return [Nodes(kind.capacity.resources, kind.max_workers) for kind in kinds]


def _autoscaler_node_types() -> list[Nodes]:
    config = ray._private.state.state.get_cluster_config()
    return [
        Nodes(dict(group.resources), group.max_count if group.max_count > 0 else _UNLIMITED)
        for group in (config.node_group_configs if config else ())
        # A type that leaves its memory to be detected says too little to plan with.
        if group.max_count and group.resources.get("CPU") and group.resources.get("memory")
    ]


def _live_nodes() -> list[Nodes]:
    return [Nodes(node["Resources"], 1) for node in ray.nodes() if node["Alive"]]
