"""The Ising and Potts models on periodic square and cubic lattices."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from critsweep.sims.declared.lattices import Lattice
from critsweep.sims.protocol import Samples
from critsweep.sims.samplers.spin_system import SpinSystem

SAMPLERS = ("auto", "swendsen-wang", "wolff", "glauber", "multibondic")
_MOST_SITES = 2**31  # sites are numbered in 32 bits


def _require(holds: bool, name: str, expected: str, value: object) -> None:
    if not holds:
        raise ValueError(f"{name} must be {expected}, not {value!r}")


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


class _SpinModel(ABC):
    dimension: int
    sampler: str

    version = 1
    seconds_per_site = 1.5e-8

    def __post_init__(self) -> None:
        dimension = self.dimension
        _require(_is_integer(dimension) and dimension in (2, 3), "dimension", "2 or 3", dimension)
        _require(self.sampler in SAMPLERS, "sampler", f"one of {', '.join(SAMPLERS)}", self.sampler)

    @abstractmethod
    def system(self, size: int, temperature: float) -> SpinSystem:
        """The Hamiltonian in the form that the samplers take."""

    @property
    def control(self) -> str:
        return "T"

    @property
    def lattice(self) -> Lattice:
        return Lattice.hypercubic(self.dimension)

    def shape(self, size: int) -> tuple[int, ...]:
        _require(_is_integer(size) and size >= 2, "size", "an integer of at least 2", size)
        _require(int(size) ** self.dimension <= _MOST_SITES, "size", "within 2^31 sites", size)
        return self.lattice.shape(size)

    def check_control(self, value: float) -> None:
        _require(_is_finite(value) and value > 0, "the temperature T", "positive and finite", value)

    def sample(self, size: int, control: float, count: int, rng: np.random.Generator) -> Samples:
        # Imported here so that planning a sweep does not wait for numba.
        from critsweep.sims.samplers.sampling import draw

        self.shape(size)
        self.check_control(control)
        _require(_is_integer(count) and count >= 1, "count", "a positive integer", count)
        return draw(self.system(int(size), float(control)), self.sampler, int(count), rng)


@dataclass(frozen=True)
class Ising(_SpinModel):
    """H = −coupling Σ s_i s_j − field Σ s_i, with s = ±1. The order parameter is |m|."""

    coupling: float = 1.0
    field: float = 0.0
    dimension: int = 2
    sampler: str = "auto"

    always_named = ("coupling", "field", "dimension", "sampler")

    def __post_init__(self) -> None:
        super().__post_init__()
        ferromagnetic = _is_finite(self.coupling) and self.coupling > 0
        _require(ferromagnetic, "coupling", "positive (a ferromagnet)", self.coupling)
        _require(_is_finite(self.field), "field", "a finite number", self.field)
        if self.sampler == "multibondic":
            _require(not self.field, "field", "0 for the multibondic sampler", self.field)

    @property
    def site_values(self) -> tuple[int, ...]:
        return (-1, 1)

    @property
    def interchangeable(self) -> tuple[int, ...]:
        return () if self.field else (0, 1)

    @property
    def default_range(self) -> tuple[float, float]:
        """Around the energy of a site's bonds, above which even mean-field order melts."""
        scale = 2 * self.dimension * self.coupling
        return scale / 8, 1.25 * scale

    def system(self, size: int, temperature: float) -> SpinSystem:
        # s_i s_j = 2 δ(s_i, s_j) − 1 and s_i = 2 δ(s_i, +1) − 1.
        coupling, field, dimension = float(self.coupling), float(self.field), int(self.dimension)
        offset = dimension * coupling + field
        return SpinSystem(size, dimension, 2, temperature, 2 * coupling, 2 * field, offset)


@dataclass(frozen=True)
class Potts(_SpinModel):
    """H = −Σ δ(σi, σj), with q states and order parameter (q · largest fraction − 1)/(q − 1)."""

    q: int = 3
    dimension: int = 2
    sampler: str = "auto"

    always_named = ("q", "dimension", "sampler")

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(
            _is_integer(self.q) and 2 <= self.q <= 256, "q", "an integer from 2 to 256", self.q
        )

    @property
    def site_values(self) -> tuple[int, ...]:
        return tuple(range(self.q))

    @property
    def interchangeable(self) -> tuple[int, ...]:
        return self.site_values

    @property
    def marginal(self) -> bool:
        """Whether scaling has logarithmic corrections."""
        return (self.q, self.dimension) == (4, 2)

    @property
    def default_range(self) -> tuple[float, float]:
        """Around the bond energy that ordering can gain, which is `dimension` a site."""
        return self.dimension / 10, 1.25 * self.dimension

    def system(self, size: int, temperature: float) -> SpinSystem:
        return SpinSystem(size, int(self.dimension), int(self.q), temperature)
