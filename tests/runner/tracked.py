"""Small output folders that hold only what MLflow needs."""

import json
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

from critsweep.runner.config.schema import Tracking
from critsweep.runner.tracking.tracker import Run, Tracker


def tracker_of(root, uri=None):
    return closing(Tracker(root, "folder", Tracking(uri=uri)))


def record(root, figure, uri=None):
    """Record a run whose figure holds these bytes, and its child, as a sweep does at its end."""
    (root / "store").mkdir(parents=True, exist_ok=True)
    sweep = {"systems": [{"model": "bond-dp"}], "tracking": {"experiment": "critsweep"}}
    (root / "sweep.json").write_text(json.dumps({"format": 1, "id": "folder", "sweep": sweep}))
    (root / "collapse.png").write_bytes(figure)
    parent = Run("parent", {"system": "s"}, artifacts={"collapse.png": root / "collapse.png"})
    child = Run("child", {"system": "s", "L": 8}, {"p_c": [0.7]}, parent=parent)
    with tracker_of(root, uri) as tracker:
        tracker.submit(lambda: [child, parent]).result()
        tracker.keep_receipt()


def is_complete(root, uri=None):
    with tracker_of(root, uri) as tracker:
        return tracker.is_complete()


def runs_named(name, client):
    experiment = client.get_experiment_by_name("critsweep").experiment_id
    return client.search_runs([experiment], f"run_name = '{name}'", order_by=["start_time"])


def figure_path(run):
    return Path(unquote(urlsplit(run.info.artifact_uri).path), "collapse.png")


def contents(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}
