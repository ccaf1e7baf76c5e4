"""A critical phase and its BKT transitions: the results, their figure, tables and prose."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.report.figure import Figure, Panel, Trace
from critsweep.analysis.report.order_parameter_tables import how_learned
from critsweep.analysis.report.results import Listing, MethodResult
from critsweep.analysis.scaling.flow import End, Flow
from critsweep.analysis.scaling.spin_waves import Stiffness
from critsweep.analysis.statistics.equilibrium import out_of_equilibrium
from critsweep.analysis.statistics.profile import profiles_of
from critsweep.analysis.transitions import bkt, long_range
from critsweep.analysis.transitions.learned import Learned
from critsweep.analysis.transitions.thresholds import DISAGREEMENT
from critsweep.analysis.transitions.transition import Transition


def bkt_result(result: MethodResult, learned: Learned) -> None:
    ensembles = []
    for profile in profiles_of(learned.waves):
        if why := out_of_equilibrium(profile.points):
            result.warnings.append(f"L = {profile.size} is left out: {why}.")
        else:
            ensembles += profile.points
    if not ensembles:
        raise Unanswerable("no size is in equilibrium")
    data = Stiffness.of(ensembles)
    plateau = bkt.Plateau.of(data, learned.locking)
    if plateau.sloped:
        raise Unanswerable(f"the phase seemed critical at first, but {plateau}")
    twisted = data.from_twists(ensembles) if "twists" in ensembles[0] else None
    fits, checks = [], []
    for end in bkt.ends(learned.locking):
        name = "lower end of the critical phase" if end.locking else "BKT transition"
        if fit := result.attempt(name, partial(_end, learned, data, end)):
            fits.append(fit)
            evidence: dict[str, Any] = {"locking": end.locking, "chi2_per_dof": fit.chi2 / fit.dof}
            checks.append(("spin waves", fit.point, fit.chi2 / fit.dof))
            if twisted and (check := _helicity(result, twisted, fit)):
                evidence["helicity_modulus"] = asdict(check.point)
                checks.append(("helicity modulus", check.point, check.chi2 / check.dof))
            eta, order = bkt.exponent_at(fit, plateau), learned.order
            result.transitions.append(
                Transition(fit.point, "bkt", eta=eta, order_parameter=order, evidence=evidence)
            )
    columns = ["stiffness from", f"critical {learned.control}", "χ²/dof"]
    result.listings.append(
        Listing("Ends of the critical phase", pd.DataFrame(checks, columns=columns))
    )
    _describe(result, learned, data, plateau, fits)


def _end(learned: Learned, data: Stiffness, end: End) -> Flow:
    if end.locking:  # rounding a free angle to q values also seems to lock it
        deepest = max(learned.waves, key=lambda ensemble: ensemble.order.mean()).control
        sizes = [ensemble for ensemble in learned.waves if ensemble.control == deepest]
        long_range.check(sizes[:1] + sizes[1:][-1:])
    fit = bkt.checked_flow(data, end)
    if not learned.range[0] <= fit.point.value <= learned.range[1]:
        raise Unanswerable(f"the critical phase ends at {fit.point}, outside the range")
    return fit


def _helicity(result: MethodResult, twisted: Stiffness, fit: Flow) -> Flow | None:
    check = result.attempt(
        "estimate from the helicity modulus", lambda: bkt.checked_flow(twisted, fit.end)
    )
    if check:
        a, b = check.point, fit.point
        if (sigmas := abs(a.value - b.value) / np.hypot(a.error, b.error)) > DISAGREEMENT:
            result.warnings.append(
                f"The helicity modulus gives {a}, which disagrees by {sigmas:.1f}σ."
            )
    return check


def _describe(
    result: MethodResult, learned: Learned, data: Stiffness, plateau: bkt.Plateau, fits: list[Flow]
) -> None:
    # The side of each end on which the phase lies.
    sides = [(fit.point.value, learned.ordered_below != bool(fit.end.locking)) for fit in fits]
    rows = [row for row in bkt.along(data) if all((row[0] < at) == below for at, below in sides)]
    result.details["critical_phase"] = {
        "drift": list(map(asdict, plateau.drifts)),
        "points": [
            {"control": at, "stiffness": asdict(x), "eta": asdict(eta)} for at, x, eta in rows
        ],
    }
    table = pd.DataFrame(rows, columns=[learned.control, "stiffness x", "η from ⟨m²⟩"])
    result.listings.append(Listing(f"Along the critical phase, where {plateau}", table))
    panels = [_flow_panel(fit, learned.control) for fit in fits]
    if rows:
        at, x, eta = zip(*rows, strict=True)
        traces = [
            Trace("from ⟨m²⟩", at, [e.value for e in eta], [e.error for e in eta], "points"),
            Trace("1/(4x)", at, [0.25 / each.value for each in x], style="line"),
        ]
        panels.append(Panel("η along the phase, at these sizes", learned.control, "η", traces))
    caption = (
        "The stiffness x of the order's angle near each end of the critical phase, with the fitted "
        "flow. Inside the phase x comes to rest as L grows. The dashed line is the end's own x."
    )
    if panels:
        result.figures.insert(0, Figure("critical-phase", caption, panels))
    result.procedure = (
        f"{how_learned(learned)} The stiffness x = 1/(4η) of its angle came from the structure "
        f"factor next to those wavevectors, for L = {', '.join(map(str, np.unique(data.sizes)))}. "
        f"The phase is critical, since {plateau}, and 4ηx = {plateau.product} with η from ⟨m²⟩. "
        "Each end was located by fitting Kosterlitz's flow of x with L, to two loops, with normal "
        "priors on higher terms and on power corrections. The errors hold those, the Monte Carlo "
        "noise, and any change on dropping the smallest sizes."
    )


def _flow_panel(fit: Flow, control: str) -> Panel:
    data, traces = fit.data, []
    for colour, size in enumerate(np.unique(data.sizes)[::-2][::-1]):
        own = data[data.sizes == size]
        fine = np.linspace(own.controls.min(), own.controls.max())
        curve = fit.stiffness(np.full(len(fine), size), fine, raw=True)
        traces += [
            Trace(f"L = {size}", own.controls, own.x, own.x * own.errors, "points", colour),
            Trace("", fine, curve, style="line", colour=colour),
        ]
    span = [data.controls.min(), data.controls.max()]
    traces.append(Trace("", span, [fit.end.stiffness] * 2, style="dashed", colour=7))
    what = (
        f"The angle locks onto {fit.end.locking} directions"
        if fit.end.locking
        else "Vortices unbind"
    )
    return Panel(f"{what} at {fit.point}", control, "stiffness x", traces)
