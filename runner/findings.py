"""Reads a finished sweep's record and stored curves, and hands them to the analysis."""

import math
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from critsweep.analysis.figure import Figure, Panel
from critsweep.analysis.finding import Finding, Listing, SystemFindings
from critsweep.analysis.interval_finding import interval_finding
from critsweep.analysis.interval_summary import label_intervals
from critsweep.analysis.observables import observables, observables_figure
from critsweep.runner.curves import load_curve
from critsweep.runner.ensembles import gather
from critsweep.runner.store import Store
from critsweep.sims.packing import unpack

Record = dict[str, Any]

_NUMBERS = ["anchor", "p_c", "p_c_error", "width", "loss"]


def trial_rows(store: Store, keys: list[str]) -> pd.DataFrame:
    rows = pd.DataFrame([row for key in keys for row in store.note(key)])
    rows = label_intervals(rows.astype(dict.fromkeys(_NUMBERS, float)))
    return rows.sort_values(["method", "size", "anchor", "seed", "step"], ignore_index=True)


def system_findings(store: Store, record: Record, methods: list[str]) -> SystemFindings:
    findings: list[Finding] = []
    if study := record.get("interval"):
        findings += _interval_findings(store, record, study, methods)
    system = SystemFindings(record["name"], record["model"], record["control"], findings)
    _describe_samples(system, store, record, study)
    if len(findings) > 1:
        system.listings.insert(0, _comparison(findings))
    return system


def _sites(record: Record, size: int) -> int:
    return math.prod(record["shapes"][str(size)])


def _volume_exponent(record: Record) -> float:
    """How the number of sites grows with L: the dimension, plus z where time is an axis."""
    sizes = sorted(map(int, record["shapes"]))
    if len(sizes) < 2:
        return math.nan
    small, large = sizes[0], sizes[-1]
    return math.log(_sites(record, large) / _sites(record, small), large / small)


def _interval_findings(
    store: Store, record: Record, study: Record, methods: list[str]
) -> list[Finding]:
    rows, curves = trial_rows(store, study["trials"]), cache(partial(load_curve, store))
    return [
        interval_finding(
            rows[rows.method == method],
            curves,
            control=record["control"],
            volume_exponent=_volume_exponent(record),
            expanded=study["expanded"],
            histogram=curves(key) if (key := study["histograms"].get(method)) else None,
        )
        for method in methods
        if (rows.method == method).any()
    ]


def _comparison(findings: list[Finding]) -> Listing:
    columns = ["method", "critical point", "ν", "CPU seconds to train and score"]
    rows = [(f.method, f.critical_point, f.nu, round(f.details["cpu_seconds"])) for f in findings]
    return Listing("Accuracy and time of each method", pd.DataFrame(rows, columns=columns))


def _describe_samples(system: SystemFindings, store: Store, record: Record, study: Record) -> None:
    points, notes = [], []
    for point in study["points"]:
        size, control = point["size"], point["control"]
        series = gather(store, point["chunks"], "order_parameter", "energy")
        points.append(
            {"size": size, "control": control} | observables(series, _sites(record, size), control)
        )
        notes += [store.note(key) for key in point["chunks"]]
    table = pd.DataFrame(points)
    system.figures.append(_gallery(store, record, study, system.findings[0]))
    if (figure := observables_figure(table, record["control"])).panels:
        system.figures.append(figure)
    system.listings.append(_sampling(pd.DataFrame(notes)))


def _sampling(notes: pd.DataFrame) -> Listing:
    by = [column for column in ("size", "sampler") if column in notes]
    columns = {"control values": ("control", "nunique"), "samples": ("count", "sum")}
    for name in ("tau", "burn_in", "spacing"):
        if name in notes:
            columns[f"largest {name.replace('_', '-')}"] = (name, "max")
    table = notes.groupby(by).agg(**columns, **{"CPU seconds": ("seconds", "sum")}).reset_index()
    return Listing("Ensembles", table.rename(columns={"size": "L"}))


def _gallery(store: Store, record: Record, study: Record, headline: Finding) -> Figure:
    size = max(point["size"] for point in study["points"])
    points = [point for point in study["points"] if point["size"] == size]
    controls = np.array([point["control"] for point in points])
    centre = headline.critical_point.value if headline.critical_point else controls.mean()
    reach = min(centre - controls[0], controls[-1] - centre) / 5
    shape, panels = tuple(record["shapes"][str(size)]), []
    for target in (centre - reach, centre, centre + reach):
        point = points[np.argmin(np.abs(controls - target))]
        packed = store.load(point["chunks"][0], "packed")["packed"][:1]
        lattice = unpack(packed, shape, record["states"]).reshape(-1, *shape[-2:])[0]
        title = f"{record['control']} = {point['control']:.5g}"
        panels.append(Panel(title, "site", "row", image=np.atleast_2d(lattice)))
    return Figure("configurations", f"Sample configurations at L = {size}.", panels)
