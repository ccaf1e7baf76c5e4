"""What critsweep asks of a lattice model. Built-in ones and users' answer alike."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Protocol

import numpy as np

from critsweep.sims.packing import pack, packed_bytes, unpack


class NotEquilibrated(RuntimeError):
    """A chain could not be shown to have reached equilibrium."""


@dataclass(frozen=True)
class Samples:
    """Configurations at one size and control value, in chain order."""

    packed: np.ndarray  # one row a configuration, as `packing.pack` writes it
    order_parameter: np.ndarray | None = None  # per site, one value a configuration
    energy: np.ndarray | None = None  # per site
    # How they were made. `work` is a nominal cost in seconds that, unlike a clock, is the same
    # on every machine, so that a search steered by cost is reproducible.
    notes: Mapping[str, float | str] = field(default_factory=dict)
    terms: np.ndarray | None = None  # the energy's, per site, as [configuration, term]


class LatticeModel(Protocol):
    """A family of ensembles over a linear size and one control parameter.

    A model may also have `seconds_per_site`, the cost of a stored site, and `pace`, the CPU
    seconds that one second of its `work` takes, both for the plan; and `marginal`, true
    if scaling is known to have logarithmic corrections.

    A built-in one has a `version`, to raise when its samples change, and `always_named`: the
    parameters that job keys name even at their defaults. Add none to those.
    """

    @property
    def control(self) -> str:
        """The control parameter's symbol."""

    @property
    def site_values(self) -> tuple[int, ...]:
        """The physical value of each state. Packed configurations hold indices into this."""

    @property
    def interchangeable(self) -> tuple[int, ...]:
        """The indices of the states that can be permuted without changing any weight."""

    @property
    def default_range(self) -> tuple[float, float]:
        """Wide enough to hold any transition, and set by the model's natural scale alone."""

    def shape(self, size: int) -> tuple[int, ...]:
        """One configuration's shape. Raises ValueError, with the reason, for an impossible size."""

    def check_control(self, value: float) -> None:
        """Raises ValueError, with the reason, for an impossible control value."""

    def sample(
        self, size: int, control: float, count: int, rng: np.random.Generator
    ) -> Samples | np.ndarray:
        """`count` configurations, packed or as site values. They depend on the arguments alone."""


def check_members(model: Any) -> None:
    members = [name for name in vars(LatticeModel) if not name.startswith("_")]
    if missing := [name for name in members if not hasattr(model, name)]:
        raise ValueError(f"{type(model).__name__} lacks {', '.join(missing)}")
    values, swappable = _numbers(model.site_values), _numbers(model.interchangeable)
    span = _numbers(model.default_range)
    if not isinstance(model.control, str) or not model.control:
        raise ValueError("control must be the control parameter's symbol, such as 'T'")
    if not values or not 2 <= len(set(values)) == len(values) <= 256 or any(v % 1 for v in values):
        raise ValueError("site_values must be 2 to 256 distinct integers")
    if swappable is None or len(swappable) == 1 or not set(swappable) <= set(range(len(values))):
        raise ValueError("interchangeable must be (), or two or more indices into site_values")
    if not span or len(span) != 2 or span[0] >= span[1]:
        raise ValueError("default_range must be (lowest, highest)")


def _numbers(member: Any) -> list[Any] | None:
    """None unless it is a short collection of finite numbers."""
    short = isinstance(member, Collection) and len(member) <= 256
    finite = short and all(isinstance(v, Real | np.bool_) and math.isfinite(v) for v in member)
    return list(member) if finite else None


def values_of(model: LatticeModel, size: int, packed: np.ndarray) -> np.ndarray:
    """The spins themselves. Their components, if they have any, are on a last axis."""
    values = np.array(model.site_values)
    return unpack(packed, tuple(model.shape(size)), len(values), values)


def draw(
    model: LatticeModel, size: int, control: float, count: int, rng: np.random.Generator
) -> Samples:
    """The model's samples, checked, and packed if they were not."""
    drawn, shape = model.sample(size, control, count, rng), tuple(model.shape(size))
    values = np.array(model.site_values)
    packed = isinstance(drawn, Samples)
    array = drawn.packed if isinstance(drawn, Samples) else np.asarray(drawn)
    expected = (count, packed_bytes(shape, len(values))) if packed else (count, *shape)
    if array.shape != expected:
        raise ValueError(f"sample() gave an array of shape {array.shape}, not {expected}")
    if isinstance(drawn, Samples):
        for series in (drawn.order_parameter, drawn.energy):
            if series is not None and np.shape(series) != (count,):
                raise ValueError(f"an observable has the shape {np.shape(series)}, not {(count,)}")
        return drawn
    states, matched = np.zeros(array.shape, np.uint8), 0
    for index, value in enumerate(values.tolist()):
        here = array == value
        states += here * np.uint8(index)
        matched += int(np.count_nonzero(here))
    if matched < array.size:
        stranger = array[~np.isin(array, values)][0]
        raise ValueError(f"sample() gave the value {stranger}, which is not in site_values")
    return Samples(pack(states, len(values)))
