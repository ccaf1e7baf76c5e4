"""Hands a finished sweep's record and stored files to each method's analysis."""

import numpy as np
import pandas as pd

from critsweep.analysis.report import samples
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
    result = SystemResult(system.name, system.model, system.control, results)
    if (study := max(studies, key=lambda study: len(study.points))).points:
        if shown := _configurations(result, system, study, store):
            result.figures.append(samples.gallery(shown))
        notes = pd.DataFrame(store.note(key) for point in study.points for key in point.chunks)
        ensembles = (load_ensemble(store, point) for point in study.points)
        samples.describe_samples(result, ensembles, notes, system.sites)
    return result


def _configurations(
    result: SystemResult, system: SystemRecord, study: StudyRecord, store: Store
) -> list[tuple[str, np.ndarray]]:
    largest = max(point.size for point in study.points)
    points = [point for point in study.points if point.size == largest]
    chosen = samples.worth_showing(result, np.array([point.control for point in points]))
    files = [
        store.read(key, "packed") for key in study.gallery or [points[i].chunks[0] for i in chosen]
    ]
    return [
        (
            f"L = {note['size']}, {system.control} = {note['control']:.5g}",
            unpack(arrays["packed"][:1], system.shapes[note["size"]], system.states)[0],
        )
        for note, arrays in files
        if arrays
    ]
