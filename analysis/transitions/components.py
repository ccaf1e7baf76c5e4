"""Which combinations of Fourier amplitudes are the order parameter, in closed form.

Amplitudes are rows, one a configuration. `uniform` marks the columns at wavevector 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from critsweep.analysis.transitions.thresholds import COMMON_ORDER, INDEPENDENT, LEAST_COMPONENT

_ALIKE = 0.2  # two values of an order parameter, in units of its length
_MOST_COMPARED = 256


class Components(NamedTuple):
    span: np.ndarray  # of the ordered states: amplitude, direction
    primary: np.ndarray  # within the span: direction, component
    inner: int  # how many ensembles, from the ordered end, are ordered


def is_new(rows: np.ndarray, ends: Sequence[np.ndarray], uniform: np.ndarray) -> bool:
    """Whether most of an ensemble's order is at neither end."""
    own, others = _moments(rows, uniform), np.sum([_moments(end, uniform) for end in ends], axis=0)
    return bool(np.trace(_lacking(own, others)) > np.trace(own) / 2)


def ordered_ends(first: np.ndarray, last: np.ndarray, uniform: np.ndarray) -> list[int]:
    """Of two ordered ends, 0 and −1, each that has an order which the other lacks."""
    ends = _moments(first, uniform), _moments(last, uniform)
    more = [
        np.trace(_lacking(*pair)) > LEAST_COMPONENT * np.trace(pair[0]) * 2
        for pair in (ends, ends[::-1])
    ]
    return [end for end in (0, -1) if more[end]]


def ordered_span(rows: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    return _span(_moments(rows, uniform))


def components(scan: Sequence[np.ndarray], uniform: np.ndarray) -> list[Components]:
    """Each order that one end has, as they set in. `scan` holds each ensemble's amplitudes, from
    that end."""
    moments = np.array([_moments(rows, uniform) for rows in scan])
    inner = _inner(moments, _span(_lacking(moments[0], moments[-1])))
    # A chain may keep to one member of a star, so ask them all. At wavevector 0, only the end: near
    # the transition, a density fluctuates as much as an order does.
    pooled = np.where(uniform | uniform[:, None], moments[0], moments[:inner].mean(axis=0))
    span = _span(_lacking(pooled, moments[-1]))
    found: list[Components] = []
    while span.size:
        # Products of the order parameter are ordered too, but are weaker on the disordered side.
        rows = np.concatenate(scan[inner:]) @ span
        values, vectors = np.linalg.eigh(rows.T @ rows)
        count = _degenerate(values[::-1], np.square(rows).sum(axis=1))
        found.append(Components(span, vectors[:, -count:], inner))
        known = np.hstack([each.span @ each.primary for each in found])
        span = _independent(scan[0][:_MOST_COMPARED], known, span @ vectors[:, :-count], moments[0])
        inner = _inner(moments, span)
    return found


def _inner(moments: np.ndarray, span: np.ndarray) -> int:
    strength = np.trace(span.T @ moments @ span, axis1=1, axis2=2)
    weak = np.flatnonzero(strength < strength[0] / 2)
    return int(weak[0]) if len(weak) else len(moments) - 1


def _independent(
    rows: np.ndarray, known: np.ndarray, rest: np.ndarray, moments: np.ndarray
) -> np.ndarray:
    """The part of `rest` that still varies among ordered states with the same known orders. It
    is no product of those, and so breaks a further symmetry."""
    m = rows @ known
    distances = np.square(m[:, None] - m).sum(axis=2)
    first, second = np.nonzero(np.triu(distances < _ALIKE**2 * np.square(m).sum(1).mean(), 1))
    if not (len(first) and rest.size):
        return rest[:, :0]
    changes = (rows[first] - rows[second]) @ rest
    values, vectors = np.linalg.eigh(changes.T @ changes / (2 * len(first)))
    totals = np.einsum("ic,ij,jc->c", rest @ vectors, moments, rest @ vectors)
    least = np.maximum(INDEPENDENT * totals, LEAST_COMPONENT * np.linalg.eigvalsh(moments)[-1])
    return rest @ vectors[:, values > least]


def _moments(rows: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    centred = rows - uniform * rows.mean(axis=0, dtype=float)
    return centred.T @ centred / len(rows)


def _span(moments: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(moments)
    return vectors[:, values >= LEAST_COMPONENT * values[-1]]


def _lacking(ordered: np.ndarray, other: np.ndarray) -> np.ndarray:
    """One end's moments, less every component that is about as ordered at the other."""
    values, vectors = np.linalg.eigh(other)
    common = vectors[:, values > COMMON_ORDER * np.linalg.eigvalsh(ordered)[-1]]
    rest = np.eye(len(ordered)) - common @ common.T
    return (
        rest @ ordered @ rest
        if np.trace(rest @ ordered) > LEAST_COMPONENT * np.trace(ordered)
        else 0 * ordered
    )


def _degenerate(values: np.ndarray, weights: np.ndarray) -> int:
    """How many of the largest eigenvalues could be one, split by noise (Marchenko and Pastur)."""
    samples = weights.sum() ** 2 / np.square(weights).sum() / 2
    split = np.sqrt(np.arange(1, len(values) + 1) / samples).clip(max=1)
    return int(np.flatnonzero(values >= values[0] * ((1 - split) / (1 + split)) ** 2)[-1]) + 1
