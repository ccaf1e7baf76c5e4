"""An order parameter in words."""

import itertools
import math

import numpy as np

from critsweep.sims.features.fourier import Modes
from critsweep.sims.model import Model

_MOSTLY = 0.9  # of the weights' square


def name_order(model: Model, modes: Modes, weights: np.ndarray) -> tuple[list[list[float]], str]:
    """Its wavevectors, in units of the reciprocal vectors, and a description."""
    weights = weights.reshape(-1, len(modes.waves), weights.shape[-1])
    shares = np.square(weights).sum(axis=(0, 2))
    steps = {k for k, share in zip(modes.waves, shares, strict=True) if share > shares.max() / 10}
    star = sorted({tuple(sign * n % modes.period for n in k) for k in steps for sign in (1, -1)})
    period = modes.period // int(np.gcd.reduce([modes.period, *np.ravel(star)]))
    if period == 1:
        pattern = "uniform order"
    elif period == 2:
        pattern = (
            "staggered order"
            if len(waves := [k for k in star if any(k)]) == 1 and all(waves[0])
            else "stripes"
        )
    else:
        pattern = f"order of period {period}"
    operator = "the bonds"
    if modes.family == "sites":
        operators = _operators(model)
        by_site = weights.reshape(-1, len(operators["the spin"]), weights[0].size)
        total = np.square(weights).sum()
        if period == 1 and np.square(by_site.sum(axis=0)).sum() < _MOSTLY * len(by_site) * total:
            pattern = "sublattice order"
        held = {name: np.square(_span(f).T @ by_site).sum() for name, f in operators.items()}
        operator = next((n for n in held if held[n] > _MOSTLY * total), "the states of the sites")
    uniform = ", with a uniform part" * (period > 1 and not any(star[0]))
    return (np.array(star[::-1]) / modes.period).tolist(), f"{pattern} in {operator}{uniform}"


def _operators(model: Model) -> dict[str, np.ndarray]:
    """Each as its weights on a site's features."""
    if model.states:
        spin = np.array(model.definition.site_values, float).reshape(model.states, -1)
        pairs = itertools.combinations_with_replacement(spin.T, 2)
        products = np.transpose([a * b for a, b in pairs])
        spin, products = spin - spin.mean(axis=0), products - products.mean(axis=0)
        count = spin.shape[1]
    else:
        count = math.prod(model.spin_axes)
        spin, products = np.split(np.eye(count * (count + 3) // 2), [count], axis=1)
    square = "the product of the spin's components" if count > 1 else "the spin's square"
    return {"the spin": spin, square: products}


def _span(columns: np.ndarray) -> np.ndarray:
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, lengths > 1e-9]
