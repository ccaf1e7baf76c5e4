"""Reads a finished sweep's record and stored curves, and hands them to the analysis."""

import math
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from critsweep.analysis.crossing import OK
from critsweep.analysis.figure import Figure, Panel
from critsweep.analysis.finding import Finding, Listing, SystemFindings
from critsweep.analysis.interval_finding import interval_finding
from critsweep.analysis.interval_summary import label_intervals
from critsweep.analysis.learned import Direction, Ensemble, Learned
from critsweep.analysis.learned_finding import learned_finding
from critsweep.analysis.observables import observables, observables_figure
from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner.curves import load_curve
from critsweep.runner.store import Store
from critsweep.runner.survey import load_thinned
from critsweep.sims.packing import unpack

Record = dict[str, Any]

_NUMBERS = ["anchor", "p_c", "p_c_error", "width", "loss"]


def trial_rows(store: Store, keys: list[str]) -> pd.DataFrame:
    rows = pd.DataFrame([row for key in keys for row in store.note(key)])
    rows = label_intervals(rows.astype(dict.fromkeys(_NUMBERS, float)))
    return rows.sort_values(["method", "size", "anchor", "seed", "step"], ignore_index=True)


def system_findings(store: Store, record: Record) -> SystemFindings:
    findings: list[Finding] = []
    if "search" in record:
        findings.append(learned_finding(_learned(store, record, record["search"])))
    if "interval" in record:
        findings += _interval_findings(store, record, record["interval"])
    system = SystemFindings(record["name"], record["model"], record["control"], findings)
    _describe_samples(system, store, record, record.get("interval") or record["search"])
    if len(findings) > 1:
        system.listings.insert(0, _comparison(findings))
    return system


def _learned(store: Store, record: Record, study: Record) -> Learned:
    def ensembles(points: list[Record]) -> list[Ensemble]:
        names = "motifs", "order_parameter", "energy"
        return [
            Ensemble(
                p["size"],
                p["control"],
                _sites(record, p["size"]),
                load_thinned(store, p["chunks"], *names),
            )
            for p in points
        ]

    notes = {key: store.note(key) for key in study["trials"]}
    trained = [key for key, note in notes.items() if note["status"] == OK]
    directions = [
        Direction(notes[key]["seed"], notes[key]["anchors"][rank], rank, weights)
        for key in trained
        for rank, weights in enumerate(store.load(key, "weights")["weights"])
    ]
    return Learned(
        method=ORDER_PARAMETER,
        control=record["control"],
        range=tuple(record["range"]),
        volume_exponent=_volume_exponent(record),
        marginal=study["marginal"],
        given_grid=study["given_grid"],
        refusal=study["refusal"],
        trainings=pd.DataFrame(notes.values()).drop(columns="anchors"),
        directions=directions,
        motifs=study["motifs"],
        response=store.load((trained or study["trials"])[0], "response")["response"],
        scan=ensembles(study["scan"]),
        ensembles=ensembles(study["points"]),
    )


def _sites(record: Record, size: int) -> int:
    return math.prod(record["shapes"][str(size)])


def _volume_exponent(record: Record) -> float:
    """How the number of sites grows with L: the dimension, plus z where time is an axis."""
    sizes = sorted(map(int, record["shapes"]))
    if len(sizes) < 2:
        return math.nan
    small, large = sizes[0], sizes[-1]
    return math.log(_sites(record, large) / _sites(record, small), large / small)


def _interval_findings(store: Store, record: Record, study: Record) -> list[Finding]:
    rows, curves = trial_rows(store, study["trials"]), cache(partial(load_curve, store))
    return [
        interval_finding(
            rows[rows.method == method],
            curves,
            control=record["control"],
            volume_exponent=_volume_exponent(record),
            expanded=expanded,
            split_errors=lambda key: store.note(key).get("split_errors"),
            histogram=curves(key) if (key := study["histograms"].get(method)) else None,
        )
        for method, expanded in study["expanded"].items()
    ]


def _comparison(findings: list[Finding]) -> Listing:
    columns = ["method", "critical point", "ν", "CPU seconds to train and score"]
    rows = [(f.method, f.critical_point, f.nu, round(f.details["cpu_seconds"])) for f in findings]
    return Listing("Accuracy and time of each method", pd.DataFrame(rows, columns=columns))


def _describe_samples(system: SystemFindings, store: Store, record: Record, study: Record) -> None:
    points, notes = [], []
    for point in study["points"]:
        size, control = point["size"], point["control"]
        series = load_thinned(store, point["chunks"], "order_parameter", "energy")
        points.append(
            {"size": size, "control": control} | observables(series, _sites(record, size), control)
        )
        notes += [store.note(key) for key in point["chunks"]]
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
