"""One range's searches, joined: every transition, and the phases between them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from critsweep.analysis.estimate import Several
from critsweep.analysis.report.results import Listing, MethodResult
from critsweep.analysis.transitions import bkt
from critsweep.analysis.transitions.learned import Learned
from critsweep.analysis.transitions.locating import learned_result
from critsweep.analysis.transitions.thresholds import DISTINCT, RESOLVED
from critsweep.analysis.transitions.transition import ESTIMATES, Phase, Transition


def line_result(searches: Sequence[Learned]) -> MethodResult:
    """The first search covers the whole range."""
    # A search that was split has handed its range on.
    handed = {
        n
        for n, each in enumerate(searches)
        if isinstance(each.refusal, Several)
        and any(other.range == (each.range[0], each.refusal.split) for other in searches)
    }
    parts = {n: learned_result(each) for n, each in enumerate(searches) if n not in handed}
    result = parts[0] if len(searches) == 1 else _joined(searches, parts)
    result.transitions.sort(key=lambda transition: transition.critical_point.value)
    # Where a search failed, or an end of a critical phase was not found, a phase may be missing.
    expected = {n: len(bkt.ends(searches[n].locking)) if searches[n].waves else 1 for n in parts}
    answered = [p.no_transition or len(p.transitions) >= expected[n] for n, p in parts.items()]
    if searches[0].ends and all(answered):
        result.phases = _phases(searches, result.transitions)
    if len(result.transitions) > 1 and result.phases:
        rows = [(*phase.range, phase.description) for phase in result.phases]
        table = pd.DataFrame(rows, columns=["from", "to", "phase"])
        result.listings.insert(0, Listing("Phases", table))
    return result


def _together(first: Transition, second: Transition) -> bool:
    a, b = first.critical_point, second.critical_point
    near = abs(a.value - b.value) < DISTINCT * math.hypot(a.error, b.error)
    return near and first.search != second.search


def _unresolved(found: Transition, others: list[Transition], result: MethodResult) -> Transition:
    """Within one peak of another order's transition, these sizes show a mixture of the two. Two
    orders set in at the very same point only by a jump, or by fine tuning."""
    point, blur = found.critical_point, RESOLVED * found.width
    gap = min((abs(t.critical_point.value - point.value) for t in others), default=math.inf)
    merged = any(_together(found, other) for other in others)
    if found.order in ("first", "bkt") or not (merged or gap < blur):
        return found
    result.warnings.append(
        f"No kind or exponents near {point.value:.4g}: two orders change too close together for "
        "these sizes, and the error allows for two transitions. Raise `cpu_minutes`, or list "
        "larger sizes."
    )
    point = point.widened(max(gap, blur))
    blank: dict[str, Any] = dict.fromkeys(ESTIMATES[1:])
    return replace(found, critical_point=point, order="undecided", limit=None, **blank)


def _joined(searches: Sequence[Learned], parts: dict[int, MethodResult]) -> MethodResult:
    result, rows, every = MethodResult(searches[0].method), [], []
    result.no_transition = all(part.no_transition for part in parts.values())
    for number, (n, part) in enumerate(parts.items(), 1):
        learned = searches[n]
        title = f"{learned.control} from {learned.range[0]:.4g} to {learned.range[1]:.4g}"
        title += f", {learned.order.description}" if learned.order else ""
        for found in part.transitions:
            found = replace(found, search=n, evidence=part.details | dict(found.evidence))
            every.append(found)
            if same := [known for known in result.transitions if _together(known, found)]:
                part.warnings = [
                    f"It sets in at {found.critical_point}, which these data cannot tell from the "
                    f"transition at {same[0].critical_point}."
                ]
            else:
                result.transitions.append(found)
        if not part.no_transition or result.no_transition:
            result.warnings += [f"{title}: {warning}" for warning in part.warnings]
        result.figures += [
            replace(figure, name=f"{figure.name}.{number}", caption=f"{title}. {figure.caption}")
            for figure in part.figures
        ]
        result.listings += [Listing(f"{title}. {x.caption}", x.frame) for x in part.listings]
        result.procedure += f" For {title}: {part.procedure}" * bool(part.procedure)
        rows.append(part.estimates.assign(part=number))
    result.transitions = [
        _unresolved(found, [other for other in every if other.search != found.search], result)
        for found in result.transitions
    ]
    result.procedure = result.procedure.strip()
    result.estimates = pd.concat([each for each in rows if len(each)] or rows, ignore_index=True)
    result.metrics["failed_trainings"] = sum(p.metrics["failed_trainings"] for p in parts.values())
    result.details["cpu_seconds"] = sum(part.details["cpu_seconds"] for part in parts.values())
    return result


def _phases(searches: Sequence[Learned], transitions: Sequence[Transition]) -> list[Phase]:
    """Each is named for the orders that set in at its edges, or else for what the scan saw."""
    edges = [t.critical_point.value for t in transitions]
    edges = [searches[0].range[0], *edges, searches[0].range[1]]
    names: list[list[str]] = [[] for _ in edges[1:]]
    for place, transition in enumerate(transitions):
        if order := transition.order_parameter:
            free = not transition.evidence.get("locking", searches[transition.search].locking != 0)
            name = f"quasi-long-range {order.description}" if free else order.description
            names[place + (not searches[transition.search].ordered_below)].append(name)
    for search in searches:
        for control, name in zip(search.range, search.ends, strict=False):
            place = sum(control > edge for edge in edges[1:-1])
            # Beside a transition a small lattice looks ordered, with the order of the other side.
            beside = {each for near in names[max(0, place - 1) : place + 2] for each in near}
            if name and not names[place] and name not in beside:
                names[place].append(name)
    plain = "disordered" if any(names) or not transitions else "no broken symmetry"
    plain = "absorbing" if any(transition.z for transition in transitions) else plain
    return [
        Phase((lower, upper), " and ".join(dict.fromkeys(each)) or plain)
        for lower, upper, each in zip(edges, edges[1:], names, strict=False)
    ]
