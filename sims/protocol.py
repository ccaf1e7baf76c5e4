"""What critsweep asks of a lattice model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np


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


class LatticeModel(Protocol):
    """A family of ensembles over a linear size and one control parameter."""

    @property
    def control(self) -> str:
        """The control parameter's symbol."""

    @property
    def dimension(self) -> int:
        """Spatial dimensions, not counting time."""

    @property
    def site_values(self) -> tuple[int, ...]:
        """The physical value of each state. Configurations hold indices into this."""

    @property
    def interchangeable(self) -> tuple[int, ...]:
        """The states that can be permuted without changing a configuration's weight."""

    @property
    def default_range(self) -> tuple[float, float]:
        """Wide enough to hold any transition, and set by the model's natural scale alone."""

    def shape(self, size: int) -> tuple[int, ...]:
        """One configuration's shape. Raises ValueError, with the reason, for an impossible size."""

    def check_control(self, value: float) -> None:
        """Raises ValueError, with the reason, for an impossible control value."""

    def sample(self, size: int, control: float, count: int, rng: np.random.Generator) -> Samples:
        """Draw `count` configurations. The result depends on the arguments alone."""
