"""The size of the couplings, and the range of a control parameter that follows from it."""

import math
from functools import lru_cache

import numpy as np

from critsweep.sims.declared.disorder import term_variants, variants
from critsweep.sims.declared.hamiltonian import Hamiltonian, Term

# In units of the scale. Even mean-field order melts below the upper end.
COLDEST, HOTTEST = 0.1, 1.25
_SATURATED = 3  # a field of this many T leaves a free site almost no choice
_MOSTLY_EMPTY = 0.95


@lru_cache(256)
def energy_scale(hamiltonian: Hamiltonian, fields: bool = True) -> float:
    """Half the spread of the energy around one site: the coordination, for an Ising model."""
    return sum(
        max(_felt(hamiltonian, each, _values(hamiltonian, each)) for each in term_variants(term))
        for term in hamiltonian.energy_terms
        if fields or term.sites > 1 or hamiltonian.constraints
    )


def default_range(
    hamiltonian: Hamiltonian, control: str, temperature: float
) -> tuple[float, float]:
    """For T, around the scale. For another parameter, from 0 until it outweighs all else."""
    if control == "T":
        scale = energy_scale(hamiltonian, fields=False) or energy_scale(hamiltonian) or 1.0
        return rounded(COLDEST * scale), rounded(HOTTEST * scale)
    chances = [w for term in hamiltonian.terms for _, each in term.random for w in each.weights]
    if any(node and control in node.parameters for node in (hamiltonian.vacancies, *chances)):
        return 0.0, _MOSTLY_EMPTY if hamiltonian.vacancies else 1.0
    hamiltonian, value = variants(hamiltonian)[0], dict(hamiltonian.parameters)[control]
    step = value / 7 or 1 / 7
    moved, others, slope, coupled = hamiltonian.at(control, value + step), 0.0, 0.0, False
    for term in hamiltonian.energy_terms:
        here = _values(hamiltonian, term)
        change = (_values(moved, term) - here) / step
        others += _felt(hamiltonian, term, here - value * change)
        slope += _felt(hamiltonian, term, change) if term.sites > 1 else np.ptp(change) / 2
        coupled |= term.sites > 1 and bool(np.ptp(change))
    thermal = temperature * (1 / COLDEST if coupled else _SATURATED)
    end = rounded((others + thermal) / slope) if 0 < slope < math.inf else 2 * abs(value) or 1.0
    return -end if value <= 0 else 0.0, end if value >= 0 else 0.0


def _values(hamiltonian: Hamiltonian, term: Term) -> np.ndarray:
    return hamiltonian.value(term, hamiltonian.spin.probes(term.sites))


def _felt(hamiltonian: Hamiltonian, term: Term, values: np.ndarray) -> float:
    places = hamiltonian.coordination(term).max()
    if term.sites == 1:  # a constraint passes a site's field on to its neighbours
        excluded = (hamiltonian.coordination(each).max() for each in hamiltonian.constraints)
        places = max(1, sum(excluded) / 2)
    return float(places * np.ptp(values) / 2)


def rounded(value: float) -> float:
    return float(f"{value:.3g}")
