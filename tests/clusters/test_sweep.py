"""Whole sweeps on real Slurm."""

import json
import shlex
import sys
from collections import defaultdict

import pandas as pd
import pytest

from tests.runner.outputs import (
    assert_recorded_once,
    configurations,
    logged,
    sweep_text,
)

SAMPLERS = r"A sampler started on (\w+)"
TRIALS = r"finished on (\w+), process (\d+)(?:, GPU (.*))?"


def assert_like_a_local_run(login, root, *sweep):
    local = login.home / "local"
    login.run(sys.executable, login.project / "sweep.py", *sweep, "--out", local)
    assert configurations(root) == configurations(local) != {}
    ours, theirs = (pd.read_csv(folder / "estimates.csv").p_c for folder in (root, local))
    assert ours.notna().any()
    assert ours.tolist() == pytest.approx(theirs.tolist(), abs=1e-6, nan_ok=True)


@pytest.mark.slow
def test_a_sweep_samples_on_cpu_jobs_and_trains_on_all_four_gpus(login):
    cluster = login.cluster_file(
        # So much memory that the two jobs cannot share a node.
        cpu={"node_config": {"mem": "9G"}},
        gpu={"resources": {"CPU": 2, "GPU": 2}, "node_config": {"mem": "4G"}, "max_workers": 2},
        worker_setup_commands=[f"export PYTHONPATH={shlex.quote(login.trusting_gpus())}"],
    )
    sweep = login.write("my sweep.yaml", sweep_text({"points": 201}, seeds=2))
    root = login.home / "out"
    driver = login.submit(cluster, sweep, root)
    login.until(login.queue)
    assert "gpu" not in "".join(login.queue("%b")), "sampling must not ask for GPUs"
    assert login.queue()[0] in login.run(login.critsweep, "status", root)
    output = login.finish(driver)
    login.assert_nothing_left()

    assert len(set(logged(root, SAMPLERS))) == 2
    cards = defaultdict(set)
    for node, process, visible in logged(root, TRIALS):
        cards[node, visible].add(process)
    assert set(cards) == {("n2", "0"), ("n2", "1"), ("n3", "0"), ("n3", "1")}
    assert all(len(processes) == 1 for processes in cards.values())
    assert "TensorFlow cannot use some of the GPUs" in output  # they are stand-ins
    assert_recorded_once(root)
    assert_like_a_local_run(login, root, sweep)


@pytest.mark.slow
def test_the_command_in_the_readme_with_nothing_edited(login):
    for name in ("clusters/slurm.yaml", "sweep.py"):
        login.write(name, (login.project / name).read_text())
    command = login.start(login.ray, "submit", "clusters/slurm.yaml", "sweep.py")
    output = login.finish(command, timeout=900)
    assert output.count("TensorFlow cannot use") == 1  # the testbed's GPUs are stand-ins
    login.assert_nothing_left()
    root = login.home / "results" / "quickstart"
    assert_like_a_local_run(login, root)
    assert len(set(logged(root, SAMPLERS))) >= 2
    assert len({node for node, _, _ in logged(root, TRIALS)}) >= 2


@pytest.mark.slow
def test_one_allocation_with_trials_sharing_a_gpu(login):
    sweep, root = login.write("my sweep.yaml", sweep_text(seeds=2)), login.home / "my out"
    size = ["--partition=gpu", "--cpus-per-task=2", "--mem=6G", "--gres=gpu:1"]
    script = [login.project / "clusters" / "allocation.sbatch", login.project / "sweep.py"]
    log = login.small_disk / "job.log"
    sbatch = ["sbatch", "--wait", f"--output={log}", *size]
    batch = login.start(*sbatch, *script, sweep, "--out", root, PYTHONPATH=login.trusting_gpus())
    login.finish(batch, status=None)
    assert "Report:" in log.read_text()
    login.assert_nothing_left()
    places = set(logged(root, TRIALS))
    assert sorted((node, gpu) for node, _, gpu in places) == [("n2", "0")] * 2 + [("n3", "0")] * 2
    assert_recorded_once(root)


@pytest.mark.slow
def test_two_sweeps_at_once_one_by_address(login):
    """The second joins a cluster that has no workers yet, knowing only its address and token."""
    cluster = login.cluster_file(cpu={"max_workers": 1})
    login.run(login.ray, "up", "--yes", "--cluster-name=standing", cluster)
    folder = login.home / ".critsweep" / "clusters" / "standing"
    address = json.loads((folder / "head.json").read_text())["address"]
    roots = [login.home / "first", login.home / "second"]
    sweeps = [login.write(f"{seed}.yaml", sweep_text(seed=seed)) for seed in (1, 2)]
    by_address = [login.critsweep, "run", sweeps[1], "--out", roots[1], "--address", address]
    refusal = login.run(*by_address, RAY_AUTH_TOKEN="0" * 64, status=1)
    assert "cannot join the Ray cluster" in refusal

    drivers = [
        login.submit(cluster, sweeps[0], roots[0]),
        login.start(*by_address, RAY_AUTH_TOKEN_PATH=folder / ".ray" / "auth_token"),
    ]
    for driver in drivers:
        login.finish(driver)
    login.run(login.ray, "down", "--yes", "--cluster-name=standing", cluster)
    login.assert_nothing_left()
    assert not configurations(roots[0]).keys() & configurations(roots[1]).keys()
    for root in roots:
        assert not logged(root, "was lost|was interrupted")
        assert_recorded_once(root)
