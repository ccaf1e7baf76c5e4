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
_MOST_ROUNDS = 12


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


def pieces(units: int, each: float, allowance: float) -> list[int]:
    """So many units of work, of `each` seconds, as jobs. A larger round has more jobs, for more
    workers, and longer ones, so that its files stay few."""
    count = min(units, math.ceil(units * each / math.sqrt(allowance)))
    return np.diff(np.linspace(0, units, count + 1).round()).astype(int).tolist()


def fill(
    sampled: Places, places: list[Place], work: np.ndarray, shares: np.ndarray, allowance: float
) -> list[Chunk]:
    """Add chunks, always to the place furthest behind its share, until the allowance is gone."""
    latest = [sampled.chunks[place][-1] for place in places]
    per_sample = [sampled.work([chunk]) / chunk.count for chunk in latest]
    queue = sorted((work[i] / shares[i], i) for i in range(len(places)))
    chunks = []
    while queue:
        behind, i = heapq.heappop(queue)
        if (
            sum(chunk.count for chunk in sampled.chunks[places[i]]) >= sampled.most_samples
            or places[i] in sampled.refused
        ):
            continue
        cost = per_sample[i] * sampled.following(places[i]).count
        if cost > allowance:
            break
        allowance -= cost
        chunks.append(sampled.extend(places[i]))
        heapq.heappush(queue, (behind + cost / shares[i], i))
    return chunks
