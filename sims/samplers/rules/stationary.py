"""Samples of a rule's stationary state.

Most runs start ordered, from a small lattice's states, since a random start is long left with
domain walls. A few do start at random, to show whether the rule has a second stationary state.
"""

import math

import numpy as np

from critsweep.sims.declared.rule import Rule
from critsweep.sims.protocol import NotEquilibrated, Samples
from critsweep.sims.samplers.agreement import judge
from critsweep.sims.samplers.rules.kernels import RUNS
from critsweep.sims.samplers.rules.population import Population

_RANDOM, _WATCHED = 32, 16  # the runs that start at random, and those of each kind that are judged
_SMALL_SITES, _SMALL_STEPS = 256, 4096
_LENGTH, _LONGEST_TAU = 32, 2.5  # in records
_SPACING = 2  # in units of τ
_WALLS = 2.5  # so many walls across the lattice may change the share of equal neighbours
_WATCHING = 6e-9  # nominal seconds, for a site of a run


def stationary_samples(
    rule: Rule, parameters: dict[str, float], size: int, count: int, rng: np.random.Generator
) -> Samples:
    runs = Population(rule, parameters, size, rng)
    runs.place(_ordered_starts(runs, parameters))
    runs.randomise(_RANDOM)
    tau = _settle(runs)
    burn_in, spacing, length = runs.steps, math.ceil(_SPACING * tau), -(-count // (RUNS - _RANDOM))
    chains, records = -(-count // length), []
    for _ in range(length):
        runs.advance_apart(spacing)
        records.append(runs.packed(_RANDOM + chains)[_RANDOM:])
    notes = {"tau": tau, "burn_in": burn_in, "spacing": spacing, "chains": chains}
    packed = np.stack(records, axis=1).reshape(chains * length, -1)[:count]
    return Samples(packed, notes={"sampler": "bit-parallel", "work": runs.work, **notes})


def _ordered_starts(runs: Population, parameters: dict[str, float]) -> np.ndarray:
    rule, size, lattice = runs.rule, runs.size, runs.rule.lattice
    fitting = (p for p in range(1, 13) if size % p == 0 and lattice.sites(p) <= _SMALL_SITES)
    small = Population(rule, parameters, period := max(fitting), runs.rng)
    small.randomise()
    small.advance(_SMALL_STEPS)
    runs.work += small.work + 50e-9 * RUNS * small.sites
    # Walls are restless, so the calmest states have none.
    states = small.states()
    calm = np.argsort(rule.restlessness(parameters, period, states), kind="stable")[: RUNS // 4]
    return states[runs.rng.choice(calm, RUNS)][:, lattice.tiling(size, period)]


def _settle(runs: Population) -> float:
    """τ in steps."""
    stride, size = 1, runs.size
    while not runs.out_of_time(_LENGTH * stride):
        series = np.stack([_observed(runs, stride) for _ in range(_LENGTH)], axis=-1)
        random, ordered = series[:, :_WATCHED], series[:, _WATCHED:]
        verdict = judge(ordered, 0)
        if verdict.settled and verdict.tau <= _LONGEST_TAU:
            gap = abs(np.median(random[0].mean(axis=1)) - ordered[0].mean())
            if gap < _WALLS / size:
                return verdict.tau * stride
            if runs.steps > _SMALL_STEPS + 16 * size**2:
                raise NotEquilibrated("ordered and random starts end in different states")
        elif verdict.stuck and runs.steps > _SMALL_STEPS + 64 * size**2:
            break
        stride *= 4 if verdict.tau > 3 * _LONGEST_TAU else 2
    raise NotEquilibrated("the runs could not be shown to reach one stationary state")


def _observed(runs: Population, stride: int) -> np.ndarray:
    """[observable, run], none of which a symmetry changes: the share of equal neighbours, and the
    strength of wavevector 0 and of the brightest other."""
    from scipy.fft import rfftn

    runs.advance(stride)
    lattice, q = runs.rule.lattice, runs.rule.spin.q
    states = runs.states(_RANDOM + _WATCHED)[_RANDOM - _WATCHED :]
    runs.work += 3e-4 + _WATCHING * states.size * q
    cells = states.reshape(len(states), *(runs.size,) * lattice.dimension, -1)
    axes = range(1, 1 + lattice.dimension)
    equal = np.mean(
        [(cells == np.roll(cells, 1, n)).reshape(states.shape).mean(1) for n in axes], 0
    )
    power = np.zeros((len(states), 1))
    for state in range(q if q > 2 else 1):
        waves = rfftn((cells == state) - np.float32(1 / q), axes=axes)
        power = power + (waves.real**2 + waves.imag**2).sum(-1).reshape(len(states), -1)
    return np.array([equal, *np.sqrt([power[:, 0], power[:, 1:].max(axis=1)]) / runs.sites])
