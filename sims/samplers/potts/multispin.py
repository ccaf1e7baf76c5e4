"""Glauber's rule for two states, with 64 replicas in the bits of one word a site.

For two states the rule is a heat bath: a site with k neighbours up ends up with a probability
that depends on k alone. Each k has a mask of independent coins, so no two replicas share a
random number.
"""

import numpy as np

from critsweep.sims.samplers.kernels.jit import inline, kernel
from critsweep.sims.samplers.kernels.random_bits import fill_bernoulli, fill_words, next_uniform
from critsweep.sims.samplers.potts.chain import Chain
from critsweep.sims.samplers.potts.spin_system import SpinSystem, neighbours

_BLOCK = 256  # sites whose coins are drawn together
_BOND_SECONDS, _MASK_SECONDS, _READ_SECONDS = 0.8e-9, 3e-9, 4e-9  # each for one word


def sweep_work(system: SpinSystem) -> float:
    """Nominal seconds for one sweep of one replica."""
    coordination = system.graph.coordination
    masks = coordination + 1 if system.field else coordination // 2
    return (2 * system.bonds * _BOND_SECONDS + masks * system.sites * _MASK_SECONDS) / 64


class MultiSpin(Chain):
    name = "glauber"
    replicas = 64

    @staticmethod
    def fits(system: SpinSystem) -> bool:
        return system.q == 2 and system.graph.coordination in (4, 6)

    def __init__(self, system: SpinSystem, starts: np.ndarray, rng: np.random.Generator) -> None:
        super().__init__(system, starts, rng)
        even = np.uint64(0x5555_5555_5555_5555)
        self.words = starts[0] * even | starts[1] * ~even

    def advance(self, spacing: int, out: np.ndarray) -> float:
        system = self.system
        coordination = system.graph.coordination
        gain = system.coupling * np.arange(-coordination, coordination + 1, 2) + system.field
        up = np.exp(-np.logaddexp(0, -gain / system.temperature))
        coins = np.empty((coordination + 1, _BLOCK), np.uint64)
        table = neighbours(system.graph)
        field = system.field / system.temperature
        _advance(self.lanes, self.words, up, field, table, coins, spacing, out)
        return out.shape[1] * (64 * spacing * sweep_work(system) + _READ_SECONDS * system.sites)


@inline
def _choose(condition: np.uint64, if_clear: np.uint64, if_set: np.uint64) -> np.uint64:
    return if_clear ^ (condition & (if_clear ^ if_set))


@inline
def _add(a: np.uint64, b: np.uint64, c: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Sum and carry."""
    return a ^ b ^ c, _choose(a ^ b, a, c)


@kernel
def _toss(lanes: np.ndarray, up: np.ndarray, symmetric: bool, coins: np.ndarray) -> None:
    coordination = len(up) - 1
    for k in range(len(up)):
        if not symmetric or 2 * k < coordination:
            fill_bernoulli(lanes, up[k], coins[k])
        elif 2 * k == coordination:
            fill_words(lanes, coins[k])
        else:
            # A replica reads only one of a site's masks, so they may depend on each other.
            for slot in range(_BLOCK):
                coins[k, slot] = ~coins[coordination - k, slot]


@kernel
def _advance(
    lanes: np.ndarray,
    words: np.ndarray,
    up: np.ndarray,
    field: float,
    neighbours: np.ndarray,
    coins: np.ndarray,
    spacing: int,
    out: np.ndarray,
) -> None:
    sites, coordination = neighbours.shape
    unused = 0
    for time in range(out.shape[1]):
        for _ in range(spacing):
            for site in range(sites):
                if unused == 0:
                    _toss(lanes, up, field == 0, coins)
                    unused = _BLOCK
                unused -= 1
                slot = np.uint64(unused)
                # Count the neighbours that are up, in binary. The one just updated comes last.
                low, carry = _add(
                    words[neighbours[site, 1]],
                    words[neighbours[site, 2]],
                    words[neighbours[site, 3]],
                )
                more, top = np.uint64(0), coins[4, slot]
                if coordination == 6:
                    low, more = _add(low, words[neighbours[site, 4]], words[neighbours[site, 5]])
                ones, last = _add(low, np.uint64(0), words[neighbours[site, 0]])
                twos, fours = _add(carry, more, last)
                if coordination == 6:
                    top = _choose(twos, _choose(ones, top, coins[5, slot]), coins[6, slot])
                under_two = _choose(ones, coins[0, slot], coins[1, slot])
                under_four = _choose(twos, under_two, _choose(ones, coins[2, slot], coins[3, slot]))
                words[site] = _choose(fours, under_four, top)
        _read(words, out, time)
        if field:
            # Below T_c no single flip leads to the reversed phase, which a weak field leaves in
            # play. So each replica is also offered a reversal of all its spins, by the same rule.
            reversals = np.uint64(0)
            for replica in range(64):
                ups = 0
                for site in range(sites):
                    ups += out[replica, time, site]
                if next_uniform(lanes) * (1 + np.exp(field * (2 * ups - sites))) < 1:
                    reversals |= np.uint64(1) << np.uint64(replica)
            for site in range(sites):
                words[site] ^= reversals


@kernel
def _read(words: np.ndarray, out: np.ndarray, time: int) -> None:
    # Narrow to bytes once for eight replicas: byte loops vectorise eight times as wide.
    for first in range(0, 64, 8):
        octets = out[first, time]
        for site in range(len(words)):
            octets[site] = words[site] >> np.uint64(first)
        for bit in range(7, -1, -1):
            spins, mask = out[first + bit, time], np.uint8(1 << bit)
            for site in range(len(words)):
                spins[site] = np.uint8(octets[site] & mask) != 0
