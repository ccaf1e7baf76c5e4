"""Spending the budget on the ensembles where one more sample cuts the error most."""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.scaling.family import Average
from critsweep.analysis.statistics.lines import FEWEST_SIZES
from critsweep.analysis.transitions.learned import scaling_of, sharpens
from critsweep.runner.methods.order_parameter.ensembles import Place, Survey
from critsweep.runner.store.chunks import Chunk

_GROWTH = 3  # of the work spent, between one fit and the next
_MOST_ROUNDS = 12
_FINE_POINT, _FINE_NU = 5e-5, 5e-3  # relative errors at which to stop, if no target is given
_MOST_SAMPLES = 1 << 17  # at one place; beyond it, corrections to scaling set the error


def spend(
    survey: Survey, places: list[Place], breaking: bool, budget: float, target: float | None
) -> Iterator[Sequence[Chunk]]:
    if len({size for size, _ in places}) < FEWEST_SIZES:
        return
    for _ in range(_MOST_ROUNDS):
        if survey.spent > 0.97 * budget:
            return
        points = [survey.point(place) for place in places]
        work = np.array([survey.work(survey.chunks[place]) for place in places])
        # Unless the fit says better, dearer samples get more of the time but fewer of the draws.
        shares = _normalised(np.sqrt(work / [len(point.series) for point in points]))
        if not sharpens(points, survey.sites):
            return
        try:
            scaling = scaling_of(points, breaking)
            if _precise_enough(scaling.average(), target):
                return
            # With variance Σ v_i / n_i and cost Σ c_i n_i, the best n_i is ∝ sqrt(v_i / c_i). Half
            # the time goes that way, and the rest keeps every size able to contradict the fit.
            table, influence = scaling.table, scaling.central.influence
            both = (influence / influence.sum(axis=1, keepdims=True)).sum(axis=0)
            by_place = dict(zip(zip(table.sizes, table.controls, strict=True), both, strict=True))
            shares += _normalised(np.sqrt(work * [by_place.get(place, 0) for place in places]))
        except Unanswerable:
            pass  # more samples everywhere may yet make the fit work
        allowance = min(budget - survey.spent, (_GROWTH - 1) * work.sum())
        if not (chunks := _fill(survey, places, work, shares, allowance)):
            return
        yield chunks


def _precise_enough(average: Average, target: float | None) -> bool:
    point, exponent = average.critical_point, average.inverse_nu
    if target:
        return point.error < 0.9 * target  # seeds and anchors will add a little
    return (
        point.error < _FINE_POINT * abs(point.value) and exponent.error < _FINE_NU * exponent.value
    )


def _normalised(values: np.ndarray) -> np.ndarray:
    return values / values.sum()


def _fill(
    survey: Survey, places: list[Place], work: np.ndarray, shares: np.ndarray, allowance: float
) -> list[Chunk]:
    """Add chunks, always to the place furthest behind its share, until the allowance is gone."""
    latest = [survey.chunks[place][-1] for place in places]
    per_sample = [survey.work([chunk]) / chunk.count for chunk in latest]
    queue = sorted((work[i] / shares[i], i) for i in range(len(places)))
    chunks = []
    while queue:
        behind, i = heapq.heappop(queue)
        if sum(chunk.count for chunk in survey.chunks[places[i]]) >= _MOST_SAMPLES:
            continue
        cost = per_sample[i] * survey.following(places[i]).count
        if cost > allowance:
            break
        allowance -= cost
        chunks.append(survey.extend(places[i]))
        heapq.heappush(queue, (behind + cost / shares[i], i))
    return chunks
