"""Energy and order parameter of spin configurations, and their random relabelling."""

import numpy as np

from critsweep.sims.samplers.kernels.jit import kernel
from critsweep.sims.samplers.kernels.simd import bytes_holding, equal_bytes, popcount
from critsweep.sims.samplers.potts.spin_system import SpinSystem, Strips, strips

_ALL = np.uint64(2**64 - 1)


def measure(system: SpinSystem, spins: np.ndarray) -> np.ndarray:
    """Energy and order parameter per site, on the first axis. `spins` is from `blank_spins`."""
    counts = np.empty((3, *spins.shape[:-1]))
    bonds = strips(system.graph)
    _count(spins.reshape(-1), system.sites, system.q, bonds, counts.reshape(3, -1))
    equal, largest, last = counts / system.sites
    energy = system.offset - system.coupling * equal - system.field * last
    return np.stack([energy, (system.q * largest - 1) / (system.q - 1)])


def relabel(spins: np.ndarray, q: int, rng: np.random.Generator) -> None:
    """Apply an independent random permutation of the states to each configuration, in place."""
    rows = spins.reshape(-1, spins.shape[-1])
    if q == 2:
        rows ^= rng.integers(2, size=(len(rows), 1), dtype=np.uint8)
    else:
        _translate(
            rows, rng.permuted(np.tile(np.arange(q, dtype=np.uint8), (len(rows), 1)), axis=1)
        )


@kernel
def _count(spins: np.ndarray, sites: int, q: int, bonds: Strips, out: np.ndarray) -> None:
    """Equal pairs, and the populations of the commonest state and of the last."""
    start, offset, mask = bonds
    whole = (sites - 1) // 64 * 64
    tail = _ALL >> np.uint64(whole + 64 - sites)
    for row in range(out.shape[1]):
        first = row * sites
        equal = 0
        for strip in range(len(start)):
            site = first + start[strip]
            equal += popcount(equal_bytes(spins, site, site + offset[strip]) & mask[strip])
        largest, rest = 0, sites
        for state in range(q - 1):
            population = popcount(bytes_holding(spins, first + whole, np.uint8(state)) & tail)
            for site in range(first, first + whole, 64):
                population += popcount(bytes_holding(spins, site, np.uint8(state)))
            largest = max(largest, population)
            rest -= population
        out[0, row], out[1, row], out[2, row] = equal, max(largest, rest), rest


@kernel
def _translate(rows: np.ndarray, tables: np.ndarray) -> None:
    for row in range(len(rows)):
        for site in range(rows.shape[1]):
            rows[row, site] = tables[row, rows[row, site]]
