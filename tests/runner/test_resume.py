"""The same command finishes what a killed one began, and a larger sweep computes only the rest."""

import time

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


def test_a_driver_killed_at_each_stage_and_then_a_larger_sweep(tmp_path):
    sweep, root = tmp_path / "sweep.yaml", tmp_path / "out"
    sweep.write_text(sweep_text({"points": 41}, seeds=2))
    stages = {
        "sampling": lambda: stored(root, "ensembles"),
        "training": lambda: stored(root, "trials"),
        "recording": (root / "result.json").exists,
    }
    kept = {}
    with namespace(tmp_path) as isolated:
        for stage, reached in stages.items():
            driver = isolated.start("run", sweep, "--out", root)
            isolated.until(reached, driver)
            driver.kill()
            driver.wait()
            deadline = time.monotonic() + 30
            while isolated.processes():
                assert time.monotonic() < deadline, f"Ray outlived a driver killed in {stage}"
                time.sleep(0.1)
            assert_kept(kept, root)
            kept = stored(root)

        assert isolated.start("run", sweep, "--out", root).wait() == 0
        assert stored(root) == kept
        assert_recorded_once(root)
        assert critsweep.status(root).state == "finished"

        report = (root / "report.html").stat().st_mtime_ns
        assert isolated.start("run", sweep, "--out", root).wait() == 0
        assert (root / "report.html").stat().st_mtime_ns == report
        damaged = root / next(name for name in kept if "ensembles" in name)
        damaged.write_bytes(damaged.read_bytes()[:100])
        assert isolated.start("run", sweep, "--out", root).wait() == 0
        assert damaged.stat().st_size > 100
        kept = stored(root)

        sweep.write_text(sweep_text({"points": 41, "sizes": [4, 6, 8, 10]}, seeds=3))
        assert isolated.start("run", sweep, "--out", root).wait() == 0
    assert_kept(kept, root)
    assert len(stored(root, "trials")) == 12
    finished = logged(root, r"(trials/\w+) finished")
    assert len(finished) == len(set(finished))
    assert_recorded_once(root)

    # What an unbroken run stores: each chunk drawn here, with no Ray.
    for name, packed in configurations(root).items():
        note = Store(root).note(f"ensembles/{name.removesuffix('.npz')}")
        (chunk,) = chunks_of(model_of("bond-dp", {}), 0, note["size"], note["control"], 64)
        assert chunk.draw().packed.tobytes() == packed
