"""On real Slurm, a job that would run is waited for, and one that cannot ends the sweep."""

import pytest

from tests.runner.outputs import sweep_text

WORK = """
import ray
ray.init()
print("RAN ON", ray.get(ray.remote(lambda: __import__("socket").gethostname()).remote()))
"""

SAMPLE_THEN_TRAIN = """
import ray
ray.init()
@ray.remote(num_cpus=1)
class Worker:
    def ready(self):
        return True
for needs in ({"resources": {"cpu_node": 1}}, {"num_gpus": 1}):
    worker = Worker.options(**needs).remote()
    ray.get(worker.ready.remote())
    ray.kill(worker)
"""

pytestmark = pytest.mark.slow


def add_unfit_partitions(login):
    login.admin("create", "PartitionName=short", "Nodes=n2", "MaxTime=10")
    login.admin("create", "PartitionName=small", "Nodes=n3", "MaxMemPerNode=1000")


def test_a_list_of_partitions_of_which_only_a_busy_one_fits(login):
    add_unfit_partitions(login)
    hog = login.run("sbatch", "--parsable", "-pcpu", "-c4", "--mem=1G", "--wrap=sleep 900").strip()
    login.until(lambda: login.queue("%T") == ["RUNNING"])
    options = {"mem": "2G", "partition": "cpu,short,small"}
    cluster = login.cluster_file(cpu={"node_config": options})
    driver = login.start(login.ray, "submit", cluster, login.write("work.py", WORK))

    def jobs():
        return login.run("squeue", "-h", "--states=all", "--format=%P %T %R")

    # The job is blamed on an unfit partition, so each is asked alone.
    login.until(lambda: "short CANCELLED" in jobs())
    assert "cpu,short,small PENDING" in jobs()
    login.run("scancel", hog)
    assert "RAN ON n1" in login.finish(driver)
    login.assert_nothing_left()


def test_a_list_of_partitions_that_are_all_too_small(login):
    add_unfit_partitions(login)
    cluster = login.cluster_file(cpu={"node_config": {"mem": "2G", "partition": "short,small"}})
    driver = login.submit(cluster, login.write("sweep.yaml", sweep_text()), login.home / "out")
    output = login.finish(driver, status=1)
    assert "(PartitionTimeLimit) with --partition=short" in output
    assert "(MaxMemPerLimit) with --partition=small" in output
    login.assert_nothing_left()


@pytest.mark.parametrize(
    ("drained", "up", "words"),
    [
        (["PartitionName=cpu", "State=DRAIN"], "State=UP", "(inactive or drain)"),
        (["NodeName=n1", "State=DRAIN", "Reason=repair"], "State=RESUME", "Jobs in the queue"),
    ],
)
def test_a_drained_partition_is_waited_for(login, drained, up, words):
    login.admin("update", *drained)
    cluster = login.cluster_file(cpu={"node_config": {"mem": "2G", "partition": "cpu"}})
    driver = login.submit(cluster, login.write("sweep.yaml", sweep_text()), login.home / "out")
    login.until(lambda: words in driver.log.read_text().partition("Waiting for Slurm")[2])
    login.admin("update", drained[0], up)
    login.until(lambda: "RUNNING" in login.queue("%T"))
    login.interrupt(driver)
    assert "Correct it" not in login.finish(driver, status=1)
    login.assert_nothing_left()


def test_a_gpu_job_does_not_wait_for_an_idle_cpu_job_to_time_out(login):
    whole_node = {"node_config": {"mem": "12G", "nodelist": "n2"}, "max_workers": 1}
    cluster = login.cluster_file(
        cpu=whole_node,
        gpu=whole_node | {"resources": {"CPU": 1, "GPU": 1}},
        idle_timeout_minutes=60,
    )
    driver = login.start(login.ray, "submit", cluster, login.write("work.py", SAMPLE_THEN_TRAIN))
    login.finish(driver, timeout=120)
    login.assert_nothing_left()
