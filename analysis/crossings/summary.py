"""The papers' estimates: crossings averaged over seeds, extrapolated in 1/L, and collapsed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from critsweep.analysis.crossings.crossing import Curve
from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.scaling.ansatz import Ansatz, Expansion
from critsweep.analysis.scaling.average import Choice
from critsweep.analysis.scaling.collapse import Table
from critsweep.analysis.scaling.family import Scaling
from critsweep.analysis.statistics.lines import Line, extrapolate, shrink_exponent
from critsweep.analysis.transitions.thresholds import BENT, FEWEST_SEEDS, FEWEST_SIZES, UNSATURATED

Curves = Callable[[str], Curve]


def labelled(steps: list[dict[str, Any]]) -> pd.DataFrame:
    """Mark, as `final`, the step at which each search ended: its last accepted, else its first."""
    search = ["method", "size", "anchor", "seed"]
    numbers = dict.fromkeys(["anchor", "p_c", "p_c_error", "width", "loss"], float)
    rows = pd.DataFrame(steps).astype(numbers).sort_values([*search, "step"], ignore_index=True)
    last = rows.sort_values(["accepted", "step"]).groupby(search, dropna=False).tail(1).index
    return rows.assign(final=rows.index.isin(last))


@dataclass(frozen=True)
class Series:
    """The crossings of one anchor on one kind of interval, over sizes and seeds."""

    anchor: float | None
    interval: str  # first or optimal
    rows: pd.DataFrame
    curves: Curves
    steps: pd.DataFrame  # every accepted step of the same anchor's searches

    @cached_property
    def by_size(self) -> pd.DataFrame:
        groups = self.rows.groupby("size")
        table = groups[["p_c", "p_c_error", "width", "lower", "upper", "step"]].mean()
        # The spread over seeds is the papers' error. From one or two seeds it means little, and the
        # fits use at least a quarter of the width, which is typical of it.
        floor = np.where(groups.size() < FEWEST_SEEDS, table.width / 4, 1e-3 * table.width)
        table["spread"] = groups.p_c.std()
        table["fit_error"] = np.fmax(table.spread, np.fmax(floor, table.p_c_error / 2))
        table["width_error"] = np.fmax(groups.width.sem(), 0.02 * table.width)
        table["seeds"] = groups.size()
        return table

    @property
    def sizes(self) -> np.ndarray:
        return self.by_size.index.to_numpy(float)

    def line(self, errors: str | None = "fit_error", exponent: float = 1, skip: int = 0) -> Line:
        table = self.by_size.iloc[skip:]
        weights = None if errors is None else table[errors].to_numpy()
        return extrapolate(self.sizes[skip:], table.p_c.to_numpy(), weights, exponent)

    @cached_property
    def bent(self) -> int:
        """How many of the smallest sizes are seen to bend the line."""
        most = len(self.sizes) - FEWEST_SIZES
        return next((n for n in range(most) if (self.line(skip=n).p_value or 0) > BENT), most)

    def straight_line(self) -> Line:
        return self.line(skip=self.bent)

    def propagated(self, errors: str) -> float:
        """One kind of error of the crossings, carried through that line to its intercept."""
        table = self.by_size.iloc[self.bent :]
        x, weights = 1 / self.sizes[self.bent :], 1 / table.fit_error.to_numpy()
        response = np.polyfit(x, np.eye(len(table)), 1, w=weights)[1]
        return float(np.linalg.norm(response * table[errors].fillna(0).to_numpy()))

    def width_exponent(self, skip: int = 0) -> Estimate:
        table = self.by_size.iloc[skip:]
        return shrink_exponent(
            self.sizes[skip:], table.width.to_numpy(), table.width_error.to_numpy()
        )

    def exponent_at_even_gaps(self) -> float:
        """1/ν had every size's search ended at a gap of as many widths as the worst did.

        A curve widens with its gap, so a search that the grid or a poor network stopped early
        shows here. The first interval is no check: its gap is the same at every size.
        """
        table = self.by_size
        gaps = table.width * ((table.upper - table.lower) / table.width).max()
        widths = np.zeros(len(table))
        for row in self.rows.itertuples():
            own = self.steps[(self.steps["size"] == row.size) & (self.steps.seed == row.seed)]
            gap, width = np.log([own.upper - own.lower, own.width])[:, ::-1]
            found = np.exp(np.interp(np.log(gaps[row.size]), gap, width))
            widths[table.index.get_loc(row.size)] += found / table.seeds[row.size]
        errors = widths * (table.width_error / table.width).to_numpy()
        return shrink_exponent(self.sizes, widths, errors).value

    @cached_property
    def collapse_exponent(self) -> Estimate:
        """1/ν from P0 against (p - p_c(L)) L^(1/ν), fitted for each seed."""
        ansatz, start = Ansatz(critical_point=0), (0.0, self.width_exponent().value)
        fits = [
            Scaling(self.centred(rows), start, ansatz).fit(Choice(Expansion(3))).inverse_nu
            for _, rows in self.rows.groupby("seed")
            if len(rows) >= FEWEST_SIZES
        ]
        if not fits:
            raise Unanswerable("no seed gave a crossing at enough sizes")
        values = [fit.value for fit in fits]
        # The seeds share their samples, so the fit's own error does not average down.
        fit_error = float(np.mean([fit.error for fit in fits]))
        return Estimate.from_parts(np.mean(values), monte_carlo=fit_error, seeds=_sem(values))

    def centred(self, rows: pd.DataFrame) -> Table:
        """The log odds of P0 where it is unsaturated, against the distance from each crossing."""
        points = []
        for row in rows.itertuples():
            curve = self.curves(row.curve)
            keep = np.minimum(curve.mean, 1 - curve.mean) > UNSATURATED
            keep &= (np.abs(curve.controls - row.p_c) < 5 * row.width) & (curve.error > 0)
            p0, x = curve.mean[keep], curve.controls[keep] - row.p_c
            error = curve.error[keep] / (p0 * (1 - p0))
            points.append(np.column_stack([np.full(len(x), row.size), x, logit(p0), error]))
        sizes, x, y, error = np.concatenate(points).T
        return Table(sizes, x, y[:, None], error[:, None, None] ** 2, (False,))


def unlabelled_anchor(rows: pd.DataFrame) -> pd.Series:
    """The Siamese paper vouches only for anchors inside the optimal intervals."""
    return (rows.lower < rows.anchor) & (rows.anchor < rows.upper)


def series_of(rows: pd.DataFrame, curves: Curves, expanded: bool) -> dict[str, list[Series]]:
    """For each kind of interval, the anchors that gave a crossing."""
    usable = rows[(rows.role == "search") & rows.accepted]
    chosen = {"first": usable[usable.step == 0]}
    if expanded:
        chosen["optimal"] = usable[usable.final & ~unlabelled_anchor(usable)]

    def one(anchor: float, interval: str, group: pd.DataFrame) -> Series:
        if pd.isna(anchor):
            return Series(None, interval, group, curves, usable)
        return Series(anchor, interval, group, curves, usable[usable.anchor == anchor])

    return {
        interval: [one(a, interval, group) for a, group in subset.groupby("anchor", dropna=False)]
        for interval, subset in chosen.items()
    }


def critical_point(series: Mapping[str, list[Series]]) -> Estimate:
    """The papers' value, averaged over anchors. Its error counts what theirs leaves out."""
    best = extrapolable(series)
    lines = [one.straight_line() for one in best]
    values = [line.intercept.value for line in lines]
    centre = float(np.mean(values))

    def shift(variant: Callable[[Series], Line], among: list[Series] = best) -> float:
        return float(np.mean([variant(one).intercept.value for one in among])) - centre

    def natural(one: Series) -> Line:
        return one.line(exponent=float(np.clip(one.width_exponent().value, 0.3, 3)))

    fits = [shift(lambda one: one.line(errors=None)), shift(natural)]
    if all(len(one.sizes) > FEWEST_SIZES for one in best):
        fits.append(shift(lambda one: one.line(skip=1)))
    first = [one for one in series["first"] if len(one.sizes) >= FEWEST_SIZES]
    # With one kind of interval there is nothing to compare. The choice can move the crossing
    # anywhere within the curve's width, so that is what is counted.
    window = np.mean([one.by_size.width.iloc[-1] for one in best])
    if "optimal" in series and first:
        window = abs(shift(Series.straight_line, first))
    seeds = np.mean([one.propagated("spread") for one in best])
    # The line's own error also holds its misfit, and what stands in for too few seeds.
    beyond = np.mean([line.intercept.error for line in lines]) ** 2 - seeds**2
    return Estimate.from_parts(
        centre,
        seeds=seeds,
        line=np.sqrt(max(0, beyond)),
        monte_carlo=np.mean([one.propagated("p_c_error") for one in best]),
        anchors=np.std(values, ddof=1) if len(values) > 1 else 0,
        window=window,
        fit=np.abs(fits).max(),
    )


