"""Whether any configuration escapes the `forbid` terms, and whether single changes link all."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from critsweep.sims.declared.hamiltonian import Hamiltonian

_PERIODS = range(1, 9)
_MOST_SITES = 5000  # of a lattice that is searched
_MOST_STEPS = 4000  # of one search, beyond a step a site


def check_allowed(hamiltonian: Hamiltonian, size: int | None = None) -> None:
    """Raises ValueError, naming the term that leaves no state at this size, or at any."""
    constraints = hamiltonian.constraints
    if not constraints or _allows(replace(hamiltonian, terms=constraints), size):
        return
    count = next(
        n
        for n in range(1, len(constraints) + 1)
        if not _allows(replace(hamiltonian, terms=constraints[:n]), size)
    )
    where = f" at size {size}" if size else ""
    company = ", with the forbids before it" * (count > 1)
    raise ValueError(f"{constraints[count - 1].label}: no allowed state was found{where}{company}")


def _allows(hamiltonian: Hamiltonian, size: int | None) -> bool:
    periods = [p for p in _PERIODS if not size or size % p == 0] + [size] * bool(size)
    return any(_search(hamiltonian, period) for period in periods)


@lru_cache(256)
def _search(hamiltonian: Hamiltonian, period: int) -> bool:
    """Backtracking over the sites of a small periodic lattice, in order."""
    lattice, states = hamiltonian.lattice, hamiltonian.spin.landmarks
    sites = lattice.sites(period)
    if sites > _MOST_SITES:
        return False
    completed: list[list] = [[] for _ in range(sites)]  # the places whose last site this is
    for term in hamiltonian.terms:
        for place in term.places:
            for row in lattice.numbers(period, place).tolist():
                completed[max(row)].append((hamiltonian.terms.index(term), row))

    @lru_cache(None)
    def forbidden(term: int, held: tuple[int, ...]) -> set[int]:
        """The states that the site marked −1 may not take."""
        spins = [states if n < 0 else states[[n] * len(states)] for n in held]
        return set(np.flatnonzero(hamiltonian.value(hamiltonian.terms[term], spins)).tolist())

    chosen: list[int] = []
    untried: list[list[int]] = []
    for _ in range(sites + _MOST_STEPS):
        site = len(chosen)
        if site == sites:
            return True
        if len(untried) == site:
            held = (
                (t, tuple(chosen[n] if n < site else -1 for n in row)) for t, row in completed[site]
            )
            barred = set().union(*(forbidden(*each) for each in held))
            untried.append([n for n in range(len(states))[::-1] if n not in barred])
        if untried[-1]:
            chosen.append(untried[-1].pop())
        elif site == 0:
            break
        else:
            untried.pop()
            chosen.pop()
    return False


@lru_cache(256)
def connected(hamiltonian: Hamiltonian) -> bool:
    """Whether one-site changes provably lead from every allowed configuration to every other.

    They do if some state, such as a vacancy, can replace any other without breaking a constraint.
    Constraints on single sites leave a choice that is the same whatever the neighbours hold.
    """
    spin, safe = hamiltonian.spin, np.ones(len(hamiltonian.spin.landmarks), bool)
    if all(term.sites == 1 for term in hamiltonian.constraints):
        return bool(spin.q) or not hamiltonian.constraints
    for term in hamiltonian.constraints:
        probes = spin.probes(term.sites)
        if probes.shape[1] != math.pow(spin.q, term.sites):
            return False
        table = np.empty((spin.q,) * term.sites, bool)
        table[tuple(probes)] = hamiltonian.value(term, probes)
        for site in range(term.sites):
            rows = np.moveaxis(table, site, 0).reshape(spin.q, -1)
            safe &= ~(rows & ~rows.all(0)).any(1)
    return bool(safe.any())
