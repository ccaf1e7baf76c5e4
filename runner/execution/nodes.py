"""The nodes that a running Ray has or can start, and why it keeps work waiting."""

import time
from collections import Counter
from collections.abc import Callable

import ray

from critsweep.clusters.errors import ClusterError
from critsweep.clusters.folder import ClusterFolder
from critsweep.runner.errors import RunFailed
from critsweep.runner.execution.placement import Nodes, Request

_SECONDS_BETWEEN_LOOKS = 15  # at the queue, and only while nothing runs


class NodePool:
    """Ray does not tell a driver what an autoscaler could start, so only ours is planned with."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.folder, self.say = _slurm_cluster(), say
        kinds = self.folder.settings().node_types.values() if self.folder else ()
        self.on_demand = [Nodes(kind.capacity.resources, kind.max_workers) for kind in kinds]
        self.nodes = self.on_demand or _live_nodes()
        if not any(nodes.resources.get("CPU") for nodes in self.nodes):
            raise RunFailed("the Ray cluster has no node with CPUs. Start its workers first.")
        self._checked = self._quiet_since = time.monotonic()
        self._said = ""
        if self.folder:
            self.folder.problem_file.unlink(missing_ok=True)  # one that holds is written again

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
                jobs = self.folder.queue.jobs()
            except ClusterError as error:
                return f"Waiting for Slurm, which does not answer: {error}"
            reasons = Counter(job.where for job in jobs if job.state == "PENDING")
            queued = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
            delay = self.folder.delay_file.read_text() if self.folder.delay_file.exists() else ""
            if queued or delay:
                listing = f"Jobs in the queue: {queued}\n" if queued else ""
                return f"Waiting for Slurm. {listing}{delay}".strip()
        if not any(nodes.room_for(request.resources) for nodes in self.on_demand or _live_nodes()):
            raise RunFailed("the cluster has lost every node that could do the remaining work")
        return "Waiting for a worker to start."


def _slurm_cluster() -> ClusterFolder | None:
    """The folder of this cluster, if it is one that submits its own Slurm jobs."""
    named = (ClusterFolder.of_head(node["NodeName"]) for node in ray.nodes())
    # In one allocation there is no cluster file, and no job to wait for.
    return next((folder for folder in named if folder and folder.cluster_file.exists()), None)


def _live_nodes() -> list[Nodes]:
    return [Nodes(node["Resources"], 1) for node in ray.nodes() if node["Alive"]]
