"""What the report says of the samples: a gallery, their observables and a table of ensembles."""

import math
from typing import Any

import numpy as np
import pandas as pd

from critsweep.analysis.report.analysis import Finding, Listing, SystemFindings
from critsweep.analysis.report.figure import Figure, Panel
from critsweep.analysis.statistics.observables import observables, observables_figure
from critsweep.runner.store.chunks import thinned
from critsweep.runner.store.files import Store
from critsweep.sims.packing import unpack

Record = dict[str, Any]


def sites_of(record: Record, size: int) -> int:
    return math.prod(record["shapes"][str(size)])


def describe_samples(system: SystemFindings, store: Store, record: Record, study: Record) -> None:
    points, notes = [], []
    for point in study["points"]:
        size, control = point["size"], point["control"]
        chunks = [store.read(key, "order_parameter", "energy") for key in point["chunks"]]
        series = thinned(chunks)
        points.append(
            {"size": size, "control": control}
            | observables(
                series, sites_of(record, size), control if record["control"] == "T" else None
            )
        )
        notes += [note for note, _ in chunks]
    table = pd.DataFrame(points)
    system.figures.append(_gallery(store, record, study, system.findings[0]))
    axes = {}
    if "interval" in record and (critical := system.findings[0].critical_point):
        # A fixed grid is far wider than the transition.
        axes["xlim"] = critical.value + np.ptp(table.control) * np.array([-0.1, 0.1])
    if (figure := observables_figure(table, record["control"], axes)).panels:
        system.figures.append(figure)
    system.listings.append(_sampling(pd.DataFrame(notes)))
    samplers = sorted({note["sampler"] for note in notes if "sampler" in note})
    system.sampling = (
        f"We used {sum(note['count'] for note in notes):,} configurations at {len(table)} pairs of "
        f"size and {record['control']}, with L = {', '.join(map(str, sorted(set(table['size']))))}"
        + (
            f", from {', '.join(samplers)} chains spaced by their measured autocorrelation."
            if samplers
            else "."
        )
    )


def _sampling(notes: pd.DataFrame) -> Listing:
    by = [column for column in ("size", "sampler") if column in notes]
    columns = {"control values": ("control", "nunique"), "samples": ("count", "sum")}
    for name in ("tau", "burn_in", "spacing"):
        if name in notes:
            columns[f"largest {name.replace('_', '-')}"] = (name, "max")
    table = notes.groupby(by).agg(**columns, **{"CPU seconds": ("seconds", "sum")}).reset_index()
    return Listing("Ensembles", table.rename(columns={"size": "L"}))


def _gallery(store: Store, record: Record, study: Record, headline: Finding) -> Figure:
    keys = study.get("gallery")
    if keys is None:
        size = max(point["size"] for point in study["points"])
        points = [point for point in study["points"] if point["size"] == size]
        controls = np.array([point["control"] for point in points])
        centre = headline.critical_point.value if headline.critical_point else controls.mean()
        reach = min(centre - controls[0], controls[-1] - centre) / 5
        targets = centre - reach, centre, centre + reach
        keys = [points[np.argmin(np.abs(controls - x))]["chunks"][0] for x in targets]
    panels = []
    for key in keys:
        note = store.note(key)
        shape = tuple(record["shapes"][str(note["size"])])
        lattice = unpack(store.load(key, "packed")["packed"][:1], shape, record["states"])
        title = f"L = {note['size']}, {record['control']} = {note['control']:.5g}"
        plane = np.atleast_2d(lattice.reshape(-1, *shape[-2:])[0])
        panels.append(Panel(title, "site", "row", image=plane))
    return Figure("configurations", "Sample configurations.", panels)
