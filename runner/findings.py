"""Reads a finished sweep's record and stored curves, and hands them to the analysis."""

import math
from functools import cache, partial

import pandas as pd

from critsweep.analysis.crossings.conclusions import interval_finding
from critsweep.analysis.crossings.summary import label_intervals
from critsweep.analysis.estimate import OK
from critsweep.analysis.report.analysis import Finding, Listing, SystemFindings
from critsweep.analysis.transitions.learned import Direction, Ensemble, Learned
from critsweep.analysis.transitions.locating import learned_finding
from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner.methods.papers.curves import load_curve
from critsweep.runner.sample_summary import Record, describe_samples, sites_of
from critsweep.runner.store.chunks import thinned
from critsweep.runner.store.files import Store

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
    describe_samples(system, store, record, record.get("interval") or record["search"])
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
                sites_of(record, p["size"]),
                thinned(store.read(key, *names) for key in p["chunks"]),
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
        lost=study.get("lost", ()),
        refusal=study["refusal"],
        trainings=pd.DataFrame(notes.values()).drop(columns="anchors"),
        directions=directions,
        motifs=study["motifs"],
        response=store.load((trained or study["trials"])[0], "response")["response"],
        scan=ensembles(study["scan"]),
        ensembles=ensembles(study["points"]),
    )


def _volume_exponent(record: Record) -> float:
    """How the number of sites grows with L: the dimension, plus z where time is an axis."""
    sizes = sorted(map(int, record["shapes"]))
    if len(sizes) < 2:
        return math.nan
    small, large = sizes[0], sizes[-1]
    return math.log(sites_of(record, large) / sites_of(record, small), large / small)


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
