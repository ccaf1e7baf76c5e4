"""From a sweep's entries to systems, with every value checked against the model or the files."""

from collections.abc import Callable, Iterable
from typing import Any

from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner.config.models import lattice_of, suggestion
from critsweep.runner.config.schema import Sweep, SystemEntry
from critsweep.runner.config.stored_system import StoredSystem
from critsweep.runner.config.system import System
from critsweep.runner.errors import BadInput
from critsweep.sims.features.motifs import check_motifs

_MODEL_ONLY = ("points", "refine", "histogram_test")


def systems_of(sweep: Sweep) -> list[System]:
    """Built once for a sweep: listing stored configurations may mean reading them through."""
    if sweep._systems is None:
        systems: dict[str, System] = {}
        for index, entry in enumerate(sweep.systems):
            system = _system(entry, f"systems[{index}].", sweep)
            if systems.setdefault(system.name, system) is not system:
                raise BadInput(f"{system.where}name: two systems are called '{system.name}'")
            _check(system, sweep)
        sweep._systems = list(systems.values())
    return sweep._systems


def _system(entry: SystemEntry, where: str, sweep: Sweep) -> System:
    extra, keys = entry.model_extra or {}, SystemEntry.model_fields
    if entry.model is None and extra:
        key = next(iter(extra))
        hint = suggestion(key, keys) if entry.files else "A system needs `model` or `files`."
        raise BadInput(f"{where}{key}: unknown key. {hint}")
    if (entry.model is None) == (entry.files is None):
        raise BadInput(f"{where}model: give either `model` or `files`")
    if entry.model is not None:
        if entry.symmetry:
            raise BadInput(f"{where}symmetry: this is for `files`. A model states its own")
        return System(entry, where, lattice_of(entry.model, extra, sweep.base, where, keys))
    if entry.symmetry is None:
        raise BadInput(
            f"{where}symmetry: say `permute` if the site states may be relabelled, as in the Ising "
            "and Potts models, or `none` if not"
        )
    if misplaced := [key for key in _MODEL_ONLY if key in entry.model_fields_set]:
        raise BadInput(f"{where}{misplaced[0]}: this needs new samples, and so a `model`")
    return StoredSystem.of(entry, where, sweep.base)


def check_each(field: str, check: Callable[[Any], object], values: Iterable[Any]) -> None:
    for value in values:
        try:
            check(value)
        except ValueError as error:
            raise BadInput(f"{field}: {error}") from None


def _check(system: System, sweep: Sweep) -> None:
    entry, model, where = system.entry, system.lattice.model, system.where
    start, end = system.range

    def in_range(value: float) -> None:
        if not start <= value <= end:
            raise ValueError(f"{value} is outside the range [{start}, {end}]")

    def among_sizes(size: int) -> None:
        if size not in system.sizes:
            raise ValueError(f"{size} is not one of the sizes {list(system.sizes)}")

    def countable(size: int) -> None:
        check_motifs(system.lattice.states, model.interchangeable, len(model.shape(size)))

    check_each(f"{where}range", model.check_control, system.range)
    check_each(f"{where}sizes", model.shape, entry.sizes or ())
    check_each(f"{where}first_interval", in_range, entry.first_interval or ())
    check_each(f"{where}anchors", in_range, entry.anchors or ())
    if entry.anchor_scan:
        check_each(f"{where}anchor_scan.anchors", in_range, entry.anchor_scan.anchors)
        check_each(f"{where}anchor_scan.sizes", among_sizes, entry.anchor_scan.sizes or ())
    if entry.histogram_test:
        check_each(f"{where}histogram_test.size", among_sizes, [entry.histogram_test.size])
    if ORDER_PARAMETER in sweep.methods:
        if not system.scan_sizes:
            raise BadInput(f"{where}sizes: the model accepts none of the usual ones, so list some")
        check_each(f"{where}model", countable, system.scan_sizes)
    if sweep.methods != [ORDER_PARAMETER]:
        check_each(f"{where}sizes", model.shape, system.sizes)
