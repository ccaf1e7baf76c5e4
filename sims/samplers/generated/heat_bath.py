"""A unit vector in space, drawn from its exact distribution in a field."""

import math

from critsweep.sims.samplers.generated import functions as f
from critsweep.sims.samplers.generated.energy import Planes
from critsweep.sims.samplers.generated.tracing import Array, where

_WEAK = 0.03  # a field below which a series is more precise than the logarithm


def heat_bath(field: Planes, random: Array) -> Planes:
    """With weight exp(−field · spin)."""
    h = f.sqrt(f.dot(field, field))
    inverse = 1 / f.maximum(h, 1e-15)
    x, y, z = (
        where(h > 1e-15, 0 - part * inverse, pole)
        for part, pole in zip(field, (0, 0, 1), strict=True)
    )
    u = f.uniform(random)
    free = 2 * u - 1
    series = 1 - free - h * (1 - free * free) * (0.5 - h * free * (1 / 3))
    exact = 0 - f.log(f.multiply_add(1 - u, f.exp(-2 * h), u)) * inverse
    drop = where(h < _WEAK, series, exact)  # 1 − cos θ
    sine, azimuth = f.sqrt(f.maximum(drop * (2 - drop), 0.0)), math.pi * f.symmetric(random)
    # Two unit vectors across (x, y, z), with no singular direction.
    sign = where(z < 0, -1, 1)
    a = -1 / (sign + z)
    one = 1 + sign * x * x * a, sign * x * y * a, 0 - sign * x
    other = x * y * a, sign + y * y * a, 0 - y
    amounts = [1 - drop, sine * f.cos(azimuth), sine * f.sin(azimuth)]
    return [f.dot(amounts, list(parts)) for parts in zip((x, y, z), one, other, strict=True)]
