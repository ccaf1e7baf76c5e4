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

from critsweep.sims.packing import pack, unpack

VERSION = 1  # in job keys: raise it when the counts change
_LARGEST_TABLE = 1 << 22
_MOST_MOTIFS = 1296
_BYTES_PER_BATCH = 1 << 16  # stays in cache


@dataclass(frozen=True, eq=False)
class Motifs:
    states: int
    interchangeable: tuple[int, ...]
    table: np.ndarray  # the motif of each pattern, for each choice of commonest state
    names: tuple[str, ...]

    def count(self, packed: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """How often each motif occurs in each configuration."""
        from critsweep.sims.features.motif_counter import tally_bits, tally_codes

        sites = math.prod(shape)
        counts = np.zeros((len(packed), len(self.names)), np.uint32)
        batch = max(1, _BYTES_PER_BATCH // packed.shape[1])
        for start in range(0, len(packed), batch):
            rows = packed[start : start + batch]
            if self.states == 2:
                tally_bits(_words(rows), *_wrapping(shape), sites, self.table, counts[start:])
                continue
            lattice = np.ascontiguousarray(unpack(rows, shape, self.states))
            codes = lattice.astype(np.uint32)
            for axis in range(1, lattice.ndim):
                codes *= self.states
                codes += np.roll(lattice, -1, axis)
            candidates = np.array(self.interchangeable, np.uint8)
            flat = lattice.reshape(-1, sites), codes.reshape(-1, sites)
            tally_codes(*flat, candidates, self.table, counts[start:])
        return counts.astype(np.min_scalar_type(sites))


def _words(packed: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(packed), -(-packed.shape[1] // 8) * 8), np.uint8)
    padded[:, : packed.shape[1]] = packed
    return padded.view(np.uint64)


@cache
def _wrapping(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """For each axis: the distances in bits to the next site and round the edge, and the edge."""
    strides = np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])
    indices = np.indices(shape, sparse=True)
    edges = [np.broadcast_to(i == n - 1, shape) for i, n in zip(indices, shape, strict=True)]
    return np.stack([strides, strides * (1 - np.array(shape))], 1), _words(pack(np.array(edges), 2))


@cache
def motifs_of(site_values: tuple[int, ...], interchangeable: tuple[int, ...], axes: int) -> Motifs:
    states, stencil = len(site_values), axes + 1
    if (
        max(1, len(interchangeable)) * states**stencil > _LARGEST_TABLE
        or (states - len(interchangeable)) ** stencil > _MOST_MOTIFS
    ):
        raise ValueError(f"{states} states on {axes} axes make too many local patterns to count")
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
