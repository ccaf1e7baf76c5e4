"""A cluster that cannot do the work says why, and never waits in silence."""

import time

import pytest

from critsweep.clusters.provider import WITHDRAW_AFTER
from tests.runner.outputs import stored, sweep_text


def refusal(login, *, root=None, status=1, **changes):
    root = root or login.home / "out"
    cluster, sweep = login.cluster_file(**changes), login.write("sweep.yaml", sweep_text())
    output = login.finish(login.submit(cluster, sweep, root), status, timeout=120)
    assert "Traceback" not in output
    assert not stored(root)
    login.assert_nothing_left()
    return output


def test_an_output_folder_that_workers_cannot_see(login):
    assert "cannot see or write /run/local/out" in refusal(login, root=login.node_local / "out")


@pytest.mark.slow
def test_another_version_on_the_workers(login):
    login.write("old/numba-0.0.1.dist-info/METADATA", "Name: numba\nVersion: 0.0.1\n")
    output = refusal(login, worker_setup_commands=['export PYTHONPATH="$HOME/old"'])
    assert "has numba 0.0.1, and the driver has" in output


@pytest.mark.slow
def test_nodes_too_small_for_a_trial(login):
    output = refusal(login, status=2, cpu={"node_config": {"mem": "1400M"}})
    assert "a trial needs 1 CPU" in output


@pytest.mark.slow
def test_a_job_that_slurm_accepts_but_would_never_start(login):
    assert "PartitionTimeLimit" in refusal(login, cpu={"node_config": {"mem": "2G", "time": "9-0"}})


@pytest.mark.slow
def test_a_setup_line_that_fails(login):
    assert "no-such-module: command not found" in refusal(
        login, worker_setup_commands=["no-such-module load cuda"]
    )


@pytest.mark.slow
def test_a_wait_in_the_queue_is_explained_and_ctrl_c_ends_it(login):
    cluster = login.cluster_file(cpu={"node_config": {"mem": "2G", "begin": "now+1hour"}})
    root = login.home / "out"
    login.run(login.ray, "up", "--yes", cluster)
    driver = login.submit(cluster, login.write("sweep.yaml", sweep_text()), root)
    login.until(lambda: "Jobs in the queue: 2 (BeginTime)" in driver.log.read_text(), timeout=90)
    assert login.run(login.critsweep, "status", root).count("(BeginTime)") == 2
    queued = login.queue()
    time.sleep(WITHDRAW_AFTER + 3)
    assert login.queue() == queued, "jobs that are needed must keep their place"

    login.interrupt(driver)
    login.finish(driver, status=1)
    login.until(lambda: not login.queue(), timeout=60)  # the standing head withdraws them
    login.run(login.ray, "down", "--yes", cluster)
    login.assert_nothing_left()
