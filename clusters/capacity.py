"""What one node offers to Ray."""

import os
from dataclasses import dataclass
from itertools import takewhile

import psutil

from critsweep.clusters import cgroups

MIB = 2**20
# Configurations travel as files, so Ray's store holds only small messages.
OBJECT_STORE = 128 * MIB
# Kept back from the job's memory for Ray's own processes.
RAY_OVERHEAD = 640 * MIB
# Only nodes without GPUs have this resource, so work that asks for it never occupies a GPU node.
CPU_NODE = "cpu_node"


@dataclass(frozen=True)
class Capacity:
    """The CPUs, GPUs and bytes of memory of one Slurm job on one node."""

    cpus: int
    gpus: int
    memory: int

    @property
    def resources(self) -> dict[str, int]:
        """The Ray resources that are left for work."""
        kind = {"GPU": self.gpus} if self.gpus else {CPU_NODE: self.cpus}
        return {"CPU": self.cpus, "memory": self.memory - RAY_OVERHEAD} | kind


def granted() -> Capacity:
    """What Slurm gave the enclosing job on this node; Ray alone would take the whole node."""
    cpus, gpus = int(os.environ["SLURM_CPUS_ON_NODE"]), visible_gpus() or 0
    counts = {"NODE": 1, "CPU": cpus, "GPU": int(os.environ.get("SLURM_GPUS_ON_NODE", gpus))}
    # Slurm sets one of the three. Zero is its way to say all of the node's.
    asked = [int(os.environ.get(f"SLURM_MEM_PER_{k}", 0)) * n * MIB for k, n in counts.items()]
    return Capacity(cpus, gpus, min([machine_memory(), *filter(None, asked)]))


def machine_memory() -> int:
    """This machine's, or as much of it as control groups allow."""
    return int(min(psutil.virtual_memory().total, cgroups.memory_limit()))


def visible_gpus() -> int | None:
    """How many GPUs CUDA_VISIBLE_DEVICES names, if it is set."""
    if (setting := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return None
    # CUDA reads as far as the first entry that is no device, such as -1 or Slurm's NoDevFiles.
    entries = map(str.strip, setting.split(","))
    return len(set(takewhile(lambda e: e.isdigit() or e.startswith(("GPU-", "MIG-")), entries)))
