"""Directed percolation in 1+1 dimensions, grown from a full row with periodic sides."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from critsweep.sims.declared.rule import Rule
from critsweep.sims.declared.rule_model import DeclaredRule
from critsweep.sims.packing import packed_bytes
from critsweep.sims.protocol import Samples

_DURATION_EXPONENT = 1.58  # the Siamese paper's run length, L^z


def check_probability(value: float) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"a probability must lie in [0, 1], not {value}")


@cache
def _rule(parents: tuple[int, int]) -> Rule:
    active = "one * (count(1) == 1) + two * (count(1) == 2)"
    changes = [
        {"from": 0, "to": 1, "probability": active, "sites": [[x] for x in parents]},
        {"from": 1, "to": 0, "probability": f"1 - ({active})", "sites": [[x] for x in parents]},
    ]
    declaration = {"lattice": "chain", "spin": [0, 1], "parameters": {"one": 0, "two": 0}}
    return DeclaredRule(declaration | {"control": "one", "range": [0, 1], "rule": changes}).rule


@dataclass(frozen=True)
class BondDP:
    """Each bond from an active site to one of its two successors is open with probability p.

    The two sublattices (site + time even, or odd) never meet. By default one is kept, as L/2
    sites a row; `sublattices=2` keeps all L.
    """

    sublattices: int = 1

    # Stored histories are as good as new ones, whichever kernel drew them.
    version, always_named = 1, ("sublattices", "p2")
    control = "p"
    site_values = (0, 1)
    interchangeable = ()
    default_range = (0.0, 1.0)
    seconds_per_site = 4e-10
    pace = 0.5
    check_control = staticmethod(check_probability)

    def __post_init__(self) -> None:
        if self.sublattices not in (1, 2):
            raise ValueError(f"sublattices must be 1 or 2, not {self.sublattices}")

    def shape(self, size: int) -> tuple[int, int]:
        if size < 2 or size % 2:
            raise ValueError(f"directed percolation needs an even size of 2 or more, not {size}")
        return math.ceil(size**_DURATION_EXPONENT) + 1, size * self.sublattices // 2

    def activation(self, p: float) -> tuple[float, float]:
        """The chance that a site is active, given one active parent and given two."""
        return p, p * (2 - p)

    def sample(self, size: int, control: float, count: int, rng: np.random.Generator) -> Samples:
        from critsweep.sims.samplers.rules.histories import histories

        rows, width = shape = self.shape(size)
        chances = dict(zip(("one", "two"), self.activation(float(control)), strict=True))
        # One sublattice has the parents i and i + 1, and is drawn upright by moving it back.
        parents, drift = ((0, 1), 0.5) if self.sublattices == 1 else ((-1, 1), 0)
        words = histories(_rule(parents), chances, shape, count, rng, drift).view(np.uint64)
        return Samples(
            packed=words.view(np.uint8)[:, : packed_bytes(shape, 2)],
            order_parameter=np.bitwise_count(words).sum(axis=1) / (rows * width),
            notes={"work": count * rows * max(width, 32) * self.seconds_per_site},
        )


@dataclass(frozen=True)
class SiteDP(BondDP):
    """A site with any active parent is active with probability p."""

    def activation(self, p: float) -> tuple[float, float]:
        return p, p


@dataclass(frozen=True)
class DomanyKinzel(BondDP):
    """A site is active with probability p if one parent is, and `p2` if both are."""

    p2: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_probability(self.p2)

    def activation(self, p: float) -> tuple[float, float]:
        return p, self.p2
