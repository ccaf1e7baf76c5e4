"""The quantity S that the control multiplies, so that a configuration's weight is exp(−λ S).

λ is 1/T if the control is the temperature, and otherwise the control itself.
"""

import numpy as np

from critsweep.sims.model import Model
from critsweep.sims.packing import unpack
from critsweep.sims.protocol import Samples, declaration_of

_TRIED = 64  # random spins, on which a term must be linear in the control


def is_linear(model: Model) -> bool:
    """Whether a declaration's weights have that form. Of other models, only the data can tell."""
    if not (declared := declaration_of(model.definition)):
        return False
    if model.control == "T":
        return "T" not in dict(declared.hamiltonian.parameters)
    rng, (low, high) = np.random.default_rng(0), declared.default_range
    at = [declared.at(low + (high - low) * (n + 1) / np.pi / 2)[0] for n in range(6)]
    for term in declared.hamiltonian.terms:
        states = declared.spin.random(rng, term.sites, _TRIED)
        values = np.array([hamiltonian.value(term, states) for hamiltonian in at])
        bend = np.diff(values, 1 if term.forbids else 2, axis=0)
        if not np.abs(bend).max() <= 1e-9 * np.abs(values).max():
            return False
    return True


def conjugate(model: Model, size: int, control: float, samples: Samples) -> np.ndarray:
    """For each configuration."""
    sites = model.sites(size)
    if model.control == "T":
        return sites * np.asarray(samples.energy, float)
    declared = declaration_of(model.definition)
    (here, temperature), (beyond, _) = declared.at(control), declared.at(control + 1)
    states = unpack(samples.packed, (sites,), model.states)
    terms = [term for term in here.energy_terms if model.control in term.expression.parameters]
    rises = [beyond.per_site(t, size, states) - here.per_site(t, size, states) for t in terms]
    return sites * np.sum(rises, axis=0) / temperature
