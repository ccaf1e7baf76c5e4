"""Fortuin–Kasteleyn clusters: tie equal neighbours at random, then recolour every cluster.

Bonds are bits. Sites tied along a row form a run, found by counting bits, so the union–find
forest has a node for each run and sees only the bonds between rows. Node 0 is the ghost spin
that stands for the field.
"""

from typing import NamedTuple

import numpy as np

from critsweep.sims.samplers.kernels.forest import merge
from critsweep.sims.samplers.kernels.jit import inline, kernel
from critsweep.sims.samplers.kernels.random_bits import fill_bernoulli, fill_words, word_buffer
from critsweep.sims.samplers.kernels.simd import (
    WIDTH,
    equal_bytes,
    look_up,
    popcount,
    trailing_zeros,
    widen,
)
from critsweep.sims.samplers.potts.spin_system import SpinSystem, Strips, strips

_ONE = np.uint64(1)
# For each byte, the running count of its set bits, a byte a bit.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_RUNNING = _BITS.cumsum(1, np.uint8).view(np.uint64).ravel()
# Nominal seconds for an update, a site, a run or its first link, and any other link.
_UPDATE, _SITE, _RUN, _MERGE = 220e-9, 0.75e-9, 0.85e-9, 6e-9


class Forest(NamedTuple):
    """Scratch space for one update."""

    run: np.ndarray  # each site's node
    parent: np.ndarray  # never above the node itself
    colour: np.ndarray
    noise: np.ndarray
    noise_halves: np.ndarray  # the same memory, as 32-bit numbers


def make_forest(system: SpinSystem) -> Forest:
    nodes = system.sites + 128
    noise = word_buffer(nodes // 2 + WIDTH)
    run, parent = np.zeros((2, nodes), np.uint32)
    return Forest(run, parent, np.zeros(nodes, np.uint8), noise, noise.view(np.uint32))


def bond_buffer(system: SpinSystem) -> np.ndarray:
    return word_buffer(len(strips(system.graph).start) + 1)


@kernel
def find_equal(spins: np.ndarray, bonds: Strips, equal: np.ndarray) -> int:
    """Mark and count the bonds between equal spins."""
    start, offset, mask = bonds
    total = 0
    for strip in range(len(start)):
        equal[strip] = equal_bytes(spins, start[strip], start[strip] + offset[strip]) & mask[strip]
        total += popcount(equal[strip])
    return total


@kernel
def tie(lanes: np.ndarray, p: float, equal: np.ndarray, tied: np.ndarray) -> int:
    """Tie each equal pair with probability p, and count the ties."""
    fill_bernoulli(lanes, p, tied)
    total = 0
    for strip in range(len(tied)):
        tied[strip] &= equal[strip]
        total += popcount(tied[strip])
    return total


@inline
def _spread(seeds: np.uint64, stretches: np.uint64) -> np.uint64:
    """In each stretch of set bits, those from its first seed upwards. A carry finds them."""
    seeds &= stretches
    return seeds | (((stretches + seeds) ^ stretches) & stretches)


@kernel
def grow(sites: int, bonds: Strips, tied: np.ndarray, pinned: np.ndarray, forest: Forest) -> tuple:
    """Fill the forest. Sites whose bit in `pinned` is set join the ghost.

    Returns the number of nodes, and the nominal seconds that a whole update takes.
    """
    start, offset, _ = bonds
    run, parent, _, noise, _ = forest
    words = (sites + 63) // 64
    runs = hooks = merges = 0
    for word in range(words):
        heads = ~tied[word]
        for bit in range(0, 64, 8):
            counts = _RUNNING[(heads >> np.uint64(bit)) & np.uint64(255)]
            widen(run, 64 * word + bit, counts, np.uint32(runs))
            runs += int(np.uint8(counts >> np.uint64(56)))
    nodes = np.int64(run[sites - 1]) + 1
    for node in range(nodes):
        parent[node] = node

    # Merges are slow, since each waits for the last. Most links need none: where two runs lie
    # side by side one link is enough, and a run's first link to the row before names its parent.
    pending, row_before, hooked = noise, 0, -1
    for strip in range(words, len(start)):
        here, there = start[strip], start[strip] + offset[strip]
        links, along = tied[strip], tied[np.uint64(here >> 6)]
        if there >= 0:
            index, shift = np.uint64(there >> 6), np.uint64(there & 63)
            beside = (tied[index] >> shift) | (
                tied[index + _ONE] << _ONE << (np.uint64(63) - shift)
            )
            links &= ~_spread(links << _ONE, along & beside)
        row_before = row_before or min(offset[strip], 0)
        if offset[strip] == row_before < 0 and here > hooked:
            hooked = here
            # A run that began in the last word may have its parent already.
            firsts = links & ~_spread(links << _ONE | _ONE, along)
            links ^= firsts
            hooks += popcount(firsts)
            while firsts:
                bit = trailing_zeros(firsts)
                firsts &= firsts - _ONE
                parent[run[np.uint64(here + bit)]] = run[np.uint64(there + bit)]
        merges += popcount(links)
        pending[strip] = links
    for node in range(nodes):
        parent[node] = parent[parent[node]]
    for strip in range(words, len(start)):
        here, there, links = start[strip], start[strip] + offset[strip], pending[strip]
        while links:
            bit = trailing_zeros(links)
            links &= links - _ONE
            merge(parent, run[np.uint64(here + bit)], run[np.uint64(there + bit)])
    for word in range(len(pinned)):
        links = pinned[word]
        merges += popcount(links)
        while links:
            merge(parent, run[np.uint64(64 * word + trailing_zeros(links))], np.uint32(0))
            links &= links - _ONE
    return nodes, _UPDATE + _SITE * sites + _RUN * (nodes + hooks) + _MERGE * merges


@kernel
def recolour(
    lanes: np.ndarray,
    spins: np.ndarray,
    q: int,
    bonds: Strips,
    tied: np.ndarray,
    pinned: np.ndarray,
    ghost: int,
    forest: Forest,
) -> float:
    """Give each cluster a random state, or `ghost` if it is pinned. Returns the nominal seconds."""
    _, _, colour, noise, noise_halves = forest
    nodes, work = grow(len(spins), bonds, tied, pinned, forest)
    fill_words(lanes, noise[: nodes // 2 + WIDTH])
    for node in range(nodes):
        colour[node] = (np.uint64(noise_halves[node]) * np.uint32(q)) >> np.uint64(32)
    colour[0] = ghost
    paint(spins, nodes, forest)
    return work


@kernel
def paint(spins: np.ndarray, nodes: int, forest: Forest) -> None:
    """Give each site the colour of its root."""
    run, parent, colour, _, _ = forest
    for node in range(nodes):
        colour[node] = colour[parent[node]]
    whole = len(spins) // 16 * 16
    for site in range(0, whole, 16):
        look_up(spins, colour, run, site)
    for site in range(whole, len(spins)):
        spins[site] = colour[run[site]]


@inline
def copy_spins(spins: np.ndarray, out: np.ndarray) -> None:
    """Slice assignment is slower, and takes seconds to compile."""
    for site in range(len(spins)):
        out[site] = spins[site]
