"""The figure, table and prose of ratios at the critical point."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.report.figure import Figure, Panel, Trace
from critsweep.analysis.report.results import Listing, MethodResult
from critsweep.analysis.scaling.ratios import Ratios
from critsweep.analysis.statistics.reweighting import coupling
from critsweep.analysis.transitions.critical import Critical

_CURVE_POINTS, _CURVE_ERRORS = 7, 12  # the curves span this many errors on each side


def describe_ratios(result: MethodResult, critical: Critical, control: str) -> None:
    fit, (length, excess) = critical.fit, critical.fit.limits
    limits = {"xi_over_L": _exponential(length), "binder_ratio": _exponential(excess).linear(1, 1)}
    result.details["ratios"] = {
        "sizes": list(critical.chains),
        **{name: asdict(value) for name, value in (limits | {"omega": fit.omega}).items()},
        "probability_of_logarithms": fit.logarithms,
        "chi2_per_dof": fit.chi2 / fit.dof,
    }
    rows = [
        (
            r.size,
            sum(tally.count for tally in critical.chains[r.size]),
            *(_exponential(Estimate(r.values[n], r.errors[n])).linear(1, n % 2) for n in range(3)),
        )
        for r in _at_answer(critical)
    ]
    table = pd.DataFrame(
        [*rows, ("∞", None, *limits.values(), None)],
        columns=["L", "samples", "ξ/L", "U", "⟨m²⟩"],
        dtype=object,
    )
    caption = (
        f"Ratios at the critical point (χ²/dof = {fit.chi2 / fit.dof:.2f}, effective ω = "
        f"{fit.omega}, probability of logarithms {fit.logarithms:.0%})"
    )
    result.listings.append(Listing(caption, table))
    result.figures.insert(0, _figure(critical, control))
    result.procedure += (
        f" The quoted values come from longer chains at the critical point, for L = "
        f"{', '.join(map(str, critical.chains))}, which the collapse only steered. They were "
        f"reweighted in {control}. The second-moment ξ/L, ⟨m⁴⟩/⟨m²⟩², ⟨m²⟩/⟨|m|⟩², ⟨m²⟩ and the "
        "slopes of all were fitted together, with block-jackknife covariances, and averaged over "
        "forms of the corrections to scaling by their Bayesian evidence (effective ω = "
        f"{fit.omega}, χ²/dof = {fit.chi2 / fit.dof:.2f}). Their errors hold that average's "
        "spread, an estimate of the omitted corrections, and the scatter over seeds."
    )


def _exponential(logarithm: Estimate) -> Estimate:
    return Estimate(value := float(np.exp(logarithm.value)), value * float(logarithm.error))


def _at_answer(critical: Critical) -> list[Ratios]:
    return [Ratios.of(size, chains, critical.answer) for size, chains in critical.chains.items()]


def _figure(critical: Critical, control: str) -> Figure:
    thermal, fit = control == "T", critical.fit
    point, widest = critical.point(thermal), 0.4 / critical.chains[max(critical.chains)][0].spread
    steps = np.linspace(-1, 1, _CURVE_POINTS) * min(widest, _CURVE_ERRORS * fit.shift.error)
    x = [coupling(critical.answer + step, thermal) - point.value for step in steps]
    curves = {
        size: [Ratios.of(size, chains, critical.answer + step) for step in steps]
        for size, chains in list(critical.chains.items())[-7:]
    }
    panels = []
    for n, name in enumerate(("ξ/L", "U")):
        traces = []
        for size, curve in curves.items():
            y, errors = np.transpose([(np.exp(r.values[n]), r.errors[n]) for r in curve])
            traces.append(Trace(f"L = {size}", x, y + n, y * errors))
        panels.append(Panel(f"Crossings of {name}", f"{control} − {point}", name, traces))
    ratios = _at_answer(critical)
    sizes = np.array([r.size for r in ratios])

    def reduced(label: str, n: int, power: float) -> Trace:
        y = np.array([r.values[n] for r in ratios]) - power * np.log(sizes)
        return Trace(label, sizes, np.exp(y - y[-1]), [r.errors[n] for r in ratios])

    y, b = fit.inverse_nu.value, 2 * fit.beta_over_nu.value
    slopes = [reduced(name, 4 + n, y) for n, name in enumerate(("ξ/L", "U", "⟨m²⟩"))]
    axes = {"xscale": "log"}
    panels += [
        Panel("Slopes", "L", f"slope / $L^{{{y:.4f}}}$", slopes, axes),
        Panel("Order parameter", "L", f"⟨m²⟩ $L^{{{b:.4f}}}$", [reduced("", 2, -b)], axes),
    ]
    caption = (
        "Reweighted long chains. Above, the ratios near the critical point. Below, what is left "
        "there once the fitted powers of L are divided out, in units of the largest size's: these "
        "are the corrections to scaling, and they should level off."
    )
    return Figure("ratios", caption, panels)
