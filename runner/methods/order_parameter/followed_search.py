"""A search that takes its order parameter from a neighbouring cut of the phase diagram."""

from collections.abc import Sequence

import numpy as np

from critsweep.analysis.estimate import Unanswerable
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.adaptive_search import AdaptiveSearch
from critsweep.runner.methods.order_parameter.records import Order
from critsweep.runner.methods.order_parameter.scan import Scan
from critsweep.runner.methods.order_parameter.search import Search
from critsweep.runner.store.files import Store

_WITHIN = 0.9  # of an order parameter's square, that lies in another's span


def leaders_among(searches: Sequence[Search]) -> list[Search]:
    """One for each order that was found. Where noise has lumped two together, they go singly."""
    found = [s for s in searches if isinstance(s, AdaptiveSearch) and not s.record.refusal]
    leaders: list[Search] = []
    for search in sorted(found, key=lambda each: each.places.weights.size):
        if not any(_holds(search, leader) for leader in leaders):
            leaders.append(search)
    return leaders


def _holds(search: Search, other: Search) -> bool:
    ours, theirs = search.places, other.places
    if ours.keep != theirs.keep or search.ordered_below != other.ordered_below:
        return False
    if not ours.modes:
        return True
    inside = np.linalg.qr(ours.weights)[0].T @ theirs.weights
    return bool(np.square(inside).sum() > _WITHIN * np.square(theirs.weights).sum())


class FollowedSearch(AdaptiveSearch):
    def __init__(
        self, system: System, store: Store, leader: Search, known: Sequence[Search]
    ) -> None:
        """`known` holds all that this cut follows. Any other order needs a search of its own."""
        super().__init__(system, store, small=True)
        self.leader, self.orders = leader, len(known)
        self.known = [search.places.modes for search in known if search.places.modes]

    def _learn(self, scan: Scan) -> Stage[None]:
        if not scan.lies_within(self.known):
            raise Unanswerable("an order appears that the neighbouring cuts lack")
        self.ordered_below = self.leader.ordered_below
        yield from self._take(scan, self.leader.places.keep)
        self._steer(self.leader.trials)

    def _order(self) -> Order | None:
        return self.leader.record.order if self.trials else None
