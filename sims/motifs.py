"""Local patterns, counted once where a configuration is made.

A convolution followed by global average pooling is a linear function of the histogram of local
patterns, so a network on that histogram is tiny and serves every size. A motif is a site and its
next neighbour along each axis, with interchangeable states named by role: `A` is the commonest
one in the configuration, and `b`, `c`, ... are any others, in order of appearance.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from critsweep.sims.packing import unpack

_LARGEST_TABLE = 1 << 22
_MOST_MOTIFS = 1296
_SITES_PER_BATCH = 1 << 18  # stays in cache


@dataclass(frozen=True, eq=False)
class Motifs:
    states: int
    interchangeable: tuple[int, ...]
    table: np.ndarray  # the motif of each pattern, for each choice of commonest state
    names: tuple[str, ...]

    def count(self, packed: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """How often each motif occurs in each configuration."""
        from critsweep.sims.motif_counter import tally

        sites = math.prod(shape)
        counts = np.zeros((len(packed), len(self.names)), np.uint32)
        code_type = np.min_scalar_type(self.table.shape[1] - 1)
        candidates = np.array(self.interchangeable, np.uint8)
        batch = max(1, _SITES_PER_BATCH // sites)
        for start in range(0, len(packed), batch):
            lattice = unpack(packed[start : start + batch], shape, self.states)
            codes = lattice.astype(code_type)
            for axis in range(1, lattice.ndim):
                codes *= self.states
                codes += np.roll(lattice, -1, axis)
            flat = np.ascontiguousarray(lattice).reshape(-1, sites)
            tally(flat, codes.reshape(-1, sites), candidates, self.table, counts[start:])
        return counts.astype(np.min_scalar_type(sites))

    def symmetry_breaking(self) -> np.ndarray:
        """The projector onto the part of a histogram that knows which state is the commonest.

        The rest, which holds the energy, survives relabelling. What is kept vanishes in a
        symmetric phase of infinite size.
        """
        n = len(self.names)
        relabelled = np.zeros((n, n))
        _, first = np.unique(self.table[0], return_index=True)
        for other in self.table:
            relabelled[np.arange(n), other[first]] += 1 / len(self.table)
        return np.eye(n) - relabelled


def check_motifs(states: int, interchangeable: tuple[int, ...], axes: int) -> None:
    distinct = states - len(interchangeable)
    if (
        max(1, len(interchangeable)) * states ** (axes + 1) > _LARGEST_TABLE
        or distinct ** (axes + 1) > _MOST_MOTIFS
    ):
        raise ValueError(f"{states} states on {axes} axes make too many local patterns to count")


@cache
def motifs_of(site_values: tuple[int, ...], interchangeable: tuple[int, ...], axes: int) -> Motifs:
    states, stencil = len(site_values), axes + 1
    patterns = np.indices((states,) * stencil).reshape(stencil, -1).T
    # Roles: a fixed state keeps its index; then comes the commonest; then the others, each by the
    # place where it first appears.
    first_seen = (patterns[:, :, None] == patterns[:, None, :]).argmax(axis=2)
    anonymous = np.where(np.isin(patterns, interchangeable), states + 1 + first_seen, patterns)
    roles = np.stack([np.where(patterns == s, states, anonymous) for s in interchangeable or (-1,)])
    alphabet = (states + 1 + stencil,) * stencil
    keys, table = np.unique(np.ravel_multi_index(tuple(roles.T), alphabet).T, return_inverse=True)
    names = tuple(
        _name(motif, site_values) for motif in np.transpose(np.unravel_index(keys, alphabet))
    )
    table = np.ascontiguousarray(table.reshape(len(roles), -1), np.uint16)
    return Motifs(states, interchangeable, table, names)


def _name(roles: np.ndarray, site_values: tuple[int, ...]) -> str:
    others = sorted(set(roles[roles > len(site_values)]))
    symbols = dict(enumerate([*map(str, site_values), "A"])) | dict(
        zip(others, "bcdefgh", strict=False)
    )
    return " ".join(symbols[role] for role in roles)
