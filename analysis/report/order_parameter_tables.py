"""The default method's tables and prose."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.report.results import Listing, MethodResult
from critsweep.analysis.scaling.average import Average
from critsweep.analysis.scaling.family import Scaling
from critsweep.analysis.statistics.ensemble import STATISTICS
from critsweep.analysis.statistics.profile import table_of
from critsweep.analysis.transitions import kind
from critsweep.analysis.transitions.learned import Learned, scaling_statistics
from critsweep.analysis.transitions.thresholds import DISAGREEMENT


def cross_check(
    result: MethodResult,
    learned: Learned,
    scaling: Scaling,
    point: Estimate,
    own: Mapping[str, tuple[Estimate, Estimate]],
) -> None:
    """`own` holds the critical point and 1/ν from each fit of the learned order parameter."""
    rows: list[tuple[str, Estimate | None, Estimate | None]] = [(n, *own[n]) for n in own]
    classical = {"binder": "binder", "susceptibility": "log_variance"}
    result.details["classical"] = {}
    for name, statistic in classical.items() if "order_parameter" in learned.ensembles[0] else ():
        found, inverse_nu = None, None
        with suppress(Unanswerable):
            average = replace(scaling, table=table_of(learned.ensembles, statistic)).average()
            found, inverse_nu = average.critical_point, average.inverse_nu
            result.metrics |= {f"{name}.p_c": found.value, f"{name}.p_c_error": found.error}
            sigmas = abs(found.value - point.value) / np.hypot(found.error, point.error)
            if sigmas > DISAGREEMENT:
                result.warnings.append(
                    f"The classical {name} estimate, {found}, disagrees by {sigmas:.1f}σ."
                )
        rows.append((f"classical {name}", found, inverse_nu))
        result.details["classical"][name] = found and asdict(found)
    table = pd.DataFrame(rows, columns=["estimator", "critical point", "1/ν"])
    if len(table) > 1:
        result.listings.append(Listing("Cross-checks", table))


def describe_observable(result: MethodResult, learned: Learned, average: Average) -> None:
    found = {
        "critical_point": average.critical_point,
        "nu": average.inverse_nu.inverse(),
        "size_exponent": average.size_exponent,
    }
    result.details["observable"] = {"name": learned.observable} | {
        name: asdict(value) for name, value in found.items()
    }
    power = f"power of L in its {'mean' if learned.breaking else 'variance'}"
    table = pd.DataFrame([found.values()], columns=["critical point", "ν", power])
    result.listings.append(Listing(f"Your observable, {learned.observable}", table))


def describe_order(
    result: MethodResult, dips: list[kind.Dip], slope: Estimate, effective: Estimate
) -> dict[str, Any]:
    significance = slope.value / slope.error
    test = {
        "dips": [{"size": d.size, "value": d.depth.value, "error": d.depth.error} for d in dips],
        "growth": {"value": slope.value, "error": slope.error, "significance": significance},
        "effective_inverse_nu": asdict(effective),
    }
    result.metrics |= {"dip_growth": slope.value, "dip_growth_error": slope.error}
    caption = f"Order test: the dip grows by {slope} per e-fold of L ({significance:.1f}σ)"
    table = pd.DataFrame({"L": [d.size for d in dips], "ln(peak/valley)": [d.depth for d in dips]})
    result.listings.append(Listing(caption, table))
    return {"order_test": test}


def how_learned(learned: Learned) -> str:
    if not learned.trainings:
        return ""
    first, control = learned.trainings[0], learned.control
    how = (
        f"An order parameter, linear in the frequencies of {len(learned.motifs)} local patterns, "
        f"was learned with a Siamese loss from {control} ≤ {first.lower:.4g} and {control} ≥ "
        f"{first.upper:.4g}"
    )
    if learned.order:
        how = (
            f"The order parameter ({learned.order.description}) is the length of a linear map of "
            f"Fourier amplitudes at the wavevectors {learned.order.wavevectors}. That map, of "
            f"rank {first.weights.shape[-1]}, was found in closed form, and trained "
            "to give every ordered state the same length,"
        )
    seeds = len(learned.trainings)
    return f"{how} at L = {learned.scan[0].size}, for {seeds} seed{'s' * (seeds > 1)}."


def procedure(learned: Learned, average: Average) -> str:
    statistics = " and ".join(
        STATISTICS[name].label for name in scaling_statistics(learned.breaking)
    )
    omegas = ", ".join(
        sorted({f"{c.expansion.omega:g}" if c.expansion.omega else "none" for c in average.fits})
    )
    smallest = ", ".join(map(str, sorted({int(choice.smallest) for choice in average.fits})))
    best = average.fits[average.ranked[0]]
    return (
        f"{how_learned(learned)} "
        f"Near the peak of its variance, its {statistics} were collapsed as f(u) + L^−ω g(u), "
        f"with u = ({learned.control} − {learned.control}_c) L^(1/ν), polynomials f and g, and "
        f"block-jackknife covariances. We averaged {len(average.fits)} fits that differ in their "
        f"smallest size (L = {smallest}), window and correction to scaling (ω: {omegas}); the "
        f"weightiest has χ²/dof = {best.chi2 / best.dof:.2f}. The error adds Monte Carlo noise and "
        f"the scatter over fits{', seeds and anchors' * bool(learned.trainings)} in quadrature. "
        "The order was judged from the growth with L of the dip in the order parameter's "
        "histogram (Lee and Kosterlitz)."
    )


def list_fits(average: Average) -> Listing:
    rows = [
        {
            "smallest L": int(choice.smallest),
            "largest |u|": choice.reach,
            "ω": choice.expansion.omega,
            "critical point": fit.critical_point,
            "1/ν": fit.inverse_nu,
            "χ²/dof": fit.chi2 / fit.dof,
            "p-value": round(fit.p_value, 3),
            "weight": round(weight, 3),
        }
        for (choice, fit), weight in zip(average.fits.items(), average.weights(), strict=True)
    ]
    return Listing("Every collapse in the average", pd.DataFrame(rows))
