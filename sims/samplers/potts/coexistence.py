"""Sampling where a plain chain's starts stay apart, as near a first-order transition."""

import math

import numpy as np

from critsweep.sims.samplers.potts.multibondic import Multibondic
from critsweep.sims.samplers.potts.spin_system import SpinSystem
from critsweep.sims.samplers.potts.temperature_scan import scan, survey

_NEGLIGIBLE = 1e-3  # samples that the lesser phase would be expected to give
_BARRIER = 0.7  # below this, flattening gains nothing
_ROUND_TRIPS = 20  # in a call, unless the samples need more
_BURN_IN = 1.5  # round trips of each replica; the slowest mode relaxes in a quarter of one
_SWEEPS = 10  # between samples, unless the round trips need more


def sole_phase(system: SpinSystem, count: int) -> int:
    """+1 if only the ordered phase matters, −1 if only the disordered one does, and else 0."""
    lattice, log_v = (system.graph, system.q), system.log_bond_odds
    limit = math.log(max(count, 100) / _NEGLIGIBLE)
    rough = scan(*lattice)
    cooled, heated = (
        density.log_order_ratio(log_v, rough.low, rough.high)
        for density in (rough.cooling, rough.heating)
    )
    ratio = (cooled + heated) / 2
    # The quick scan settles it only by a wide margin, which includes the gap between its passes.
    if abs(ratio) < 2 * limit + abs(cooled - heated):
        fine = survey(*lattice)
        ratio = fine.density.log_order_ratio(log_v, fine.low, fine.high)
    return (ratio > limit) - (ratio < -limit)


def stable_starts(system: SpinSystem, count: int, rng: np.random.Generator) -> np.ndarray | None:
    """Starts from which a plain chain reaches equilibrium, or None if it has to tunnel."""
    if phase := sole_phase(system, count):
        return np.stack(
            [system.ordered() if phase > 0 else system.disordered(rng) for _ in range(2)]
        )
    barrier = survey(system.graph, system.q).barrier
    return system.starts(rng) if barrier < _BARRIER else None


def tunnelling_chain(
    system: SpinSystem, count: int, rng: np.random.Generator
) -> tuple[Multibondic, int]:
    """A multibondic chain after its burn-in, and the spacing of its samples."""
    fine, log_v = survey(system.graph, system.q), system.log_bond_odds
    # The flat stretch must reach the canonical peak, or the chain would stay on that peak.
    peak = int(fine.density.log_probability(log_v).argmax())
    low, high = min(fine.low, peak), max(fine.high, peak)
    ensemble = fine.density.ensemble(log_v, low, high)
    rate = fine.density.clock_rate(ensemble)
    round_trip = fine.round_trip * ((high - low) / (fine.high - fine.low)) ** 2
    chain = Multibondic(system, system.starts(rng), rng, ensemble)
    chain.run(1, math.ceil(rate * _BURN_IN * round_trip))
    # Samples half a round trip apart are nearly independent.
    sweeps = min(round_trip / 2, _SWEEPS)
    return chain, math.ceil(rate * max(sweeps, _ROUND_TRIPS * round_trip / count))
