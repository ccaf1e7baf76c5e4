"""Run a script on a Ray cluster that fills the enclosing Slurm allocation.

Usage, from a batch script: python -m critsweep.clusters.allocation SCRIPT [ARGUMENT...]
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence

import psutil

from critsweep.clusters import lifecycle, node
from critsweep.clusters.cluster_file import shared_folder
from critsweep.clusters.errors import ClusterError
from critsweep.clusters.folder import ClusterFolder, last_lines
from critsweep.clusters.processes import end_tree, on_parent_death

JOIN_TIMEOUT = 600


def run_in_allocation(script: Sequence[str]) -> int:
    """Start a head here and a worker on every node, run the script and return its status."""
    if not script or "SLURM_JOB_ID" not in os.environ:
        raise ClusterError(__doc__)
    nodes = int(os.environ["SLURM_JOB_NUM_NODES"])
    shared = shared_folder(os.environ.get("CRITSWEEP_SHARED_FOLDER"))
    with lifecycle.private_cluster(shared, f"job-{os.environ['SLURM_JOB_ID']}") as folder:
        lifecycle.start_head(folder, os.environ.get("CRITSWEEP_HEAD_ADDRESS"), outlive=False)
        one_per_node = [f"--nodes={nodes}", f"--ntasks={nodes}", "--ntasks-per-node=1"]
        all_of_each = ["--whole", "--cpu-bind=none", "--export=ALL"]
        # The other workers carry on when one of them is lost.
        independent = ["--no-kill", "--kill-on-bad-exit=0", "--wait=0"]
        with (folder.logs / "workers.log").open("w") as log:
            workers = psutil.Popen(
                [
                    "srun",
                    *one_per_node,
                    *all_of_each,
                    *independent,
                    *node.command("worker", folder),
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                preexec_fn=on_parent_death(signal.SIGTERM),
            )
        try:
            _await_workers(folder, workers, nodes)
            status = lifecycle.run_script(folder, script)
        finally:
            end_tree(workers, grace=15)
    return lifecycle.conclude(folder, status)


def _await_workers(folder: ClusterFolder, srun: psutil.Popen, nodes: int) -> None:
    """Wait for every node, so that the driver plans for the whole allocation."""
    log = folder.logs / "workers.log"
    deadline = time.monotonic() + JOIN_TIMEOUT
    while (joined := len(list(folder.joined.iterdir()))) < nodes:
        if (
            srun.poll() is not None
            or "srun: error" in log.read_text()
            or time.monotonic() > deadline
        ):
            raise ClusterError(
                f"Only {joined} of {nodes} nodes joined. All must see {folder.path}, which "
                f"CRITSWEEP_SHARED_FOLDER moves. The end of {log}:\n{last_lines(log)}"
            )
        time.sleep(0.2)


if __name__ == "__main__":
    try:
        sys.exit(run_in_allocation(sys.argv[1:]))
    except ClusterError as error:
        sys.exit(f"Error: {error}")
