"""A local Ray on a machine whose GPU is of no use, and the driver's environment meanwhile."""

import json
import sys

import pytest

from tests.runner.isolated import namespace

DRIVER = """
import json, os, sys, time
from dataclasses import dataclass
from pathlib import Path

from critsweep.runner.config.schema import Resources
from critsweep.runner.execution.cluster import Cluster
from critsweep.runner.store.files import Store

@dataclass
class Meeting:
    '''Ends only if the other trial of its pair runs at the same time.'''
    key: str
    partner: str
    seconds: float = 1000

    def steps(self, store):
        (store.root / self.key.replace("/", "-")).touch()
        while not (store.root / self.partner.replace("/", "-")).exists():
            time.sleep(0.05)
        yield
        store.save(self.key, {})

root, said, unset = Path(sys.argv[1]), [], []
os.environ["RAY_OVERRIDE_RESOURCES"] = '{"GPU": 1}'
os.environ.pop("CUDA_VISIBLE_DEVICES", None)
sys.addaudithook(lambda event, what: event == "os.unsetenv" and unset.append(os.fsdecode(what[0])))
with Cluster(Store(root), Resources(trials_per_gpu=1), 2, say=said.append) as cluster:
    for a, b in (("trials/a", "trials/b"), ("trials/c", "trials/d")):
        cluster.train([Meeting(a, b), Meeting(b, a)], lambda _: None, lambda _: None)
(root / "seen.json").write_text(json.dumps({"said": said, "unset": unset}))
"""


@pytest.mark.slow
def test_a_useless_gpu_takes_no_slots_and_the_environment_is_never_emptied(tmp_path):
    with namespace(tmp_path) as isolated:
        driver = isolated.start("-c", DRIVER, tmp_path, program=sys.executable)
        assert driver.wait(timeout=300) == 0
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert sum("TensorFlow cannot use the GPUs" in line for line in seen["said"]) == 1
    assert "TUNE_MAX_PENDING_TRIALS_PG" in seen["unset"]
    assert "PATH" not in seen["unset"]
