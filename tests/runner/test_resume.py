"""The same command finishes what a killed one began, and a larger sweep computes only the rest."""

import time

import pytest

import critsweep
from critsweep.runner.config.models import model_of
from critsweep.runner.store.chunks import chunks_of
from critsweep.runner.store.files import Store
from tests.runner.isolated import namespace
from tests.runner.outputs import (
    assert_kept,
    assert_recorded_once,
    configurations,
    logged,
    stored,
    sweep_text,
)

STAGES = {
    "sampling": lambda root: stored(root, "ensembles"),
    "training": lambda root: stored(root, "trials"),
    "recording": lambda root: (root / "result.json").exists(),
}


class Driver:
    def __init__(self, isolated):
        self.isolated = isolated
        self.sweep, self.root = isolated.home / "sweep.yaml", isolated.home / "out"
        self.sweep.write_text(sweep_text({"points": 41}, seeds=2))

    def start(self):
        return self.isolated.start("run", self.sweep, "--out", self.root)

    def kill_in(self, stage):
        kept, process = stored(self.root), self.start()
        self.isolated.until(lambda: STAGES[stage](self.root), process)
        process.kill()
        process.wait()
        deadline = time.monotonic() + 30
        while self.isolated.processes():
            assert time.monotonic() < deadline, f"Ray outlived a driver killed in {stage}"
            time.sleep(0.1)
        assert_kept(kept, self.root)

    def finish(self):
        kept = stored(self.root)
        assert self.start().wait() == 0
        assert_kept(kept, self.root)
        assert_recorded_once(self.root)
        assert critsweep.status(self.root).state == "finished"
        finished = logged(self.root, r"(trials/\w+) finished")
        assert len(finished) == len(set(finished))

        # What an unbroken run stores: each chunk drawn here, with no Ray.
        for name, packed in configurations(self.root).items():
            note = Store(self.root).note(f"ensembles/{name.removesuffix('.npz')}")
            (chunk,) = chunks_of(model_of("bond-dp", {}), 0, note["size"], note["control"], 64)
            assert chunk.draw().packed.tobytes() == packed


@pytest.fixture
def driver(tmp_path):
    with namespace(tmp_path) as isolated:
        yield Driver(isolated)


def test_a_killed_driver_is_resumed_and_a_finished_one_does_nothing(driver):
    driver.kill_in("sampling")
    driver.finish()
    written = (driver.root / "report.html").stat().st_mtime_ns
    assert driver.start().wait() == 0
    assert (driver.root / "report.html").stat().st_mtime_ns == written


@pytest.mark.slow
def test_a_driver_killed_at_each_stage_and_then_a_larger_sweep(driver):
    for stage in STAGES:
        driver.kill_in(stage)
    kept = stored(driver.root)
    driver.finish()
    assert stored(driver.root) == kept

    damaged = driver.root / next(name for name in kept if "ensembles" in name)
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert driver.start().wait() == 0
    assert damaged.stat().st_size > 100

    driver.sweep.write_text(sweep_text({"points": 41, "sizes": [4, 6, 8, 10]}, seeds=3))
    driver.finish()
    assert len(stored(driver.root, "trials")) == 12
