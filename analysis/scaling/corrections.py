"""The ways in which finite sizes may approach their limit. The data choose among them.

Each is a set of functions of r = L/L_min with unknown amplitudes. Giving those Gaussian priors,
and integrating them out, adds to the data's covariance, so that a fit stays linear.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from critsweep.analysis.scaling.ratios import SLOPES, SQUARE, SQUARE_SLOPE
from critsweep.analysis.transitions.thresholds import (
    AMPLITUDES,
    LARGE_CORRECTION,
    LEADING_OMEGAS,
    LOGARITHM_ODDS,
)

_GAPS = 0.5, 1, 2  # from the leading exponent to the next, which others follow at steps of 1
# A marginal field fades as g = 1/(1 + ln r / span). It renormalises the control by a universal
# power of g, of order 1, and m by a smaller one.
_SPANS, _THERMAL_POWERS, _POWER_SPREAD = (1.5, 2.2, 3.3), (-0.6, 0.6), 0.15
# U and V measure much the same thing, so their corrections are alike, as are their slopes'.
_ALIKE = np.eye(8) + 0.9 * np.kron(np.eye(2), [[0, 0, 0, 0], [0, 0, 0, 1], [0] * 4, [0, 1, 0, 0]])
_SHIFTING = 1.5  # against the rest, the part of a correction that acts as a shift of the control


class Correction(NamedTuple):
    omega: float  # 0 for logarithms
    prior: float
    mean: np.ndarray  # for each size, each quantity
    covariance: np.ndarray


def corrections(sizes: np.ndarray, inverse_nu: float, response: np.ndarray) -> list[Correction]:
    """`response` is that of the quantities to the control, at any one size."""
    r = sizes / sizes.min()
    # A prior that wanted this part small would move the critical point to make it so.
    shifting = _ALIKE + np.outer(*[_SHIFTING * response / response[1]] * 2)

    def free(shape: np.ndarray) -> np.ndarray:
        return np.kron(np.outer(shape, shape), shifting)

    # The amplitude of m² varies with the control, which adds a constant to its slope.
    analytic = _term(r**-inverse_nu, 0.3 * SQUARE_SLOPE)

    def powers(first: float) -> np.ndarray:
        return free(r**-first) + free(r ** -(first + 1)) + free(r ** -(first + 2))

    laws = []
    for omega, amplitude in product(LEADING_OMEGAS, AMPLITUDES[1:]):
        # A large correction brings its own square and cube.
        ratio = amplitude / LARGE_CORRECTION * r**-omega
        leading = sum(free(LARGE_CORRECTION * ratio**n) for n in range(1, 5))
        rest = [powers(omega + gap) for gap in _GAPS]
        laws += [(omega, leading + a**2 * each) for each, a in product(rest, AMPLITUDES[:-1])]
    logarithms = []
    for span, amplitude in product(_SPANS, AMPLITUDES[-3:]):
        g = 1 / (1 + np.log(r) / span)
        slow = _term(g, np.where(SLOPES, 0.1, amplitude)) + free(0.05 * g**2)
        slow += _term(_POWER_SPREAD * np.log(g), SQUARE)
        slow += np.outer(*[np.kron(_POWER_SPREAD * np.log(g), SLOPES)] * 2)
        for power, a in product(_THERMAL_POWERS, AMPLITUDES[:-1]):
            logarithms.append((np.kron(power * np.log(g), SLOPES), slow + a**2 * powers(2)))
    none, odds = np.zeros(len(analytic)), LOGARITHM_ODDS / len(logarithms)
    return [Correction(w, 1 / len(laws), none, analytic + each) for w, each in laws] + [
        Correction(0, odds, mean, analytic + each) for mean, each in logarithms
    ]


def _term(shape: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
    """A function of the size, with an amplitude of this order in each quantity."""
    return np.kron(np.outer(shape, shape), _ALIKE * np.outer(amplitudes, amplitudes))
