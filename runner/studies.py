"""A sweep's studies, and the record that they leave for the analysis."""

from collections.abc import Callable
from typing import Any

from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner.config.schema import Sweep
from critsweep.runner.config.sweep import systems_of
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Study, Trial
from critsweep.runner.execution.progress import Progress
from critsweep.runner.execution.scheduler import Workers, conduct
from critsweep.runner.methods.order_parameter.search import AdaptiveSearch
from critsweep.runner.methods.order_parameter.stored_search import StoredSearch
from critsweep.runner.methods.papers.networks import interval_methods
from critsweep.runner.methods.papers.study import IntervalStudy
from critsweep.runner.methods.papers.trial import IntervalTrial
from critsweep.runner.store import folder
from critsweep.runner.store.files import FORMAT, Store
from critsweep.runner.store.versions import versions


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
