"""A sweep, resolved once into its systems and methods."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner.config.across import Family
from critsweep.runner.config.models import model_of, spelt_out
from critsweep.runner.config.observable import observable_of
from critsweep.runner.config.schema import Settings, SystemEntry
from critsweep.runner.config.series_system import SeriesSystem
from critsweep.runner.config.stored_system import StoredSystem
from critsweep.runner.config.sweep_file import SweepSource, read_settings
from critsweep.runner.config.system import System
from critsweep.runner.errors import BadInput, suggestion
from critsweep.runner.methods.method import Method
from critsweep.runner.methods.registry import method_of

_KEYS = SystemEntry.model_fields
_MODEL_ONLY = ("points", "refine", "histogram_test", "across")


@dataclass(frozen=True)
class Sweep:
    settings: Settings  # with a name in place of each object that was passed
    systems: list[System]
    methods: list[Method]  # the first gives the headline


def load_sweep(source: SweepSource) -> Sweep:
    given, base = read_settings(source)
    methods = [method_of(reference, base) for reference in given.methods]
    if len({method.name for method in methods}) < len(methods):
        raise BadInput("methods: two have the same name")
    names = [
        r if isinstance(r, str) else m.name for r, m in zip(given.methods, methods, strict=True)
    ]
    entries = [_named(entry) for entry in given.systems]
    settings = given.model_copy(update={"methods": names, "systems": entries})
    systems: dict[str, System] = {}
    for index, entry in enumerate(given.systems):
        system = _system(settings, entry, f"systems[{index}].", base)
        if entry.observable is not None:
            if system.model.absorbing or system.model.disordered:
                raise BadInput(
                    f"{system.where}observable: it cannot be analysed with disorder, or with an "
                    "absorbing state"
                )
            own = observable_of(entry.observable, base, f"{system.where}observable")
            system = replace(system, model=replace(system.model, observable=own))
        if systems.setdefault(system.name, system) is not system:
            raise BadInput(f"{system.where}name: two systems are called '{system.name}'")
        if entry.across and (others := [m.name for m in methods if not m.draws_diagrams]):
            raise BadInput(f"{system.where}across: the method {others[0]} draws no phase diagram")
        if entry.series and (others := [m.name for m in methods if m.name != ORDER_PARAMETER]):
            raise BadInput(f"{system.where}series: the method {others[0]} needs configurations")
        system.check()
    methods.sort(key=lambda method: not method.tests_order)
    return Sweep(settings, list(systems.values()), methods)


def _named(entry: SystemEntry) -> SystemEntry:
    if callable(own := entry.observable):
        entry = entry.model_copy(
            update={"observable": getattr(own, "__name__", type(own).__name__)}
        )
    if entry.model is None:
        return entry
    name, preset = spelt_out(entry.model)
    extra: dict[str, Any] = {key: value for key, value in preset.items() if key not in _KEYS}
    return entry.model_copy(update={**extra, **(entry.model_extra or {}), "model": name})


def _system(settings: Settings, entry: SystemEntry, where: str, base: Path) -> System:
    extra = entry.model_extra or {}
    if entry.model is None and extra:
        key = next(iter(extra))
        stored = entry.files or entry.series
        hint = suggestion(key, _KEYS) if stored else "A system needs `model`, `files` or `series`."
        raise BadInput(f"{where}{key}: unknown key. {hint}")
    if [entry.model, entry.files, entry.series].count(None) != 2:
        raise BadInput(f"{where}model: give either `model` or `files`, or else `series`")
    if entry.series:
        if misplaced := sorted(entry.model_fields_set - {"series", "name", "range", "sizes"}):
            raise BadInput(f"{where}{misplaced[0]}: this needs configurations, not `series`")
        return SeriesSystem.of(settings, entry, where, base)
    if entry.model is not None:
        if entry.symmetry:
            raise BadInput(f"{where}symmetry: this is for `files`. A model states its own")
        if not entry.across:
            model = model_of(entry.model, extra, base, where, _KEYS)
            return System(settings, _named(entry), where, model)
        family = Family.of(entry.model, extra, entry.across, base, where)
        return System(settings, _named(entry), where, family.at(family.generic), family=family)
    if entry.symmetry is None:
        raise BadInput(
            f"{where}symmetry: say `permute` if the site states may be relabelled, as in the Ising "
            "and Potts models, `rotate` if continuous spins may all be turned, or `none`"
        )
    if entry.files and entry.symmetry == ("permute" if entry.files.spin else "rotate"):
        raise BadInput(
            f"{where}symmetry: `permute` is for discrete states, and `rotate` for a `spin`"
        )
    if misplaced := [key for key in _MODEL_ONLY if key in entry.model_fields_set]:
        raise BadInput(f"{where}{misplaced[0]}: this needs new samples, and so a `model`")
    return StoredSystem.of(settings, _named(entry), where, base)
