"""Turns that are their own inverse, applied to some sites only: to clusters, or to sublattices."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from critsweep.sims.declared.disorder import generic, term_variants
from critsweep.sims.declared.hamiltonian import Hamiltonian, Term
from critsweep.sims.declared.lattices import Lattice, Place
from critsweep.sims.declared.spins import Spin
from critsweep.sims.declared.symmetries import Symmetries, exchange, symmetries

_MOST_TRIED = 10  # involutions, for a symmetry on sublattices
_MOST_TERM_SITES = 8
_MOST_SITES = 1100  # of the lattice on which such symmetries are solved for


def _involutions(spin: Spin, turns: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Exchanges of states, or mirrors."""
    if spin.q:
        return [t for t in turns if np.all(t[t] == spin.turns[0]) and np.any(t != spin.turns[0])]
    return [t for t in turns if np.allclose(t, t.T) and np.isclose(t.trace(), len(t) - 2)]


@lru_cache(64)
def cluster_mirrors(hamiltonian: Hamiltonian) -> tuple[Symmetries, list[np.ndarray]]:
    """The symmetries of the pair terms, and those of them that embed an unfrustrated Ising model.

    Terms on one site need not be symmetric: they pin clusters. Terms on three allow none.
    """
    if hamiltonian.disordered:
        return _disordered_mirrors(hamiltonian)
    pairs = replace(hamiltonian, terms=tuple(t for t in hamiltonian.terms if t.sites > 1))
    found, spin = symmetries(pairs), hamiltonian.spin
    if {term.sites for term in pairs.terms} != {2}:
        return found, []
    candidates = _involutions(spin, found.turns)
    if spin.q > 5:
        candidates += [exchange(spin.q, *each[:2]) for each in found.classes]
    states, balanced = spin.probes(1)[0, :256], {}
    mirrors = []
    for mirror in candidates:
        images, signs = spin.turned(mirror, states), {}
        for members in set(pairs.interactions.values()):
            gain = pairs.joint(members, [states, images]) - pairs.joint(members, [states, states])
            signs[members] = np.sign(gain[1].sum() or gain[0].sum().round(9))
        bonds = tuple((p, signs[m] < 0) for p, m in pairs.interactions.items() if signs[m])
        if bonds not in balanced:
            balanced[bonds] = bool(bonds) and two_colours(hamiltonian.lattice, 4, bonds) is not None
        mirrors += [mirror] * balanced[bonds]
    return found, mirrors


def _disordered_mirrors(hamiltonian: Hamiltonian) -> tuple[Symmetries, list[np.ndarray]]:
    """Couplings that may take either sign frustrate, and random fields pin every large cluster."""
    whole, spin = generic(hamiltonian), hamiltonian.spin
    (found, mirrors), states = cluster_mirrors(whole), spin.probes(1)[0, :256]

    def keeps_sign(term: Term, mirror: np.ndarray) -> bool:
        gains = [
            np.sum(whole.value(each, [states, spin.turned(mirror, states)]))
            - np.sum(whole.value(each, [states, states]))
            for each in term_variants(term)
        ]
        return all(each.weights for _, each in term.random) and min(gains) * max(gains) > -1e-9

    pairs = [term for term in hamiltonian.terms if term.sites == 2]
    kept = [m for m in mirrors if all(keeps_sign(term, m) for term in pairs)]
    return found, [mirror for mirror in kept if symmetries(whole).holds(mirror)]


def two_colours(
    lattice: Lattice, size: int, bonds: Iterable[tuple[Place, bool]]
) -> np.ndarray | None:
    """A colour for each site, unlike across the bonds marked True and alike across the others."""
    from scipy.sparse import coo_array, csgraph

    # Each site has a node for each colour. Frustration joins a site's two nodes.
    ends = [2 * lattice.numbers(size, place) + [0, unlike] for place, unlike in bonds]
    edges, nodes = np.concatenate([*ends, *(each ^ 1 for each in ends)]), 2 * lattice.sites(size)
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), (nodes, nodes))
    one, other = csgraph.connected_components(graph, directed=False)[1].reshape(-1, 2).T
    return None if np.any(one == other) else one > other


@lru_cache(64)
def sublattice_flips(
    hamiltonian: Hamiltonian, size: int
) -> tuple[int, list[tuple[np.ndarray, np.ndarray]]]:
    """Symmetries that flip some sites only, such as two sublattices of the Baxter–Wu model.

    Returns a period, and involutions. Each has a basis, over GF(2), of the sets of sites that it
    may flip in a lattice of that period.
    """
    lattice, spin, found = hamiltonian.lattice, hamiltonian.spin, symmetries(hamiltonian)
    periods = (size, *(math.gcd(size, n) for n in (12, 6, 2, 1)))
    period = next(p for p in periods if lattice.sites(p) <= _MOST_SITES)
    if max(term.sites for term in hamiltonian.terms) > _MOST_TERM_SITES:
        return period, []
    candidates = spin.turns if spin.q else [*map(np.diag, 1 - 2 * np.eye(spin.components))]
    flips = _involutions(spin, candidates)[:_MOST_TRIED]
    flips += [-np.eye(spin.components)] * (not spin.q)
    result = []
    for flip in flips:
        checks = {m: _parities(found, m, flip) for m in set(hamiltonian.interactions.values())}
        rows = tuple(
            tuple(itertools.compress(sites, check))
            for sites, members in hamiltonian.interactions.items()
            for check in checks[members]
        )
        basis = _null_space(lattice, period, rows)
        result += [(flip, basis)] * (not basis.all())  # flipping all sites is an ordinary turn
    return period, result


def _parities(found: Symmetries, members: tuple, flip: np.ndarray) -> list[np.ndarray]:
    """The subsets of an interaction's sites in which an even number must be flipped."""
    turns = found.hamiltonian.spin.turns[0], flip
    subsets = np.array(list(itertools.product((0, 1), repeat=len(members[0][1]))))
    free = np.array([each for each in subsets if found.same(members, [turns[n] for n in each])])
    checks = subsets[~(subsets @ free.T % 2).any(1)][1:]
    return list({check.argmax(): check for check in checks}.values())  # a basis of them


@lru_cache(64)
def _null_space(lattice: Lattice, period: int, checks: tuple[Place, ...]) -> np.ndarray:
    sites, pivots = lattice.sites(period), {}  # type: int, dict[int, int]
    for check in checks:
        for numbers in lattice.numbers(period, check).tolist():
            row = 0
            for site in numbers:
                row ^= 1 << site
            while row and row.bit_length() - 1 in pivots:
                row ^= pivots[row.bit_length() - 1]
            if row:
                pivots[row.bit_length() - 1] = row
    basis, ascending = [], sorted(pivots.items())
    for free in sorted(set(range(sites)) - set(pivots)):
        vector = 1 << free
        for site, row in ascending:
            vector |= ((row & vector).bit_count() & 1) << site
        basis.append([vector >> site & 1 for site in range(sites)])
    return np.array(basis, bool).reshape(-1, sites)
