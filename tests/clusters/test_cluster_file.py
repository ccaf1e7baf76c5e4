"""Reading the cluster file, and what follows from it; no Slurm is needed."""

import copy
import shlex
from pathlib import Path

import pytest
import yaml

from critsweep.clusters.capacity import CPU_NODE, RAY_OVERHEAD
from critsweep.clusters.cluster_file import ClusterFile
from critsweep.clusters.errors import ClusterError
from critsweep.clusters.folder import ClusterFolder
from critsweep.clusters.worker_job import job_script

SHIPPED = yaml.safe_load((Path(__file__).parents[2] / "clusters" / "slurm.yaml").read_text())
GIB = 2**30


def edited(path, value):
    config = entry = copy.deepcopy(SHIPPED)
    *parents, key = path.split(".")
    for parent in parents:
        entry = entry[parent]
    entry[key] = value
    return ClusterFile(config)


def test_a_node_type_becomes_sbatch_options_and_ray_resources():
    kinds = ClusterFile(SHIPPED).node_types
    assert set(kinds["gpu"].options) == {
        "--time=4:00:00",
        "--mem=16G",
        "--gres=gpu:1",
        "--nodes=1",
        "--ntasks=1",
        "--cpus-per-task=4",
    }
    assert kinds["gpu"].capacity.resources == {
        "CPU": 4,
        "GPU": 1,
        "memory": 16 * GIB - RAY_OVERHEAD,
    }
    assert kinds["cpu"].capacity.resources[CPU_NODE] == 4


def test_a_node_types_own_options_win():
    own = {"mem-per-cpu": 1024, "time": "10", "gpus": "a100:1", "exclusive": True}
    kind = edited("available_node_types.gpu.node_config", own).node_types["gpu"]
    assert {"--time=10", "--gpus=a100:1", "--exclusive"} <= set(kind.options)
    assert not [option for option in kind.options if option.startswith(("--gres", "--time=4"))]
    assert kind.capacity.memory == 4 * GIB


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("cluster_name", "../elsewhere", "cluster_name"),
        ("max_workers", 0, "No worker may start"),
        ("provider.shared_foldr", "/scratch", "provider.shared_foldr"),
        ("provider.sbatch.time", yaml.safe_load("4:00:00"), "in quotes"),
        ("provider.sbatch.job-name", "mine", "job-name"),
        ("provider.sbatch.clusters", "all", "name each"),
        ("available_node_types.cpu.resources", {"GPU": 1}, "cpu.resources"),
        ("available_node_types.cpu.node_config", {}, "needs `mem`"),
        ("available_node_types.cpu.node_config", {"mem": "lots"}, "needs `mem`"),
    ],
)
def test_a_mistake_is_named(path, value, message):
    with pytest.raises(ClusterError, match=message):
        edited(path, value)


def test_names_stay_text_in_the_job_script():
    name, folder = "it's $(big)", ClusterFolder(Path('/a "b"; c'))
    entry = {"resources": {"CPU": 1}, "node_config": {"mem": "2G"}, "worker_setup_commands": ["x"]}
    kind = edited(f"available_node_types.{name}", entry).node_types[name]
    *_, setup, last = job_script(kind, folder, "one").splitlines()
    assert setup == "x"
    assert shlex.split(last)[-3:] == [str(folder.path), name, "one"]


def test_memory_may_be_given_for_each_gpu():
    entry = {"resources": {"CPU": 4, "GPU": 2}, "node_config": {"mem-per-gpu": "3G"}}
    assert edited("available_node_types.gpu", entry).node_types["gpu"].capacity.memory == 6 * GIB
