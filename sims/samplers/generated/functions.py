"""numpy's functions for traced values, to single precision, and random numbers.

They are series, because the system's own library works a lane at a time, and differs by machine.
"""

import math
from typing import Any

from critsweep.sims.samplers.generated.tracing import (
    FLOAT,
    INT,
    LANES,
    Array,
    Value,
    intrinsic,
    lanes,
    where,
)

_MANTISSA = 23


def abs(x: Value) -> Value:
    return intrinsic("fabs", x)


def floor(x: Value) -> Value:
    return intrinsic("floor", x)


def sqrt(x: Value) -> Value:
    return intrinsic("sqrt", x)


def square(x: Value) -> Value:
    return x * x


def minimum(x: Any, y: Any) -> Value:
    return where(x < y, x, y)


def maximum(x: Any, y: Any) -> Value:
    return where(x > y, x, y)


def multiply_add(x: Any, y: Any, z: Any) -> Value:
    return intrinsic("fma", x, y, z)


def dot(xs: list[Value], ys: list[Value]) -> Value:
    total = xs[0] * ys[0]
    for x, y in zip(xs[1:], ys[1:], strict=True):
        total = multiply_add(x, y, total)
    return total


def _series(x: Value, coefficients: list[float]) -> Value:
    total: Any = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = multiply_add(total, x, coefficient)
    return total


def exp(x: Value) -> Value:
    twos = minimum(maximum(x * (1 / math.log(2)), -126.0), 126.0)
    whole = floor(twos + 0.5)
    rest = _series(twos - whole, [math.log(2) ** n / math.factorial(n) for n in range(8)])
    return (rest.reinterpreted(INT) + (whole.to(INT) << _MANTISSA)).reinterpreted(FLOAT)


def log(x: Value) -> Value:
    """x = 2ⁿ m, with m between √½ and √2, and ln m = 2 artanh((m − 1)/(m + 1))."""
    root_half = 0x3F3504F3
    shifted = x.reinterpreted(INT) + ((127 << _MANTISSA) - root_half)
    m = ((shifted & ((1 << _MANTISSA) - 1)) + root_half).reinterpreted(FLOAT)
    z = (m - 1) / (m + 1)
    twos = ((shifted >> _MANTISSA) - 127).to(FLOAT)
    return multiply_add(twos, math.log(2), z * _series(z * z, [2, 2 / 3, 2 / 5, 2 / 7]))


def _cos_of_turns(turns: Value) -> Value:
    x = 0.25 - abs(turns - floor(turns + 0.5))
    terms = [(-1) ** n * math.tau ** (2 * n + 1) / math.factorial(2 * n + 1) for n in range(7)]
    return x * _series(x * x, terms)


def cos(x: Value) -> Value:
    return _cos_of_turns(x * (1 / math.tau))


def sin(x: Value) -> Value:
    return _cos_of_turns(x * (1 / math.tau) - 0.25)


def power(base: Any, exponent: Any) -> Value:
    """A negative base has a whole exponent, or the declaration would have been refused."""
    base, exponent = lanes(base), lanes(exponent)
    size = where(abs(base) > 0, exp(exponent * log(abs(base))), where(exponent.equals(0), 1, 0))
    odd = abs(exponent - 2 * floor(exponent * 0.5 + 0.25)) > 0.5
    return where((base < 0) & odd, 0 - size, size)


def _rotated(word: Value, bits: int) -> Value:
    return (word << bits) | (word >> (32 - bits))


def random_word(state: Array) -> Value:
    """32 bits for each lane, from its own xoshiro128++ generator."""
    a, b, c, d = (state.row(n * LANES) for n in range(4))
    mixed, c = b ^ d, c ^ a
    for n, part in enumerate((a ^ mixed, b ^ c, c ^ (b << 9), _rotated(mixed, 11))):
        state[n * LANES] = part
    return _rotated(a + d, 7) + a


def uniform(state: Array) -> Value:
    """In (0, 1], and resolved to 2⁻³¹ near 0."""
    return multiply_add((random_word(state) >> 1).to(FLOAT), 2.0**-31, 2.0**-32)


def symmetric(state: Array) -> Value:
    """Uniform in (−1, 1)."""
    return (random_word(state) | 1).to(FLOAT) * 2.0**-31


def exponential(state: Array) -> Value:
    return 0 - log(uniform(state))


def below(state: Array, count: int) -> Value:
    """A whole number from 0 to count − 1, as a real one. The count is at most 256."""
    return (((random_word(state) >> 9) * count) >> 23).to(FLOAT)
