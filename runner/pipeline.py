"""A run from end to end: claim the folder, do the missing work, analyse, record."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from critsweep.runner.config.schema import Sweep, Tracking
from critsweep.runner.config.sweep import systems_of
from critsweep.runner.errors import BadInput, RunFailed
from critsweep.runner.execution.cluster import Cluster
from critsweep.runner.execution.progress import Progress, showing
from critsweep.runner.methods.papers.networks import interval_methods
from critsweep.runner.plan import Plan
from critsweep.runner.store import folder
from critsweep.runner.store.files import Store, digest, read_json, write_json
from critsweep.runner.store.versions import versions
from critsweep.runner.tracking.tracker import Run, Tracker

_PUBLISHED = ".published"  # the stamp of the last run that went all the way


def run_sweep(sweep: Sweep, plan: Plan, root: Path, quiet: bool) -> None:
    with (
        _file_errors(),
        folder.claimed(root, sweep) as folder_id,
        closing(Tracker(root, folder_id, sweep.tracking)) as tracker,
    ):
        names = _PUBLISHED, folder.RECORD, folder.RESULT, folder.REPORT, folder.ESTIMATES
        finished = all((root / name).exists() for name in names)
        unchanged = finished and read_json(root / _PUBLISHED) == _stamp(sweep, tracker)
        if unchanged and tracker.is_complete():
            return
        (root / _PUBLISHED).unlink(missing_ok=True)
        with showing(root, plan.cpu_seconds, plan.workers, quiet) as progress:
            record = _compute_on_ray(sweep, plan, progress, tracker)
            write_json(root / folder.RECORD, record)
            _publish(root, record, progress, tracker)
        write_json(root / _PUBLISHED, _stamp(sweep, tracker))


def _compute_on_ray(
    sweep: Sweep, plan: Plan, progress: Progress, tracker: Tracker
) -> dict[str, Any]:
    from critsweep.runner.studies import compute  # a finished run needs none of its imports

    store, needs = Store(tracker.root), max(cost.worker_bytes for cost in plan.costs)
    meanwhile = partial(tracker.submit, _load_analysis)
    with Cluster(store, sweep.resources, plan.workers, needs, progress.say, meanwhile) as cluster:
        return compute(sweep, store, cluster, progress, partial(_track_trial, store, tracker))


def redo_report(root: Path, quiet: bool) -> None:
    owner = folder.read_owner(root)
    with _file_errors(), folder.locked(root):
        if not (root / folder.RECORD).exists():
            raise BadInput(f"the sweep in {root} has not finished. Run it again to resume.")
        tracking = Tracking(**owner["sweep"]["tracking"])
        with (
            showing(root, 0, 1, quiet) as progress,
            closing(Tracker(root, owner["id"], tracking)) as tracker,
        ):
            mirror = tracker if tracker.has_address() else None
            _publish(root, read_json(root / folder.RECORD), progress, mirror)


def _load_analysis() -> list[Run]:
    """For the tracker's thread, once it has opened MLflow, while trials import TensorFlow."""
    for module in ("scipy.signal", "critsweep.runner.findings", "matplotlib.figure"):
        import_module(module)
    return []


def _track_trial(store: Store, tracker: Tracker, system: str, key: str) -> None:
    from critsweep.runner.findings import trial_rows
    from critsweep.runner.tracking.runs import child_runs

    tracker.submit(lambda: child_runs(system, trial_rows(store, [key])))


def _publish(
    root: Path, record: dict[str, Any], progress: Progress, tracker: Tracker | None
) -> None:
    from critsweep.runner.findings import system_findings
    from critsweep.runner.store.outputs import write_results
    from critsweep.runner.tracking.runs import all_runs

    progress.begin("Analysing")
    if tracker:
        tracker.submit(list)  # connect meanwhile
    systems = [system_findings(Store(root), system) for system in record["systems"]]
    write_results(root, systems, record)
    if tracker is None:
        return
    progress.begin("Recording in MLflow")
    if error := tracker.submit(lambda: all_runs(systems, root / folder.FIGURES)).exception():
        raise RunFailed(
            f"the results are in {root}, but MLflow could not be written ({type(error).__name__}; "
            f"see {folder.LOG}). Run the same command again to fill it in."
        )
    tracker.keep_receipt()


def _stamp(sweep: Sweep, tracker: Tracker) -> str:
    """All that the outputs depend on, down to users' files and each file in the store."""
    models = [system.lattice.identity for system in systems_of(sweep)]
    networks = [method.identity for method in interval_methods(sweep)]
    stored = Store(tracker.root).listing()
    return digest(folder.public(sweep), versions(), tracker.uri, models, networks, stored)


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunFailed(f"{error}. Finished work is kept; the same command resumes.") from error
