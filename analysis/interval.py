"""The search for the widest labelled intervals, [start, lower] ∪ [upper, end].

Both papers move each bound halfway to the current crossing (Siamese paper, Eq. 11), keep it if
99% of the configurations there are assigned to their own phase, and otherwise step back.
"""

from dataclasses import dataclass

import numpy as np

from critsweep.analysis.crossing import Curve

CONFIDENCE = 0.99

Bounds = tuple[int, int]  # grid indices of `lower` and `upper`


def confident(curve: Curve, bounds: Bounds) -> bool:
    """Whether the 99% rule holds at both bounds, where it is hardest to meet."""
    lower, upper = ((curve.outputs[i] > 0.5) == curve.falls for i in bounds)
    return bool(min(lower.mean(), (~upper).mean()) >= CONFIDENCE)


@dataclass(frozen=True)
class IntervalSearch:
    grid: np.ndarray
    proposal: Bounds
    accepted: Bounds | None = None
    rejected: tuple[float, float] = (np.inf, -np.inf)  # the last proposal known to fail

    def accepts(self, p_c: float | None, is_confident: bool) -> bool:
        # The first interval has nowhere to step back to. The user vouches for it.
        return p_c is not None and (is_confident or self.accepted is None)

    def after(self, p_c: float | None, is_confident: bool) -> "IntervalSearch | None":
        """The search once the proposal has been trained, or None when it can go no further."""
        if p_c is not None and self.accepts(p_c, is_confident):
            accepted, rejected = self.proposal, self.rejected
            targets = min(p_c, rejected[0]), max(p_c, rejected[1])
        elif self.accepted is None:
            return None
        else:
            # Both bounds step back. One that went on alone would push the crossing ahead of it,
            # and follow it, without ever breaking the rule.
            accepted = self.accepted
            targets = rejected = self.grid[self.proposal[0]], self.grid[self.proposal[1]]
        lower, upper = (self._halfway(accepted[side], targets[side], side) for side in (0, 1))
        if (lower, upper) == accepted:
            return None
        return IntervalSearch(self.grid, (lower, upper), accepted, rejected)

    def _halfway(self, bound: int, target: float, side: int) -> int:
        """The last grid point within half the way from `bound` to `target`, never further out."""
        middle = (self.grid[bound] + target) / 2
        slack = 1e-9 * np.ptp(self.grid)
        if side == 0:
            return max(bound, int(np.searchsorted(self.grid, middle + slack)) - 1)
        return min(bound, int(np.searchsorted(self.grid, middle - slack)))
