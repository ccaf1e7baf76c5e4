"""Ray's own commands, on real Slurm, with scripts that need no sweep."""

import json
import sys

import pytest

AWKWARD_ARGUMENTS = ["two words", "it's", '"; touch injected; "', "$(touch injected)", ""]

ECHO = """
import json, os, sys
print("REPORT", json.dumps({"arguments": sys.argv[1:], "address": os.environ["RAY_ADDRESS"]}))
sys.exit(7)
"""

HOLD_A_WORKER = """
import os, pathlib, sys, time, ray
ray.init()
@ray.remote(num_cpus=1)
class Holder:
    def where(self):
        return os.environ["SLURM_JOB_ID"]
holder, name = Holder.remote(), sys.argv[1]
job = ray.get(holder.where.remote())
pathlib.Path(name + ".job").write_text(job)
while not pathlib.Path(name + ".go").exists():
    time.sleep(0.1)
assert ray.get(holder.where.remote()) == job
"""

CONNECT = """
import sys, ray
try:
    ray.init(sys.argv[1])
except ray.exceptions.AuthenticationError:
    sys.exit(9)
"""


def report(output):
    return json.loads(output.partition("REPORT")[2].splitlines()[0])


@pytest.mark.slow
def test_two_bare_submits_never_meet_even_when_one_is_killed(login):
    submit = [login.ray, "submit", login.cluster_file(), login.write("hold.py", HOLD_A_WORKER)]
    first, second = (login.start(*submit, "--", name) for name in ("first", "second"))
    jobs = [login.home / f"{name}.job" for name in ("first", "second")]
    login.until(lambda: all(job.exists() and job.read_text() for job in jobs))
    assert sorted(login.queue()) == sorted(job.read_text() for job in jobs)

    first.children()[0].kill()
    login.until(lambda: login.queue() == [jobs[1].read_text()], timeout=30)

    login.write("second.go", "")
    login.finish(second)
    login.assert_nothing_left()


def test_up_submit_and_down(login):
    cluster, echo = login.cluster_file(), login.write("my script.py", ECHO)
    login.run(login.ray, "up", "--yes", cluster)
    folder = login.home / ".critsweep" / "clusters" / "critsweep"
    address = json.loads((folder / "head.json").read_text())["address"]

    output = login.run(login.ray, "submit", cluster, echo, "--", *AWKWARD_ARGUMENTS, status=7)
    assert report(output) == {"arguments": AWKWARD_ARGUMENTS, "address": address}

    client = [sys.executable, login.write("connect.py", CONNECT), address]
    login.run(*client, RAY_AUTH_TOKEN="0" * 64, status=9)
    login.run(*client, RAY_AUTH_MODE="disabled", status=9)
    login.run(*client, RAY_AUTH_TOKEN_PATH=folder / ".ray" / "auth_token")
    assert folder.stat().st_mode & 0o077 == 0

    login.run(login.ray, "down", "--yes", cluster)
    login.assert_nothing_left()


@pytest.mark.slow
def test_start_leaves_the_cluster_up_and_stop_ends_it(login):
    submit = [login.ray, "submit", login.cluster_file(), login.write("echo.py", ECHO)]
    started = report(login.run(*submit, "--start", status=7))
    assert login.processes()
    assert report(login.run(*submit, "--stop", status=7)) == started
    login.assert_nothing_left()


@pytest.mark.parametrize(
    ("node_config", "message"),
    [
        ({"mem": "2G", "partition": "no such; touch injected"}, "invalid partition"),
        ({"mem": "1T"}, "Requested node configuration is not available"),
    ],
)
def test_a_job_that_slurm_rejects_is_reported_before_anything_starts(login, node_config, message):
    cluster = login.cluster_file(cpu={"node_config": node_config})
    output = login.run(login.ray, "submit", cluster, login.write("echo.py", ECHO), status=2)
    assert "Slurm rejects the node type 'cpu'" in output
    assert message in output
    assert "Traceback" not in output
    login.assert_nothing_left()


def test_exec_runs_nothing(login):
    command = [login.ray, "exec", login.cluster_file(), "touch injected", "--stop"]
    assert "run other commands directly" in login.run(*command, status=2)
    login.assert_nothing_left()
