"""What critsweep asks of a lattice model. Built-in ones and users' answer alike."""

import inspect
import math
from annotationlib import Format
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Protocol

import numpy as np

from critsweep.sims.declared.hamiltonian import Hamiltonian
from critsweep.sims.declared.lattices import Lattice
from critsweep.sims.declared.reading import read_lattice
from critsweep.sims.packing import pack, packed_bytes, unpack

REALISATIONS = 16  # in one call for samples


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

    A model may also have `seconds_per_site`, the cost of a stored site, and `pace`, the nominal
    seconds that one second of its `work` takes, both for the plan; and `marginal`, true
    if scaling is known to have logarithmic corrections. It may name its `lattice`, as a
    declaration does, and have a method `energy_per_site(configurations, control)`.

    One with quenched disorder gives `sample` a last parameter, `realisation`: an integer from which
    alone it draws its couplings.

    A built-in one has a `version`, to raise when its samples change, and `always_named`: the
    parameters that job keys name even at their defaults. Add none to those.
    """

    @property
    def control(self) -> str:
        """The control parameter's symbol."""

    @property
    def site_values(self) -> tuple:
        """The number or tuple that each state is. Packed configurations hold indices into this.

        It is empty for continuous spins, and the model then has `components`.
        """

    @property
    def interchangeable(self) -> tuple[int, ...]:
        """The indices of the states that can be permuted without changing any weight."""

    @property
    def default_range(self) -> tuple[float, float]:
        """Wide enough to hold any transition, and set by the model's natural scale alone."""

    def shape(self, size: int) -> tuple[int, ...]:
        """The sites' axes. Raises ValueError, with the reason, for an impossible size."""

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
    values, swappable = model.site_values, _numbers(model.interchangeable)
    span = _numbers(model.default_range)
    if not isinstance(model.control, str) or not model.control:
        raise ValueError("control must be the control parameter's symbol, such as 'T'")
    if _numbers(values) == []:
        if getattr(model, "components", None) not in range(1, 17):
            raise ValueError("site_values is empty, as for continuous spins: give `components`")
    elif not _are_states(values):
        raise ValueError(
            "site_values must be 2 to 256 distinct numbers or tuples, or () for continuous spins"
        )
    if swappable is None or len(swappable) == 1 or not set(swappable) <= set(range(len(values))):
        raise ValueError("interchangeable must be (), or two or more indices into site_values")
    if not span or len(span) != 2 or span[0] >= span[1]:
        raise ValueError("default_range must be (lowest, highest)")


def _numbers(member: Any) -> list[Any] | None:
    """None unless it is a short collection of finite numbers."""
    short = isinstance(member, Collection) and len(member) <= 256
    finite = short and all(isinstance(v, Real | np.bool_) and math.isfinite(v) for v in member)
    return list(member) if finite else None


def _are_states(values: Any) -> bool:
    if not isinstance(values, Collection) or not 2 <= len(values) <= 256:
        return False
    rows = [[value] for value in values] if _numbers(values) else list(map(_numbers, values))
    distinct = {tuple(row) for row in rows if row}
    return len(distinct) == len(values) and len(set(map(len, distinct))) == 1


def spin_axes(model: Any) -> tuple[int, ...]:
    """What follows the sites' axes in a configuration: the spin's components, if it has any."""
    if len(model.site_values):
        return np.shape(model.site_values)[1:]
    return (model.components,) * (model.components > 1)


def row_bytes(model: LatticeModel, size: int) -> int:
    """Of one packed configuration."""
    shape, states = tuple(model.shape(size)), len(model.site_values)
    return packed_bytes(shape, states) if states else 4 * math.prod(shape + spin_axes(model))


def site_table(model: LatticeModel) -> np.ndarray:
    """`site_values`, in the smallest signed type that holds them if they are whole."""
    values = np.array(model.site_values, float)
    if not len(values) or np.any(values % 1):
        return values if len(values) else values.astype(np.float32)
    return values.astype(np.min_scalar_type(-1 - int(abs(values).max())))


def values_of(model: LatticeModel, size: int, packed: np.ndarray) -> np.ndarray:
    """The spins themselves, as [configuration, *shape, *spin_axes]."""
    return unpack(packed, tuple(model.shape(size)), len(model.site_values), site_table(model))


def lattice_of(model: Any, size: int) -> Lattice | None:
    """None unless the model's `lattice` is one that fits its shape. It may mean something else."""
    try:
        lattice = read_lattice(getattr(declaration_of(model) or model, "lattice", None))
    except ValueError:
        return None
    return lattice if lattice.shape(size) == tuple(model.shape(size)) else None


def declaration_of(model: Any) -> Any:
    """The `Declared` that a model is or wraps, or None."""
    inner = getattr(model, "declared", model)
    return inner if isinstance(getattr(inner, "hamiltonian", None), Hamiltonian) else None


def is_disordered(model: Any) -> bool:
    return getattr(model, "disordered", False) or _takes_realisation(model)


def _takes_realisation(model: Any) -> bool:
    # Annotations may name what only a type checker imports.
    signature = inspect.signature(model.sample, annotation_format=Format.FORWARDREF)
    return "realisation" in signature.parameters


def draw(
    model: LatticeModel,
    size: int,
    control: float,
    count: int,
    rng: np.random.Generator,
    **which: int,
) -> Samples:
    """The model's samples, checked, and packed if they were not. Unless a `realisation` is named,
    a disordered model gives several, one after another."""
    if not which and _takes_realisation(model):
        length = -(-count // REALISATIONS)
        parts = [
            draw(model, size, control, min(length, count - start), rng, realisation=seed_from(rng))
            for start in range(0, count, length)
        ]
        return Samples(np.concatenate([part.packed for part in parts]))
    drawn = model.sample(size, control, count, rng, **which)
    if isinstance(drawn, Samples):
        _expect("sample()", drawn.packed, (count, row_bytes(model, size)))
    else:
        _expect("sample()", drawn, (count, *model.shape(size), *spin_axes(model)))
        drawn = Samples(packed_from(model, np.asarray(drawn)))
    if drawn.energy is None and hasattr(model, "energy_per_site"):
        spins = values_of(model, size, drawn.packed).astype(float)
        drawn = replace(drawn, energy=model.energy_per_site(spins, control))
    for series in (drawn.order_parameter, drawn.energy):
        if series is not None and np.shape(series) != (count,):
            raise ValueError(f"an observable has the shape {np.shape(series)}, not {(count,)}")
    return drawn


def seed_from(rng: np.random.Generator) -> int:
    return int(rng.integers(2**32))


def _expect(name: str, array: Any, shape: tuple[int, ...]) -> None:
    if np.shape(array) != shape:
        raise ValueError(f"{name} gave an array of shape {np.shape(array)}, not {shape}")


def packed_from(model: LatticeModel, array: np.ndarray, whose: str = "sample() gave") -> np.ndarray:
    values, axes = np.array(model.site_values), tuple(range(-len(spin_axes(model)), 0))
    if not len(values):
        if not np.all(abs(array) < 1e38):
            raise ValueError(f"{whose} a value that is not finite")
        return pack(array, 0)
    states, known = np.zeros((2, *array.shape[: array.ndim - len(axes)]), np.uint8)
    for index, value in enumerate(values):
        here = array == value if array.dtype.kind != "f" else abs(array - value) < 1e-5
        here = here.all(axes) if axes else here
        states += here * np.uint8(index)
        known += here
    if np.any(known != 1):
        raise ValueError(f"{whose} the value {array[known != 1][0]}, which is not in site_values")
    return pack(states, len(values))
