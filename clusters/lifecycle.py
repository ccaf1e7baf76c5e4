"""Start a cluster's head, run a script on it, and stop it."""

import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from critsweep.clusters import node, slurm
from critsweep.clusters.errors import ClusterError
from critsweep.clusters.folder import ClusterFolder, last_lines
from critsweep.clusters.processes import end_tree, on_parent_death, run_attached


def is_up(folder: ClusterFolder) -> bool:
    """Whether the cluster's head runs."""
    head = folder.head()
    return head is not None and head.process() is not None


def start_head(folder: ClusterFolder, address: str | None, *, outlive: bool) -> None:
    """Start a head on this machine. Unless it is to `outlive` this process, it dies with it."""
    folder.head_file.unlink(missing_ok=True)
    folder.delay_file.unlink(missing_ok=True)
    with folder.head_log.open("w") as log:
        head = subprocess.Popen(
            node.command("head", folder, _own_address(address)),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=None if outlive else on_parent_death(signal.SIGTERM),
        )
    try:
        while folder.head() is None:
            if head.poll() is not None:
                raise ClusterError(
                    f"Ray's head did not start. The end of {folder.head_log}:\n"
                    + last_lines(folder.head_log)
                )
            time.sleep(0.1)
    except KeyboardInterrupt:
        head.terminate()
        head.wait()
        raise


def run_script(folder: ClusterFolder, script: Sequence[str]) -> int:
    """Run a Python script, with its arguments, as a driver of the cluster; return its status."""
    head = folder.head()
    if head is None:
        raise ClusterError(f"Ray's head has stopped; see {folder.head_log}.")
    environment = folder.environment() | {"RAY_ADDRESS": head.address}
    return run_attached([sys.executable, *script], environment)


def stop(folder: ClusterFolder) -> None:
    """End the head, and return once the cluster's jobs have left the queue."""
    if (head := folder.head()) and (process := head.process()):
        end_tree(process, grace=30)
    folder.head_file.unlink(missing_ok=True)
    folder.queue.release()  # A head that was killed outright has not done this.


@contextmanager
def private_cluster(shared: Path, name: str) -> Iterator[ClusterFolder]:
    """The folder of a cluster that nobody else uses, and that stops when the block ends."""
    shared.mkdir(parents=True, exist_ok=True)
    folder = ClusterFolder(Path(tempfile.mkdtemp(prefix=f"{name}-", dir=shared)))
    folder.create()
    try:
        yield folder
    finally:
        stop(folder)


def conclude(folder: ClusterFolder, status: int) -> int:
    """Delete a stopped private cluster's folder, unless its logs may explain a failure."""
    if status == 0 or not any(log != folder.head_log for log in folder.logs.iterdir()):
        shutil.rmtree(folder.path, ignore_errors=True)
    else:
        print(f"The workers' logs are in {folder.logs}", file=sys.stderr)
    return status


def _own_address(named: str | None) -> str:
    try:
        if named:
            return node.address_towards(named)
        try:
            compute_node = slurm.patiently(slurm.compute_node_address, "find its nodes")
            return node.address_towards(compute_node)
        except OSError:  # A node that is powered down may have no address yet.
            return node.address_towards(socket.gethostname())
    except OSError as error:
        raise ClusterError(
            f"Cannot find this machine's address ({error}). Set provider.head_address to the "
            "address at which compute nodes reach it."
        ) from None
