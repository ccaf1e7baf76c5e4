"""Failures on real Slurm lose no finished work and duplicate no record."""

import json
import os
import re
import shutil
import sys
from contextlib import suppress

import pandas as pd
import psutil
import pytest

from tests.runner.outputs import (
    assert_kept,
    assert_recorded_once,
    configurations,
    logged,
    stored,
    sweep_text,
)

pytestmark = pytest.mark.slow

TRAINING = r"ray::\w+\.train"
INTERRUPTED = r"was interrupted after (\d+) steps"


def assert_whole(login, root, uri=None):
    login.assert_nothing_left()
    finished = logged(root, r"(trials/\w+) finished")
    assert len(finished) == len(set(finished)), "a finished trial ran again"
    assert_recorded_once(root, uri)


def worker(login, title):
    """The process in which Ray runs the named call."""

    def find():
        for process in login.processes():
            with suppress(psutil.NoSuchProcess):
                if re.match(title, " ".join(process.cmdline())):
                    return process
        return None

    return login.until(find, timeout=20)


def await_more(login, root, kind, more=1):
    enough = len(stored(root, kind)) + more
    login.until(lambda: len(stored(root, kind)) >= enough)
    return stored(root)


def test_a_declared_diagram_survives_a_cancelled_worker(login):
    energy = [{"neighbours": 1, "term": "-J * a * b"}]
    model = {"lattice": "square", "spin": "ising", "parameters": {"J": 1}, "energy": energy}
    system = {"model": model, "range": [1.2, 4], "across": {"J": [0.9, 1.1]}, "sizes": [8, 12, 16]}
    text = json.dumps({"seeds": 1, "cpu_minutes": 0.1, "systems": [system]})
    sweep, root, local = login.write("sweep.yaml", text), login.home / "out", login.home / "local"
    driver = login.submit(login.cluster_file(), sweep, root)
    kept = await_more(login, root, "ensembles", 20)
    login.run("scancel", login.queue()[0])
    login.finish(driver, timeout=900)
    assert logged(root, "A sampler was lost")
    assert_kept(kept, root)
    login.assert_nothing_left()

    login.run(sys.executable, login.project / "sweep.py", sweep, "--out", local)
    ours, theirs = (pd.read_csv(folder / "transitions.csv") for folder in (root, local))
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-4)
    pulls = (ours.critical_point - 2.269185 * ours["at"]) / ours.critical_point_error
    assert len(pulls) >= 5 and pulls.abs().max() < 4


def test_workers_and_actors_are_lost(login):
    """A killed sampler, a cancelled job, a killed trial and a time limit, in one run."""
    cluster, root = login.cluster_file(cpu={"max_workers": 1}), login.home / "out"
    text = sweep_text({"points": 101}, intervals="optimal", seeds=4)
    driver = login.submit(cluster, login.write("sweep.yaml", text), root)

    kept = await_more(login, root, "ensembles", 5)
    worker(login, "ray::Sampler").kill()
    login.until(lambda: logged(root, "A sampler was lost"))

    kept |= await_more(login, root, "curves", 5)
    login.run("scancel", *login.queue())
    login.until(lambda: logged(root, INTERRUPTED))
    assert int(logged(root, INTERRUPTED)[0]) > 0, "the job was to be cancelled in mid-trial"

    kept |= await_more(login, root, "curves", 5)
    worker(login, TRAINING).kill()
    login.until(lambda: len(logged(root, INTERRUPTED)) == 2)

    # Slurm looks at time limits twice a minute; holding the trial keeps it going until then.
    kept |= await_more(login, root, "curves", 5)
    (job,) = login.queue()
    worker(login, TRAINING).suspend()
    login.run("scontrol", "update", f"JobId={job}", "TimeLimit=1")
    login.until(lambda: len(logged(root, INTERRUPTED)) == 3)
    assert "JobState=TIMEOUT" in login.until(
        lambda: job not in login.queue() and login.run("scontrol", "show", "job", job)
    )

    login.finish(driver, timeout=600)
    assert_kept(kept, root)
    assert_whole(login, root)


def test_the_driver_is_stopped_and_the_same_command_resumes(login):
    """Ctrl-C, then SIGKILL, then a truncated chunk."""
    cluster, root = login.cluster_file(cpu={"max_workers": 1}), login.home / "out"
    sweep = login.write("sweep.yaml", sweep_text(seeds=5))

    driver = login.submit(cluster, sweep, root)
    kept = await_more(login, root, "trials")
    login.interrupt(driver)
    assert "Interrupted" in login.finish(driver, status=1)
    login.assert_nothing_left()
    original = configurations(root)

    driver = login.submit(cluster, sweep, root)
    kept |= await_more(login, root, "trials")
    (submit,) = driver.children()
    next(child for child in submit.children() if "--out" in child.cmdline()).kill()
    login.finish(driver, status=137)
    login.assert_nothing_left()
    assert_kept(kept, root)
    assert len(stored(root, "trials")) < 15

    damaged = next(iter(stored(root, "ensembles")))
    os.truncate(root / damaged, 100)
    del kept[damaged]
    login.finish(login.submit(cluster, sweep, root))
    assert_kept(kept, root)
    assert configurations(root) == original
    assert_whole(login, root)


def test_a_full_disk(login):
    cluster, root = login.cluster_file(cpu={"max_workers": 1}), login.small_disk / "out"
    sweep = login.write("sweep.yaml", sweep_text(seeds=5))
    driver = login.submit(cluster, sweep, root)
    kept = await_more(login, root, "trials")
    filler = login.small_disk / "filler"
    with filler.open("wb", buffering=0) as file:
        file.write(bytes(shutil.disk_usage(login.small_disk).total))  # as much as fits
    output = login.finish(driver, status=1)
    assert "error: " in output and "No space left on device" in output
    assert "Traceback" not in output
    login.assert_nothing_left()

    filler.unlink()
    login.finish(login.submit(cluster, sweep, root))
    assert_kept(kept, root)
    assert_whole(login, root)


def test_an_mlflow_server_that_is_down_for_a_while(login):
    cluster, root = login.cluster_file(cpu={"max_workers": 1}), login.home / "out"
    database = f"sqlite:///{login.small_disk}/server.db"
    sweep = login.write(
        "sweep.yaml", sweep_text(seeds=8, tracking={"uri": "http://127.0.0.1:5000"})
    )

    def serve():
        options = ["--host=127.0.0.1", "--workers=1", f"--backend-store-uri={database}"]
        server = login.start(
            *[sys.executable, "-m", "mlflow", "server", *options],
            f"--artifacts-destination={login.small_disk}/artifacts",
            MLFLOW_DISABLE_TELEMETRY="true",
            MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        )
        login.until(lambda: "Application startup complete" in server.log.read_text())
        return server

    def end(server):
        family = server.children(recursive=True)
        for process in family:
            process.kill()
        login.finish(server, status=None)
        psutil.wait_procs(family, timeout=10)

    server = serve()
    driver = login.submit(cluster, sweep, root)
    login.until(lambda: "runs/update" in server.log.read_text() or driver.poll() is not None)
    assert driver.poll() is None, driver.log.read_text()
    end(server)
    assert "MLflow could not be written" in login.finish(driver, status=1)
    assert (root / "report.html").exists()
    kept = stored(root)

    server = serve()
    login.finish(login.submit(cluster, sweep, root))
    end(server)
    assert stored(root) == kept
    assert_whole(login, root, database)
