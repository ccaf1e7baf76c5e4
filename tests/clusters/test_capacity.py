"""What Slurm and control groups leave of a machine."""

import os
from types import SimpleNamespace

import psutil
import pytest

from critsweep.clusters import cgroups
from critsweep.clusters.capacity import Capacity, granted
from critsweep.runner.execution.machine import usable_cpus, usable_memory

GIB = 2**30
V1_UNLIMITED = 9223372036854771712


@pytest.fixture(autouse=True)
def machine(monkeypatch, tmp_path):
    """32 CPUs and 64 GiB, outside any job or control group."""
    for name in [name for name in os.environ if name.startswith(("SLURM_", "CUDA_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(cgroups, "PROC", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GIB))
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda _: range(32), raising=False)


@pytest.mark.parametrize(
    ("variables", "gpus", "gibibytes"),
    [
        ("SLURM_MEM_PER_NODE=2048 CUDA_VISIBLE_DEVICES=2,3", 2, 2),
        ("SLURM_MEM_PER_NODE=0 CUDA_VISIBLE_DEVICES=NoDevFiles", 0, 64),
        ("SLURM_MEM_PER_CPU=1024 CUDA_VISIBLE_DEVICES=", 0, 3),
        ("SLURM_MEM_PER_GPU=4096 CUDA_VISIBLE_DEVICES=GPU-1f,MIG-2e", 2, 8),
        ("SLURM_MEM_PER_GPU=4096 SLURM_GPUS_ON_NODE=2 CUDA_VISIBLE_DEVICES=-1", 0, 8),
        ("SLURM_MEM_PER_NODE=2048 CUDA_VISIBLE_DEVICES=0,2,-1,1", 2, 2),
    ],
)
def test_an_allocation_offers_what_slurm_granted(monkeypatch, variables, gpus, gibibytes):
    for setting in ["SLURM_CPUS_ON_NODE=3", *variables.split()]:
        monkeypatch.setenv(*setting.split("="))
    assert granted() == Capacity(3, gpus, gibibytes * GIB)
    assert (usable_cpus(), usable_memory()) == (3, gibibytes * GIB)


LAYOUTS = {
    "version 2, limited further out": (
        "0::/job/step/task",
        [("/", "all", "cgroup2", "rw")],
        {
            "all/job/memory.max": 4 * GIB,
            "all/job/cpu.max": "250000 100000",
            "all/job/step/memory.max": 8 * GIB,
            "all/job/step/task/memory.max": "max",
            "all/job/step/task/cpu.max": "max 100000",
            "all/another/memory.max": GIB,
        },
    ),
    "version 1 beside an empty version 2": (
        "4:memory:/slurm/job\n3:cpu,cpuacct:/user\n2:cpuset:/\n0::/",
        [
            ("/", "memory", "cgroup", "rw,memory"),
            ("/", "cpu,cpuacct", "cgroup", "rw,cpu,cpuacct"),
            ("/", "unified", "cgroup2", "rw"),
        ],
        {
            "memory/memory.limit_in_bytes": V1_UNLIMITED,
            "memory/slurm/job/memory.limit_in_bytes": 4 * GIB,
            "cpu,cpuacct/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
            "cpu,cpuacct/user/cpu.cfs_quota_us": 100000,
            "cpu,cpuacct/user/cpu.cfs_period_us": 50000,
        },
    ),
    "a container that mounts its own branch": (
        "0::/docker/abc/inner",
        [("/docker/abc", "own", "cgroup2", "rw")],
        {"own/cpu.max": "200000 100000", "own/inner/memory.max": 4 * GIB},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_tightest_control_group_binds(tmp_path, layout):
    assert (usable_cpus(), usable_memory()) == (32, 64 * GIB)
    membership, mounts, files = LAYOUTS[layout]
    table = [
        f"30 25 0:26 {root} {tmp_path / folder} rw shared:4 - {kind} cgroup {options}"
        for root, folder, kind, options in [("/", "disk", "ext4", "rw"), *mounts]
    ]
    for name, text in {"cgroup": membership, "mountinfo": "\n".join(table), **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (usable_cpus(), usable_memory()) == (2, 4 * GIB)
