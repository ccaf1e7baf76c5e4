"""Everything that is reported for the default method on one system."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from critsweep.analysis.estimate import OK, Estimate, Unanswerable
from critsweep.analysis.report import order_parameter_figures as figures
from critsweep.analysis.report import order_parameter_tables as listings
from critsweep.analysis.report.analysis import Finding, Listing
from critsweep.analysis.statistics.lines import FEWEST_SIZES
from critsweep.analysis.statistics.profile import Point, profiles_of, table_of
from critsweep.analysis.transitions import error_budget
from critsweep.analysis.transitions import kind as order
from critsweep.analysis.transitions.learned import (
    Direction,
    Learned,
    scaling_of,
    scaling_statistics,
    sharpens,
)


def learned_finding(learned: Learned) -> Finding:
    failed = learned.trainings[learned.trainings.status != OK]
    finding = Finding(
        learned.method, _rows(learned, failed.drop(columns="breaking").to_dict("records"))
    )
    finding.metrics["failed_trainings"] = len(failed)
    finding.details["cpu_seconds"] = float(learned.trainings.seconds.sum())
    if not failed.empty:
        finding.warnings.append(
            f"{len(failed)} of {len(learned.trainings)} trainings failed, and are left out."
        )
        finding.listings.append(Listing("Failed trainings", failed[["seed", "status", "loss"]]))
    if learned.directions:
        scan = profiles_of(e.through(learned.weights) for e in learned.scan)
        finding.figures.append(figures.profiles("scan", scan, learned.control))
    finding.warnings += [
        f"L = {size} is left out: no peak of the variance was found there." for size in learned.lost
    ]
    if learned.refusal:
        _refuse(finding, learned.refusal["reason"], none=learned.refusal["none"])
    else:
        finding.attempt("critical point or ν", lambda: _analyse(finding, learned))
    if learned.directions:
        finding.figures.append(
            figures.what_was_learned(learned.motifs, learned.directions, learned.ensembles)
        )
    return finding


def _refuse(finding: Finding, reason: str, none: bool) -> None:
    finding.order = "none" if none else "undecided"
    finding.warnings.append(f"No {'transition' if none else 'critical point or ν'}: {reason}.")


def _analyse(finding: Finding, learned: Learned) -> None:
    points = [ensemble.through(learned.weights) for ensemble in learned.ensembles]
    profiles = profiles_of(points)
    finding.figures.append(figures.profiles("peaks", profiles, learned.control))
    tables, rows = [], []
    for direction in learned.directions:
        seen = [ensemble.through(direction.weights) for ensemble in learned.ensembles]
        tables.append(table_of(seen, *scaling_statistics(learned.breaking)))
        rows += _pseudo_critical(learned, direction, seen)
    finding.estimates = _rows(learned, finding.estimates.to_dict("records") + rows)
    peaks = {p.size: summit[0] for p in profiles if (summit := p.summit())}
    finding.details["pseudo_critical_points"] = [
        {"size": size, "value": peak.value, "error": peak.error} for size, peak in peaks.items()
    ]
    if len(profiles) < FEWEST_SIZES:
        found = "".join(f". The pseudo-critical point of L = {L} is {x}" for L, x in peaks.items())
        raise Unanswerable(f"too few sizes to extrapolate, as {FEWEST_SIZES} are needed{found}")
    if not sharpens(points, {e.size: e.sites for e in learned.ensembles}.__getitem__):
        return _refuse(finding, "a crossover, whose peak does not sharpen as L grows", none=True)

    scaling = scaling_of(points, learned.breaking)
    finding.warnings += [
        f"L = {profile.size} is left out: its order parameter does not fluctuate."
        for profile in profiles
        if profile.size not in scaling.sizes
    ]
    profiles = [profile for profile in profiles if profile.size in scaling.sizes]
    average = scaling.average()
    dips = [order.dip(profile) for profile in profiles]
    slope, effective = order.growth(dips), average.inverse_nu
    finding.order = order.verdict(slope, effective, learned.volume_exponent)
    if finding.order == "first":
        scaling = scaling.with_exponent(learned.volume_exponent)
        average = scaling.average()
    others = [replace(scaling, table=table) for table in tables]
    point, exponent = error_budget.with_training_errors(
        average, others, learned.directions, finding.warnings
    )
    if learned.given_grid:
        point, exponent = error_budget.with_grid_errors([point, exponent], scaling, average)
    if finding.order == "first" or order.grows(slope):
        point = error_budget.with_peak_shift(point, profiles, exponent.value)
    if not learned.range[0] <= point.value <= learned.range[1]:
        return _refuse(finding, f"the peaks converge on {point}, outside the range", none=True)

    finding.critical_point = point
    if reason := _no_exponent(finding.order, slope, effective, learned):
        finding.warnings.append(f"No ν: {reason}.")
    else:
        finding.nu = exponent.inverse()
    if len(profiles) == FEWEST_SIZES:
        finding.warnings.append(
            "Corrections to scaling cannot be fitted with three sizes. Add more."
        )
    listings.cross_check(finding, learned, scaling, point, exponent)
    listings.describe_order(finding, dips, slope, effective)
    finding.procedure = listings.procedure(learned, average)
    finding.listings.append(listings.list_fits(average))
    finding.figures += [
        figures.extrapolation(profiles, point, exponent, learned.control),
        figures.collapse(scaling, average, scaling_statistics(learned.breaking), learned.control),
        figures.order_test(profiles, dips, learned.response),
    ]


def _rows(learned: Learned, rows: list[dict[str, Any]]) -> pd.DataFrame:
    blank = dict.fromkeys(["anchor", "p_c", "p_c_error", "width"], np.nan)
    common = {"method": learned.method, "size": learned.scan[0].size, **blank, "step": 0}
    columns = [*common, "seed", "status", "lower", "upper", "loss", "updates"]
    frame = pd.DataFrame([common | row for row in rows], columns=columns)
    return frame.assign(role="search", accepted=frame.status == OK, final=True)


def _pseudo_critical(
    learned: Learned, direction: Direction, points: list[Point]
) -> list[dict[str, Any]]:
    training = learned.trainings.set_index("seed").loc[direction.seed].to_dict()
    rows = []
    for profile in profiles_of(points):
        row = training | {"size": profile.size, "seed": direction.seed, "anchor": direction.anchor}
        if summit := profile.summit():
            row |= {"p_c": summit[0].value, "p_c_error": summit[0].error, "width": summit[1].value}
        rows.append(row if summit else row | {"status": "unresolved"})
    return rows


def _no_exponent(
    verdict: str, slope: Estimate, effective: Estimate, learned: Learned
) -> str | None:
    seen = f"the effective 1/ν at these sizes is {effective}"
    if verdict == "first":
        return "the transition is first order"
    if learned.marginal:
        return f"this model's logarithmic corrections to scaling spoil it; {seen}"
    if verdict == "undecided" and (
        order.grows(slope) or order.suspicious(effective.value, learned.volume_exponent)
    ):
        return f"weakly first order, or logarithmic corrections, cannot be ruled out; {seen}"
    return None
