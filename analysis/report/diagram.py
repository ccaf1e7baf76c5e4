"""A phase diagram: its points, figure, table and prose."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from critsweep.analysis.report.figure import Figure, Panel, Trace
from critsweep.analysis.report.results import Listing, MethodResult
from critsweep.analysis.transitions.boundary import Plane, Slice
from critsweep.analysis.transitions.transition import BoundaryPoint

# Each kind's name, line and colour.
_LOOKS = {
    "continuous": ("continuous", "line", 0),
    "first": ("first order", "dashed", 1),
    "bkt": ("BKT", "dashdot", 2),
    "undecided": ("kind undecided", "dotted", 7),
}


def diagram_result(
    slices: Sequence[Slice], cuts: Sequence[MethodResult], names: tuple[str, str]
) -> MethodResult:
    """`names` are the second parameter's and the control's."""
    plane, result = Plane(slices), MethodResult(cuts[0].method)
    titles = [f"{names[each.sideways]} = {each.at:.9g}" for each in slices]
    result.boundary = points = plane.boundary(titles)
    result.no_transition = all(each.empty for each in slices)
    result.figures.append(_diagram(plane, points, names))
    if exponents := _exponents(points, names[0]):
        result.figures.append(Figure("exponents", "Exponents along the boundaries.", exponents))
    columns = [*names, "kind", "ν", "β/ν", "what orders"]
    result.listings.append(Listing("Boundary", pd.DataFrame(map(_row, points), columns=columns)))
    notes = [
        (title, cut.order, " ".join(cut.warnings)) for title, cut in zip(titles, cuts, strict=True)
    ]
    result.listings.append(
        Listing("Every cut", pd.DataFrame(notes, columns=["cut", "order", "notes"]))
    )
    failed = [
        title for title, s in zip(titles, slices, strict=True) if not (s.transitions or s.empty)
    ]
    if failed:
        result.warnings.append(
            f"No answer along {'; '.join(failed)}. The report's table of cuts gives the reasons."
        )
    result.details["cuts"] = [
        {"held": names[each.sideways], "at": each.at}
        | {key: cut.summary()[key] for key in ("order", "phases", "warnings")}
        for each, cut in zip(slices, cuts, strict=True)
    ]
    result.details["changes_of_kind"] = changes = _changes(plane)
    result.details["cpu_seconds"] = sum(cut.details["cpu_seconds"] for cut in cuts)
    if changes:
        rows = [(" to ".join(c["orders"]), *c["at"], *c["control"]) for c in changes]
        columns = ["kinds", *(f"{name} {side}" for name in names for side in ("from", "to"))]
        result.listings.insert(
            0, Listing("Where a boundary changes kind", pd.DataFrame(rows, columns=columns))
        )
    frames = [cut.estimates.assign(cut=title) for title, cut in zip(titles, cuts, strict=True)]
    result.estimates = pd.concat(
        [each for each in frames if len(each)] or frames, ignore_index=True
    )
    example = next(
        (f"{t}: {c.procedure}" for t, c in zip(titles, cuts, strict=True) if c.procedure), ""
    )
    result.procedure = (
        f"The diagram has {len(slices)} cuts, of which {sum(s.sideways for s in slices)} hold "
        f"{names[1]} and vary {names[0]}. Cuts were added where a boundary bends or changes, and "
        "took their order parameters from their neighbours. Where the limits of ξ/L along a "
        "continuous boundary fit a straight line, each point's fit also took that limit from the "
        "other points, so that their errors are correlated; the exponents did not. The cuts were "
        f"analysed like that at {example}"
    )
    return result


def _row(point: BoundaryPoint) -> tuple[object, ...]:
    found = point.transition
    at = f"{point.at:.6g}" + (f" ± {point.at_error:.2g}" if point.at_error else "")
    order = found.order_parameter.description if found.order_parameter else None
    return at, found.critical_point, found.order, found.nu, found.beta_over_nu, order


def _changes(plane: Plane) -> list[dict[str, list]]:
    found = []
    for pair in plane.changes_of_kind():
        at, control = np.transpose([plane.points[end] for end in pair]).tolist()
        kinds = [plane.transition(end).order for end in pair]
        found.append({"orders": kinds, "at": at, "control": control})
    return found


def _diagram(plane: Plane, points: list[BoundaryPoint], names: tuple[str, str]) -> Figure:
    traces = []
    for kind, (label, style, colour) in _LOOKS.items():
        if not (own := [point for point in points if point.transition.order == kind]):
            continue
        # Each half of a segment is drawn as the end that it touches.
        halves = [
            (plane.points[a], (plane.points[a] + plane.points[b]) / 2, [np.nan] * 2)
            for link in plane.lines
            for a, b in (link, link[::-1])
            if plane.transition(a).order == kind
        ]
        line = np.array(halves).reshape(-1, 2).T
        estimates = [point.transition.critical_point for point in own]
        x, y = [point.at for point in own], [each.value for each in estimates]
        errors = [0 if p.at_error else each.error for p, each in zip(own, estimates, strict=True)]
        traces += [
            Trace(label, line[0], line[1], style=style, colour=colour),
            Trace("", x, y, errors, "points", colour, x_error=[point.at_error for point in own]),
        ]
    upright = [each for each in plane.slices if not each.sideways]
    heights, (low, high) = [point[1] for point in plane.points.values()], plane.controls
    if heights:
        margin = 0.3 * plane.sides[1]
        low, high = max(low, min(heights) - 2 * margin), min(high, max(heights) + margin)
    traces += _labels(upright, low, high)
    room = 0.02 * plane.sides[0]
    axes = {"xlim": (upright[0].at - room, upright[-1].at + room), "ylim": (low, high)}
    caption = (
        "The phase diagram. Error bars may be smaller than the points, and the lines between the "
        "points are straight."
    )
    return Figure("phase-diagram", caption, [Panel("", *names, traces, axes)], scale=1.35)


def _labels(slices: list[Slice], low: float, high: float) -> list[Trace]:
    """Each phase's name, once for each run of cuts that has it, where it has most room."""
    spots: dict[str, dict[int, tuple[float, float]]] = {}
    named = [each for each in slices if each.phases]
    for n, each in enumerate(named):
        for phase in each.phases:
            bottom, top = np.clip(phase.range, low, high)
            spots.setdefault(phase.description, {})[n] = (
                (top - bottom) / (high - low),
                (bottom + top) / 2,
            )
    traces, width = [], slices[-1].at - slices[0].at
    for name, found in spots.items():
        for _, run in groupby(enumerate(found), lambda pair: pair[1] - pair[0]):
            members = [n for _, n in run]
            at = np.array([named[n].at for n in members])
            fine = np.linspace(at[0], at[-1], 101)
            heights, middles = (
                np.interp(fine, at, each) for each in np.transpose([found[n] for n in members])
            )
            best = np.argmax(np.minimum(heights, np.minimum(fine - at[0], at[-1] - fine) / width))
            x = np.clip(fine[best], slices[0].at + width / 8, slices[-1].at - width / 8)
            traces.append(Trace(textwrap.fill(name, 26), [x], [middles[best]], style="text"))
    return traces


def _exponents(points: list[BoundaryPoint], parameter: str) -> list[Panel]:
    panels = []
    for name, label in (("nu", "ν"), ("beta_over_nu", "β/ν")):
        series: dict[str, list[tuple[float, ...]]] = {}
        for point in points:
            if estimate := getattr(point.transition, name):
                order = point.transition.order_parameter
                rows = series.setdefault(order.description if order else "", [])
                rows.append((point.at, estimate.value, estimate.error))
        traces = [
            replace(Trace(order, *np.transpose(rows)), style="points")
            for order, rows in series.items()
        ]
        panels += [Panel(label, parameter, label, traces)] if traces else []
    return panels
