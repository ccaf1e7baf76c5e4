"""What makes a well-formed term unfit to sample, at given values of the parameters."""

from functools import lru_cache

import numpy as np

from critsweep.sims.declared.constraints import check_allowed
from critsweep.sims.declared.disorder import check_chances, variants
from critsweep.sims.declared.hamiltonian import Hamiltonian
from critsweep.sims.declared.reading import naming


@lru_cache(1024)
def check_terms(hamiltonian: Hamiltonian) -> None:
    check_chances(hamiltonian)
    for variant in variants(hamiltonian):
        _check_variant(variant)


def _check_variant(hamiltonian: Hamiltonian) -> None:
    for term in hamiltonian.terms:
        with naming(term.label):
            probes = hamiltonian.spin.probes(term.sites)
            values = hamiltonian.value(term, probes)
            if not np.all(abs(values) < 1e15):
                hint = " Use `forbid` to exclude states" * bool(term.expression.spins)
                raise ValueError(f"its value is undefined, or over 1e15, for some states.{hint}")
            tolerance = 1e-9 * abs(values).max()
            if term.shell and abs(hamiltonian.value(term, probes[::-1]) - values).max() > tolerance:
                raise ValueError(
                    "it changes when a and b are exchanged, but a pair of neighbours has no "
                    "direction. Make it symmetric, or give each direction with `sites`"
                )
            errors = abs(hamiltonian.value(term, probes, np.float32) - values)
            # A continuous spin may sit on a step of the term, but only by rare chance.
            worst = errors.max() if hamiltonian.spin.q else np.quantile(errors, 0.9)
            if not worst <= 1e-4 * (np.ptp(values) or abs(values).max()):
                raise ValueError("single precision cannot resolve it. Remove large constants")
    check_allowed(hamiltonian)
