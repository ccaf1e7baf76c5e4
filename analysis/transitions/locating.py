"""Everything that one of the default method's searches reports."""

from dataclasses import replace
from typing import Any

import pandas as pd

from critsweep.analysis.estimate import OK, NoTransition, Unanswerable
from critsweep.analysis.report import order_parameter_figures as figures
from critsweep.analysis.report.critical_phase import bkt_result
from critsweep.analysis.report.curves import flow, ratio_procedure
from critsweep.analysis.report.results import Listing, MethodResult
from critsweep.analysis.scaling.pilot import table_from
from critsweep.analysis.statistics.equilibrium import out_of_equilibrium
from critsweep.analysis.statistics.profile import Profile, profiles_of
from critsweep.analysis.transitions.interpolating import interpolated_result
from critsweep.analysis.transitions.learned import (
    Learned,
)
from critsweep.analysis.transitions.merging import curves_cross
from critsweep.analysis.transitions.peaks import peaks_result, training_row
from critsweep.analysis.transitions.search import across_peak
from critsweep.analysis.transitions.table import fit_table
from critsweep.analysis.transitions.transition import Transition


def learned_result(learned: Learned) -> MethodResult:
    result, trainings = MethodResult(learned.method), learned.trainings
    rows = [training_row(t, size=learned.scan[0].size) for t in trainings if t.status != OK]
    result.metrics["failed_trainings"] = len(rows)
    result.details["cpu_seconds"] = sum(training.seconds for training in trainings)
    if rows:
        result.warnings.append(
            f"{len(rows)} of {len(trainings)} trainings failed, and are left out."
        )
        failed = pd.DataFrame(rows)[["seed", "status", "loss"]]
        result.listings.append(Listing("Failed trainings", failed))
    if learned.directions:
        scan = profiles_of(learned.seen(learned.scan))
        result.figures.append(figures.profiles("scan", scan, learned.control))
    result.warnings += [f"L = {size} is left out: {why}." for size, why in learned.left_out.items()]
    if learned.capped:
        result.warnings.append(
            f"L = {max(learned.sites)} is the largest size that is tried. A larger budget "
            "lengthens the runs, and leaves the corrections to scaling as they are."
        )
    if learned.unsampled:
        values = ", ".join(f"{x:.4g}" for x in learned.unsampled)
        result.warnings.append(f"The scan found no equilibrium at {learned.control} = {values}.")
    result.attempt("critical point or ν", lambda: _analyse(result, learned, rows))
    result.set_estimates(rows)
    if learned.directions:
        result.figures.append(figures.what_was_learned(learned))
    return result


def _analyse(result: MethodResult, learned: Learned, rows: list[dict[str, Any]]) -> None:
    if learned.waves:
        return bkt_result(result, learned)
    if learned.coarse:
        result.figures.append(flow(learned.coarse, learned.control))
        result.procedure = ratio_procedure(learned)
        return (_of_series if learned.series else interpolated_result)(result, learned, rows)
    peaks_result(result, learned, rows)


def _of_series(result: MethodResult, learned: Learned, rows: list[dict[str, Any]]) -> None:
    """Curves that cross go the way of our own samples. Any others are judged as a table is."""
    series = learned.series
    assert series
    if isinstance(learned.refusal, NoTransition):
        raise learned.refusal
    if not curves_cross(table_from(table := series.binder_table(), True)):
        found = fit_table(table, dimensionless=True)
        if found.order != "continuous":
            result.figures.insert(0, replace(found.figure, name="collapse"))
            result.warnings += found.warnings
            result.no_transition = found.order == "none"
            result.procedure += (
                " The Binder ratios do not clearly cross, so their collapses as a power law, a BKT "
                "transition and no transition were compared."
            )
            if found.order == "bkt" and found.critical_point:
                result.transitions.append(Transition(found.critical_point, "bkt"))
            return
    if learned.refusal:
        raise learned.refusal
    chains: dict[int, list[Any]] = {size: [series.curve(size)] for size in series.runs}
    if any(run.energies.any() for runs in series.runs.values() for run in runs):
        joined = result.attempt("reweighting", series.histograms)
        chains = {size: [each] for size, each in joined.items()} if joined else chains
    profiles = [Profile(series.ensembles(size)) for size in series.runs]
    peaks = [e for p in profiles for e in p.points if e.control in across_peak(p)]
    for profile in profiles:
        if (
            out_of_equilibrium([e for e in peaks if e.size == profile.size])
            and not series.disordered
        ):
            del chains[profile.size]
    learned = replace(learned, ensembles=peaks, long_chains=chains, curves=chains)
    result.procedure = ratio_procedure(learned)
    if series.disordered:  # its errors must come from whole realisations
        return interpolated_result(result, learned, rows)
    try:
        peaks_result(result, learned, rows)
    except Unanswerable as reason:  # the grid may be too coarse for a collapse
        result.warnings.append(f"No collapse: {reason}.")
        interpolated_result(result, learned, rows)