def inverse_nu(series: Mapping[str, list[Series]]) -> Estimate:
    if "optimal" not in series:
        raise Unanswerable(
            "the widths scale only in the gap that an interval search leaves, and `confusion` and "
            "`intervals: first` make none"
        )
    best = extrapolable(series)
    fits = [one.collapse_exponent for one in best]
    values = [fit.value for fit in fits]
    centre = float(np.mean(values))
    skips = (0, 1) if all(len(one.sizes) > FEWEST_SIZES for one in best) else (0,)
    slopes = [np.mean([one.width_exponent(skip).value for one in best]) for skip in skips]
    # One search that stalled puts its width off the power law, which the collapse hardly notices.
    scatter = np.mean([one.width_exponent().error for one in best])
    return Estimate.from_parts(
        centre,
        **{part: np.mean([fit.parts[part] for fit in fits]) for part in fits[0].parts},
        anchors=np.std(values, ddof=1) if len(values) > 1 else 0,
        window=abs(np.mean([one.exponent_at_even_gaps() for one in best]) - slopes[0]),
        fit=max(np.abs(np.subtract(slopes, centre)).max(), scatter),
    )


def extrapolable(series: Mapping[str, list[Series]]) -> list[Series]:
    best = [one for one in series.get("optimal", series["first"]) if len(one.sizes) >= FEWEST_SIZES]
    if not best:
        raise Unanswerable(
            f"too few sizes have a crossing, as {FEWEST_SIZES} are needed. Add larger sizes, or "
            "widen the range so that the curves reach 0 and 1"
        )
    return best


def _sem(values: list[float]) -> float:
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 0.0
