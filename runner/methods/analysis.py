"""Hands a finished sweep's record and stored files to each method's analysis."""

from typing import Any

import numpy as np
import pandas as pd

from critsweep.analysis.report import samples
from critsweep.analysis.report.figure import Figure, Panel
from critsweep.analysis.report.pictures import picture
from critsweep.analysis.report.results import SystemResult
from critsweep.runner.methods.registry import kind_of
from critsweep.runner.store.chunks import load_ensemble
from critsweep.runner.store.files import Store
from critsweep.runner.store.record import StudyRecord, SystemRecord
from critsweep.sims.packing import unpack


def analyse(system: SystemRecord, store: Store) -> SystemResult:
    results, studies = [], []
    for method in system.methods:
        kind = kind_of(method.kind)
        studies.append(kind.Record.model_validate(method.study))
        results.append(kind.analyse(method.name, studies[-1], system, store))
        results[-1].tests_order = kind.tests_order
    result = SystemResult(system.name, system.model, system.control, results)
    study = max(studies, key=lambda study: len(study.sampled()))
    if shown := _configurations(result, system, study, store):
        result.figures.append(Figure("configurations", "Sample configurations.", shown))
    if points := study.sampled():
        keys = dict.fromkeys(key for point in points for key in point.chunks)
        notes = pd.DataFrame(map(store.note, keys))
        ensembles = (load_ensemble(store, point) for point in study.points)
        samples.describe_samples(result, ensembles, notes, system.sites)
    return result


def _configurations(
    result: SystemResult, system: SystemRecord, study: StudyRecord, store: Store
) -> list[Panel]:
    if not (keys := study.gallery) and study.points:
        largest = max(point.size for point in study.points)
        points = [point for point in study.points if point.size == largest]
        chosen = samples.worth_showing(result, np.array([point.control for point in points]))
        keys = [points[place].chunks[0] for place in chosen]
    files = [store.read(key, "packed") for key in keys]
    return [_picture(system, note, arrays["packed"][:1]) for note, arrays in files if arrays]


def _picture(system: SystemRecord, note: dict[str, Any], packed: np.ndarray) -> Panel:
    size, shape = note["size"], system.shapes[note["size"]]
    spins = unpack(packed, shape, system.states).reshape(*shape, *[-1] * (not system.states))
    title = f"L = {size}, {system.control} = {note['control']:.5g}"
    values = np.array(system.site_values or range(system.states))
    return picture(title, spins, values, system.lattice.layer(size) if system.lattice else None)
