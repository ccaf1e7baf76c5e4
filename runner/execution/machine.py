"""The CPUs, memory and disk that this process may use: inside a job or container, not all."""

import os
import shutil
from pathlib import Path

import psutil

from critsweep.clusters.capacity import granted

_CGROUP = Path("/sys/fs/cgroup")


def usable_cpus() -> int:
    process = psutil.Process()
    limits = [
        len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    ]
    if (quota := _cgroup("cpu.max")) and quota[0] != "max":
        limits.append(max(1, int(quota[0]) // int(quota[1])))
    if "SLURM_CPUS_ON_NODE" in os.environ:
        limits.append(granted().cpus)
    return min(limits)


def usable_memory() -> int:
    limits = [psutil.virtual_memory().total]
    if (quota := _cgroup("memory.max")) and quota[0] != "max":
        limits.append(int(quota[0]))
    if "SLURM_CPUS_ON_NODE" in os.environ:
        limits.append(granted().memory)
    return min(limits)


def free_disk(path: Path) -> int:
    """Where `path` is, or will be."""
    return shutil.disk_usage(next(p for p in (path, *path.parents) if p.exists())).free


def gigabytes(count: int) -> str:
    return f"{count / 1e9:,.2f} GB"


def _cgroup(name: str) -> list[str]:
    return (_CGROUP / name).read_text().split() if (_CGROUP / name).exists() else []
