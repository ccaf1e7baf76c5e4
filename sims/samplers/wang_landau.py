"""A bias that rises wherever the walkers are, until they are everywhere (Wang and Landau 2001)."""

import numpy as np

from critsweep.sims.samplers.generated.sweeps import NODES
from critsweep.sims.samplers.generated.tracing import LANES

_MOST_BINS = NODES // 8


class Flattener:
    """Positions run from 0 to 1."""

    def __init__(self, span: float) -> None:
        self.top = int(np.clip(span, 1, _MOST_BINS - 1))  # the last bin. None is narrower than 1.
        self.levels, self.visits, self.moments = np.zeros((3, self.top + 1))
        self.shares = np.ones(self.top + 1)  # of the time
        self.extents = np.full((2, LANES), [[self.top], [0]])  # each walker's, in bins

    def favour_canonical(self) -> None:
        """Give a third of the time to where the samples come from."""
        weights = self.shares * np.exp(self.levels - self.levels.max())
        shares = 1 + len(weights) / 2 * weights / weights.sum()
        self.levels -= np.log(shares / self.shares)
        self.shares = shares

    def raised(self, positions: np.ndarray, gain: float) -> np.ndarray:
        """The bias at each of the kernel's nodes, after these visits."""
        bins, count = (positions * self.top).round().astype(int), self.top + 1
        visits = np.bincount(bins, minlength=count)
        self.visits += visits
        self.moments += np.bincount(bins, positions, count)
        self.levels += gain * count / _MOST_BINS * visits / self.shares
        # A discrete spectrum leaves bins empty, and fills others at one edge. So a level holds
        # where its visits were, and empty bins that a walker has passed take what lies between.
        seen = np.flatnonzero(self.visits)
        knots = np.linspace(0, 1, count)
        knots[seen] = self.moments[seen] / self.visits[seen]
        self.extents = np.array(
            [np.minimum(self.extents[0], bins), np.maximum(self.extents[1], bins)]
        )
        every = np.arange(count)[:, None]
        empty = ((self.extents[0] < every) & (every < self.extents[1])).any(1) & (self.visits == 0)
        self.levels[empty] = np.interp(knots[empty], knots[seen], self.levels[seen])
        return np.interp(np.linspace(0, 1, NODES), knots, self.levels)
