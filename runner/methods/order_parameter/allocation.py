"""Spending the budget on the ensembles where one more sample cuts the error most."""

import heapq
import math

import numpy as np

from critsweep.analysis.transitions.search import shares_of_time
from critsweep.analysis.transitions.thresholds import FEWEST_SIZES
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.places import Place, Places
from critsweep.runner.store.chunks import Chunk

GROWTH = 3  # of the work spent, between one fit and the next
_MOST_ROUNDS = 24
_BRIEF = 150  # seconds


def spend(sampled: Places, places: list[Place], budget: float, target: float | None) -> Stage[None]:
    if len({size for size, _ in places}) < FEWEST_SIZES:
        return
    for _ in range(_MOST_ROUNDS):
        if sampled.spent > 0.97 * budget:
            return
        ensembles = [sampled.ensemble(place) for place in places]
        work = np.array([sampled.work(sampled.chunks[place]) for place in places])
        if (shares := shares_of_time(ensembles, work, bool(sampled.modes), target)) is None:
            return
        allowance = min(budget - sampled.spent, (GROWTH - 1) * work.sum())
        if not (chunks := fill(sampled, places, work, shares, allowance)):
            return
        yield from sampled.make(chunks)


def job_seconds(allowance: float) -> float:
    """A larger round has more jobs, for more workers, and longer ones, so that files stay few."""
    return math.sqrt(allowance) / 2


def longest_pilot(budget: float) -> float:
    """A new size's first job keeps most workers waiting."""
    return max(_BRIEF, job_seconds(budget))


def pieces(units: int, each: float, allowance: float) -> list[int]:
    """So many units of work, of `each` seconds, as jobs."""
    count = min(units, math.ceil(units * each / job_seconds(allowance)))
    return np.diff(np.linspace(0, units, count + 1).round()).astype(int).tolist()


def fill(
    sampled: Places, places: list[Place], work: np.ndarray, shares: np.ndarray, allowance: float
) -> list[Chunk]:
    """Add chunks, always to the place furthest behind its share, until the allowance is gone."""
    latest = [sampled.chunks[place][-1] for place in places]
    per_sample = [sampled.work([chunk]) / chunk.count for chunk in latest]
    usual = job_seconds(max(0, allowance))
    sampled.affordable = {
        place: usual / each for place, each in zip(places, per_sample, strict=True)
    }
    queue = sorted((work[i] / shares[i], i) for i in range(len(places)))
    chunks = []
    while queue:
        behind, i = heapq.heappop(queue)
        if places[i] in sampled.refused:
            continue
        cost = per_sample[i] * sampled.following(places[i]).count
        if cost > allowance:
            break
        allowance -= cost
        chunks.append(sampled.extend(places[i]))
        heapq.heappush(queue, (behind + cost / shares[i], i))
    return chunks
