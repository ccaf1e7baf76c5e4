"""What one node offers to Ray."""

import os
from dataclasses import dataclass

import psutil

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
    cpus = int(os.environ["SLURM_CPUS_ON_NODE"])
    megabytes = int(os.environ.get("SLURM_MEM_PER_NODE", 0)) or cpus * int(
        os.environ.get("SLURM_MEM_PER_CPU", 0)
    )
    # Zero is Slurm's way to say all of it.
    memory = megabytes * MIB or psutil.virtual_memory().total
    devices = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    return Capacity(cpus, len(set(devices) - {"", "NoDevFiles"}), memory)
