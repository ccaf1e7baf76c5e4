"""Supervises one Ray node: `python -m critsweep.clusters.node head|worker FOLDER ...`.

`ray stop` kills every Ray process of the user by name. A supervisor ends only its own.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from critsweep.clusters.capacity import OBJECT_STORE, granted
from critsweep.clusters.errors import ClusterError
from critsweep.clusters.folder import ClusterFolder
from critsweep.clusters.processes import end_tree, on_parent_death
from critsweep.clusters.scratch import scratch_folder

MODULE = "critsweep.clusters.node"
HEAD_ID = "head"
# In one allocation, the first node also carries the head and the driver.
HEAD_AND_DRIVER_MEMORY = 2 * 2**30


def command(role: str, folder: ClusterFolder, *arguments: str) -> list[str]:
    """The command line of a supervisor."""
    # -P: a user's own numpy.py or yaml/ in the working folder must not shadow a package.
    return [sys.executable, "-P", "-m", MODULE, role, str(folder.path), *arguments]


def address_towards(host: str) -> str:
    """This machine's address on the route to `host`. No packet is sent."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((host, 1))
        return probe.getsockname()[0]


def start_hook(parameters: Any, head: bool) -> None:
    """Called within `ray start`, for what it has no option for."""
    from ray._private import ray_constants, services

    # Nothing uses this server, and all heads on one machine would share its port.
    parameters.ray_client_server_port = None
    # The setting that stops Ray from asking a public DNS server also forbids workers to join.
    # Lift it for this process alone, and answer the question here.
    ray_constants.ENABLE_RAY_CLUSTER = True
    services.node_ip_address_from_perspective = lambda _=None: parameters.node_ip_address


def run_head(folder: ClusterFolder, address: str) -> int:
    """Run a head that takes no work itself; when it ends, release the jobs that it asked for."""
    options = [
        "--head",
        f"--node-ip-address={address}",
        f"--node-name={folder.head_name}",
        "--port=0",
        "--include-dashboard=false",
        "--num-cpus=0",
        "--num-gpus=0",
    ]
    environment = folder.environment(head=True)
    if scales := folder.autoscaling_file.exists():
        options.append(f"--autoscaling-config={folder.autoscaling_file}")
        environment |= {
            "RAY_enable_autoscaler_v2": "1",
            "RAY_CLOUD_INSTANCE_ID": HEAD_ID,
            "RAY_NODE_TYPE_NAME": folder.settings().config["head_node_type"],
            # Ray would cancel a job that has queued for an hour, losing its place.
            "RAY_AUTOSCALER_RECONCILE_ALLOCATE_STATUS_TIMEOUT_S": str(365 * 86400),
        }
    else:
        options.append("--no-monitor")
    try:
        return _supervise(options, environment, folder.announce_head)
    finally:
        folder.head_file.unlink(missing_ok=True)
        if scales:
            folder.queue.release()


def run_worker(folder: ClusterFolder, node_type: str | None = None, name: str = "") -> int:
    """Run a worker of the given type and name or, with none, of the size that Slurm granted."""
    head = folder.head()
    if head is None:
        raise ClusterError(f"No head is recorded in {folder.path}; the cluster has stopped.")
    environment = folder.environment()
    if node_type is None:
        name = os.environ["SLURM_NODEID"]
        capacity = granted()
        if head.host == socket.gethostname():
            capacity = replace(capacity, memory=capacity.memory - HEAD_AND_DRIVER_MEMORY)
    else:
        capacity = folder.settings().node_types[node_type].capacity
        environment |= {"RAY_CLOUD_INSTANCE_ID": name, "RAY_NODE_TYPE_NAME": node_type}
    resources = capacity.resources
    if resources["memory"] <= 0:
        raise ClusterError("The job has too little memory to run Ray. Raise its --mem.")
    options = [
        f"--address={head.address}",
        f"--node-ip-address={address_towards(head.address.rpartition(':')[0])}",
        f"--num-cpus={resources.pop('CPU')}",
        f"--num-gpus={resources.pop('GPU', 0)}",
        f"--memory={resources.pop('memory')}",
        f"--resources={json.dumps(resources)}",
    ]
    return _supervise(options, environment, lambda _: (folder.joined / name).touch())


def _supervise(options: list[str], env: dict[str, str], ready: Callable[[str], None]) -> int:
    """Run `ray start` until it fails or a signal arrives; give `ready` the head's address."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    env = env | {
        "RAY_START_HOOK": f"{MODULE}.{start_hook.__name__}",
        # Long enough to tell the head; Slurm has signalled the node's work to end already.
        "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "1",
    }
    with scratch_folder() as scratch:
        common = [
            "--block",
            f"--temp-dir={scratch}",
            f"--object-store-memory={OBJECT_STORE}",
            # Free ports throughout, since other clusters may share this machine.
            "--min-worker-port=0",
            "--max-worker-port=0",
            "--dashboard-agent-listen-port=0",
        ]
        ray = subprocess.Popen(
            [sys.executable, "-P", "-m", "ray.scripts.scripts", "start", *common, *options],
            env=env,
            preexec_fn=on_parent_death(signal.SIGKILL),
        )
        address_file, announced = Path(scratch, "ray_current_cluster"), False
        try:
            while ray.poll() is None and not stop.wait(0.2):
                if not announced and address_file.exists() and address_file.stat().st_size:
                    ready(address_file.read_text().strip())
                    announced = True
        finally:
            if ray.poll() is None:
                end_tree(psutil.Process(ray.pid), grace=5)
    return 0 if stop.is_set() else 1


if __name__ == "__main__":
    role, path, *rest = sys.argv[1:]
    try:
        sys.exit((run_head if role == "head" else run_worker)(ClusterFolder(Path(path)), *rest))
    except ClusterError as error:
        sys.exit(str(error))
