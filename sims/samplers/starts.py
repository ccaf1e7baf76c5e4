"""Where chains begin: in the best ordered states that can be found, and cooled from disorder."""

import math
from functools import lru_cache

import numpy as np

from critsweep.sims.declared.hamiltonian import Hamiltonian
from critsweep.sims.declared.scale import HOTTEST
from critsweep.sims.samplers.chains import Chains
from critsweep.sims.samplers.generated.tracing import LANES
from critsweep.sims.samplers.replicas import Replicas

_FROZEN = 60  # β × the scale, at which hardly anything moves
_SMALL = 600  # sites of a lattice on which patterns are looked for
_NEGLIGIBLE = 12  # ln of a ratio of weights
STRETCHES = 24  # of an anneal
_LOOKS = 8  # sweeps between two looks at the energy, in an anneal


def penalty_at(replicas: Replicas, beta: float) -> float:
    """One that no gain of energy outweighs, and yet a chain can pass through."""
    return 4 * beta * replicas.scale


def freeze(replicas: Replicas, beta: float, sweeps: int) -> np.ndarray:
    """Cool from β to a halt. Returns each lane's action there."""
    coldest = max(beta, _FROZEN / replicas.scale)
    for each in np.geomspace(beta, coldest, 32):
        replicas.sweep(-(-sweeps // 32), each, penalty_at(replicas, each))
    return replicas.action(coldest, 1e3 * coldest * replicas.scale * replicas.sites) / coldest


def cold_starts(chains: Chains) -> tuple[np.ndarray, float]:
    """For half the lanes: the ordered states whose energy leaves them any weight, and the least."""
    states, energies = _ordered_states(chains.hamiltonian, chains.size)
    order = np.argsort(energies, kind="stable")
    rivals = order[chains.beta * (energies[order] - energies.min()) < _NEGLIGIBLE]
    return states[np.resize(rivals, LANES // 2)], float(energies.min())


@lru_cache(16)
def _ordered_states(hamiltonian: Hamiltonian, size: int) -> tuple[np.ndarray, ...]:
    """Small lattices order without defects. Their patterns are repeated over the large one."""
    lattice, least = hamiltonian.lattice, hamiltonian.smallest_size
    periods = [
        least,
        *(p for p in range(least + 1, min(size, 12) + 1) if lattice.sites(p) <= _SMALL),
    ]
    kinds: dict[tuple, tuple[int, np.ndarray]] = {}  # by their terms, and those that fit first
    for period in sorted(periods, key=lambda p: size % p > 0):
        for key, pattern in _patterns(hamiltonian, period).items():
            kinds.setdefault((*key, size % period > 0), (period, pattern))
    ranked = sorted(kinds)
    chosen = [key for key in ranked if not key[-1]][: LANES // 2]
    chosen = ((chosen + [key for key in ranked if key not in chosen]) * LANES)[:LANES]
    replicas = Replicas(hamiltonian, size, np.random.default_rng(0))
    replicas.place(
        np.array([state[lattice.tiling(size, p)] for p, state in map(kinds.__getitem__, chosen)])
    )
    energies = freeze(replicas, _FROZEN / 2 / replicas.scale, 64)
    expected = np.array([key[0] for key in chosen]) * replicas.scale
    seamless = np.flatnonzero(energies / replicas.sites < expected + 0.1 * replicas.scale / size)
    keys = _keys(replicas, energies)
    distinct = {keys[n]: n for n in [*seamless[::-1], energies.argmin()]}
    return replicas.states[list(distinct.values())], energies[list(distinct.values())]


def lowest(replicas: Replicas, energies: np.ndarray) -> tuple[np.ndarray, float]:
    best = np.flatnonzero(energies <= energies.min() + 1e-6 * replicas.scale)
    return replicas.states[np.resize(best, LANES)], float(energies.min())


@lru_cache(256)
def _patterns(hamiltonian: Hamiltonian, period: int) -> dict[tuple, np.ndarray]:
    """Frozen states of a small lattice."""
    replicas = Replicas(hamiltonian, period, np.random.default_rng(period))
    patterns: dict[tuple, np.ndarray] = {}
    for sweeps in (1024, 32):  # a quench finds the rivals that an anneal passes by
        replicas.randomise()
        energies = freeze(replicas, 0.3 / replicas.scale, sweeps)
        keys, states = _keys(replicas, energies), replicas.states
        for lane in np.argsort(energies, kind="stable"):
            patterns.setdefault(keys[lane], states[lane])
    return patterns


def _keys(replicas: Replicas, energies: np.ndarray) -> list[tuple]:
    """What tells frozen states apart: their energy and terms, for a site, in units of the scale."""
    keys = np.vstack([energies, replicas.terms()]).T / (replicas.sites * replicas.scale)
    return list(map(tuple, keys.round(5 if replicas.hamiltonian.spin.q else 1).tolist()))


def anneal(chains: Chains, sweeps: int, dwell: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cool every lane from disorder to the chains' β, with shares `dwell` of the time on the way.

    Returns the lanes that keep any weight, and shares that linger where the energy fell fastest.
    A lane that is caught with a domain wall has had too much energy all the way down, which its
    weight records (Neal 2001). Where two phases coexist, lanes in both keep theirs.
    """
    marks = np.geomspace(min(chains.beta, 1 / (HOTTEST * chains.scale)), chains.beta, STRETCHES + 1)
    times = np.cumsum([0, *dwell]) / dwell.sum()
    betas = np.interp(np.linspace(0, 1, max(32, sweeps // _LOOKS)), times, marks)
    chains.randomise()
    chains.advance(2 * _LOOKS, betas[0])
    energies = []
    for beta in betas[:-1]:
        chains.advance(_LOOKS, beta)
        energies.append(chains.action(1.0, 0.0))
    steps = -np.diff(betas)[:, None] * energies
    weights = steps.sum(0)
    noise = math.sqrt(np.median(np.square(np.diff(steps, axis=0)).sum(0)) / 2)
    falls = np.diff(np.interp(marks, betas[:-1], np.mean(energies, axis=1))) * marks[1:]
    steepness = np.square(falls) / (np.square(falls).mean() or 1)
    kept = np.flatnonzero(weights >= weights.max() - _NEGLIGIBLE - 3 * noise)
    return kept, 0.3 + np.convolve(steepness, [0.5, 0.5])[:STRETCHES]
