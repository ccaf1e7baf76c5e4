"""A run from end to end: claim the folder, do the missing work, analyse, record."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner import folder
from critsweep.runner.cluster import Cluster
from critsweep.runner.conductor import Workers, conduct
from critsweep.runner.errors import BadInput, RunFailed
from critsweep.runner.interval_study import IntervalStudy
from critsweep.runner.interval_trial import IntervalTrial
from critsweep.runner.jobs import Study, Trial
from critsweep.runner.method import interval_methods
from critsweep.runner.plan import Plan
from critsweep.runner.progress import Progress, showing
from critsweep.runner.results import ESTIMATES, FIGURES, versions, write_results
from critsweep.runner.schema import Sweep, Tracking
from critsweep.runner.search import AdaptiveSearch
from critsweep.runner.store import FORMAT, Store, digest, read_json, write_json
from critsweep.runner.stored_search import StoredSearch
from critsweep.runner.system import System
from critsweep.runner.systems import systems_of
from critsweep.runner.tracking import Tracker

_PUBLISHED = ".published"  # which record the report and MLflow are complete for


def run_sweep(sweep: Sweep, plan: Plan, root: Path, quiet: bool) -> None:
    with (
        _file_errors(),
        folder.claimed(root, sweep) as folder_id,
        showing(root, plan.cpu_seconds, plan.workers, quiet) as progress,
        closing(Tracker(root, folder_id, sweep.tracking)) as tracker,
    ):
        store = Store(root)
        needs = max(cost.worker_bytes for cost in plan.costs)
        with Cluster(
            store, sweep.resources, plan.workers, worker_bytes=needs, say=progress.say
        ) as cluster:
            record = compute(sweep, store, cluster, progress, partial(_track_trial, store, tracker))
        outputs = [root / name for name in (_PUBLISHED, folder.RESULT, folder.REPORT, ESTIMATES)]
        finished = all(map(Path.exists, outputs)) and tracker.has_store()
        if not finished or read_json(root / _PUBLISHED) != _stamp(record, tracker):
            write_json(root / folder.RECORD, record)
            _publish(root, record, progress, tracker)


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
            # A sweep that named a server left no store, and no address: MLflow is then left alone.
            mirror = tracker if tracker.has_store() else None
            _publish(root, read_json(root / folder.RECORD), progress, mirror)


def studies_of(sweep: Sweep, store: Store) -> dict[tuple[str, str], Study]:
    """Keyed by the system's name and the kind of study."""
    studies, methods = {}, interval_methods(sweep)
    for system in systems_of(sweep):
        if ORDER_PARAMETER in sweep.methods:
            search = StoredSearch if system.entry.files else AdaptiveSearch
            studies[system.name, "search"] = search(sweep, system, store).run()
        if methods:
            studies[system.name, "interval"] = IntervalStudy(sweep, system, methods, store).run()
    return studies


def compute(
    sweep: Sweep,
    store: Store,
    workers: Workers,
    progress: Progress,
    searched: Callable[[str, str], None] = lambda system, key: None,
) -> dict[str, Any]:
    """Do the missing work, and return the record. `searched` hears of each interval trial."""

    def trial_done(study: tuple[str, str], trial: Trial) -> None:
        if isinstance(trial, IntervalTrial):
            searched(study[0], trial.key)

    records = conduct(studies_of(sweep, store), store, workers, progress, trial_done)
    return {
        "format": FORMAT,
        "sweep": folder.public(sweep),
        "versions": versions(),
        "systems": [system_record(system, records) for system in systems_of(sweep)],
    }


def _track_trial(store: Store, tracker: Tracker, system: str, key: str) -> None:
    from critsweep.runner.findings import trial_rows
    from critsweep.runner.mlflow_runs import child_runs

    tracker.submit(lambda: child_runs(system, trial_rows(store, [key])))


def system_record(system: System, records: dict[tuple[str, str], Any]) -> dict[str, Any]:
    """All that the analysis needs, so that a report can be redone without the model."""
    studies = {kind: record for (name, kind), record in records.items() if name == system.name}
    sizes = {
        point["size"]
        for record in studies.values()
        for point in record["points"] + record.get("scan", [])
    }
    lattice = system.lattice
    return {
        "name": system.name,
        "model": lattice.description,
        "control": lattice.model.control,
        "states": lattice.states,
        "range": system.range,
        "shapes": {str(size): lattice.model.shape(size) for size in sorted(sizes)},
        **studies,
    }


def _publish(
    root: Path, record: dict[str, Any], progress: Progress, tracker: Tracker | None
) -> None:
    from critsweep.runner.findings import system_findings
    from critsweep.runner.mlflow_runs import all_runs

    progress.begin("Analysing")
    if tracker:
        tracker.submit(list)  # connect meanwhile
    systems = [system_findings(Store(root), system) for system in record["systems"]]
    write_results(root, systems, record)
    if tracker is None:
        return
    progress.begin("Recording in MLflow")
    if error := tracker.submit(lambda: all_runs(systems, root / FIGURES)).exception():
        raise RunFailed(
            f"the results are in {root}, but MLflow could not be written ({type(error).__name__}; "
            f"see {folder.LOG}). Run the same command again to fill it in."
        )
    write_json(root / _PUBLISHED, _stamp(record, tracker))


def _stamp(record: dict[str, Any], tracker: Tracker) -> str:
    # A lost trial, trained again elsewhere, keeps its key and may give another number.
    changed = [kind.stat().st_mtime_ns for kind in sorted(tracker.root.glob("store/*"))]
    return digest(record, tracker.uri, changed)


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunFailed(f"{error}. Finished work is kept; the same command resumes.") from error
