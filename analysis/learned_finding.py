"""Everything that is reported for the default method on one system."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from critsweep.analysis import learned_figures as figures
from critsweep.analysis import order
from critsweep.analysis.crossing import OK
from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.extrapolation import FEWEST_SIZES, corrected_limit
from critsweep.analysis.finding import Finding, Listing
from critsweep.analysis.learned import Direction, Ensemble, scaling_of, scaling_statistics, sharpens
from critsweep.analysis.profile import STATISTICS, Point, Profile, profiles_of, summits_of, table_of
from critsweep.analysis.scaling import Average, Scaling

_DISAGREEMENT = 3  # standard errors
_REPEATED_FITS, _PEAKS_EXTRAPOLATED = 4, 4
_QUANTITIES = ("critical_point", "inverse_nu")


@dataclass(frozen=True)
class Learned:
    """What the search left behind."""

    method: str
    control: str
    range: tuple[float, float]
    volume_exponent: float
    marginal: bool  # the model is known to have logarithmic corrections
    refusal: Mapping[str, Any] | None
    trainings: pd.DataFrame
    directions: list[Direction]
    motifs: Sequence[str]
    response: np.ndarray  # the network's P0 along the order parameter, as two rows
    scan: list[Ensemble]
    ensembles: list[Ensemble]

    @property
    def breaking(self) -> bool:
        return bool(self.trainings.breaking.iloc[0])

    @property
    def weights(self) -> np.ndarray:
        return np.mean([direction.weights for direction in self.directions], axis=0)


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
    if len(profiles) < FEWEST_SIZES:
        raise Unanswerable(
            f"too few sizes: {FEWEST_SIZES} are needed, and {len(profiles)} showed a peak"
        )
    if not sharpens(points):
        return _refuse(finding, "a crossover, whose peak does not sharpen as L grows", none=True)

    scaling = scaling_of(points, learned.breaking)
    average = scaling.average()
    dips = [order.dip(profile) for profile in profiles]
    slope, effective = order.growth(dips), average.inverse_nu
    finding.order = order.verdict(slope, effective, learned.volume_exponent)
    if finding.order == "first":
        scaling = scaling.with_exponent(learned.volume_exponent)
        average = scaling.average()
    others = [replace(scaling, table=table) for table in tables]
    point, exponent = _with_training_errors(average, others, learned.directions)
    if finding.order == "first" or order.grows(slope):
        point = _with_peak_shift(point, profiles, exponent.value)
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
    _cross_check(finding, learned, scaling, point, exponent)
    _describe_order(finding, dips, slope, effective)
    finding.procedure = _procedure(learned, average)
    finding.listings.append(_list_fits(average))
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


def _with_training_errors(
    average: Average, others: list[Scaling], directions: list[Direction]
) -> list[Estimate]:
    """Repeat the weightiest fits for every seed and anchor, and add their scatter to the error.

    It is the scatter itself that counts, not that of the mean: each direction carries its own
    corrections to scaling, which need not average to zero.
    """
    choices = average.ranked[:_REPEATED_FITS]
    fits = [[other.fit(choice) for choice in choices] for other in others]
    estimates = []
    for name in _QUANTITIES:
        fitted = getattr(average, name)
        values = pd.DataFrame([[getattr(fit, name).value for fit in row] for row in fits])
        scatter = {
            part: np.nan_to_num(values.groupby(groups).mean().std().mean())
            for part, groups in (
                ("seeds", [direction.seed for direction in directions]),
                ("anchors", [direction.rank for direction in directions]),
            )
        }
        parts = {**fitted.parts, **scatter}
        estimates.append(Estimate.from_parts(fitted.value, **parts) if fitted.error else fitted)
    return estimates


def _with_peak_shift(point: Estimate, profiles: list[Profile], exponent: float) -> Estimate:
    """Meet the variance peaks' own extrapolation halfway, and count the gap as error.

    At or near a first-order transition the exponent is still drifting at any affordable size.
    That biases the collapse and the peaks, and by different amounts.
    """
    sizes, places, errors, _, _ = summits_of(profiles[-_PEAKS_EXTRAPOLATED:])
    if len(sizes) < FEWEST_SIZES:
        return point
    gap = corrected_limit(sizes, places, errors, exponent).value - point.value
    parts = {**point.parts, "fit": np.hypot(point.parts["fit"], gap / 2)}
    return Estimate.from_parts(point.value + gap / 2, **parts)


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


def _cross_check(
    finding: Finding, learned: Learned, scaling: Scaling, point: Estimate, exponent: Estimate
) -> None:
    if "order_parameter" not in learned.ensembles[0].series:
        return
    points = [ensemble.classical() for ensemble in learned.ensembles]
    rows: list[tuple[str, Estimate | None, Estimate | None]] = [("learned", point, exponent)]
    finding.details["classical"] = {}
    for name, statistic in (("binder", "binder"), ("susceptibility", "log_variance")):
        found, inverse_nu = None, None
        with suppress(Unanswerable):
            average = replace(scaling, table=table_of(points, statistic)).average()
            found, inverse_nu = average.critical_point, average.inverse_nu
            finding.metrics |= {f"{name}.p_c": found.value, f"{name}.p_c_error": found.error}
            sigmas = abs(found.value - point.value) / np.hypot(found.error, point.error)
            if sigmas > _DISAGREEMENT:
                finding.warnings.append(
                    f"The classical {name} estimate, {found}, disagrees by {sigmas:.1f}σ."
                )
        rows.append((name, found, inverse_nu))
        finding.details["classical"][name] = found and asdict(found)
    table = pd.DataFrame(rows, columns=["estimator", "critical point", "1/ν"])
    finding.listings.append(Listing("Classical cross-checks, on the same samples", table))


def _describe_order(
    finding: Finding, dips: list[order.Dip], slope: Estimate, effective: Estimate
) -> None:
    significance = slope.value / slope.error
    finding.details["order_test"] = {
        "dips": [{"size": d.size, "value": d.depth.value, "error": d.depth.error} for d in dips],
        "growth": {"value": slope.value, "error": slope.error, "significance": significance},
        "effective_inverse_nu": asdict(effective),
    }
    finding.metrics |= {"dip_growth": slope.value, "dip_growth_error": slope.error}
    caption = f"Order test: the dip grows by {slope} per e-fold of L ({significance:.1f}σ)"
    table = pd.DataFrame({"L": [d.size for d in dips], "ln(peak/valley)": [d.depth for d in dips]})
    finding.listings.append(Listing(caption, table))


def _procedure(learned: Learned, average: Average) -> str:
    first, control = learned.trainings.iloc[0], learned.control
    statistics = " and ".join(
        STATISTICS[name].label for name in scaling_statistics(learned.breaking)
    )
    omegas = sorted({choice.ansatz.omega for choice in average.fits} - {None})  # type: ignore[type-var]
    return (
        f"An order parameter, linear in the frequencies of {len(learned.motifs)} local patterns, "
        f"was learned with a Siamese loss from {control} ≤ {first.lower:.4g} and {control} ≥ "
        f"{first.upper:.4g} at L = {learned.scan[0].size}, for {len(learned.trainings)} seeds. Near "
        f"the peak of its variance, its {statistics} were collapsed over all sizes, with "
        f"block-jackknife covariances. We averaged {len(average.fits)} fits that differ in smallest "
        f"size, window and correction to scaling (ω = {', '.join([*(f'{w:g}' for w in omegas), 'none'])}). "
        "The error adds Monte Carlo noise and the scatter over fits, seeds and anchors in "
        "quadrature. The order was judged from the growth with L of the dip in its histogram."
    )


def _list_fits(average: Average) -> Listing:
    rows = [
        {
            "smallest L": int(choice.smallest),
            "window": "narrow" if choice.narrow else "full",
            "ω": choice.ansatz.omega,
            "critical point": fit.critical_point,
            "1/ν": fit.inverse_nu,
            "χ²/dof": fit.chi2 / fit.dof,
            "p-value": round(fit.p_value, 3),
            "weight": round(weight, 3),
        }
        for (choice, fit), weight in zip(average.fits.items(), average.weights(), strict=True)
    ]
    return Listing("Every fit in the average", pd.DataFrame(rows))
