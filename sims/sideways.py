"""A family of models with its control held, so that a second parameter is the control."""

from collections.abc import Callable

import numpy as np

from critsweep.sims.model import Model
from critsweep.sims.protocol import Samples, draw, is_disordered


class Sideways:
    def __init__(
        self,
        member: Callable[[float], Model],
        generic: float,
        held: float,
        control: str,
        span: tuple[float, float],
    ) -> None:
        self.member, self.held, self.control, self.default_range = member, held, control, span
        usual = member(generic).definition  # it has the symmetries that all share
        self.site_values, self.interchangeable = usual.site_values, usual.interchangeable
        self.shape, self.disordered = usual.shape, is_disordered(usual)
        for name in ("components", "seconds_per_site", "pace", "marginal", "lattice", "absorbing"):
            if hasattr(usual, name):
                setattr(self, name, getattr(usual, name))

    def check_control(self, value: float) -> None:
        self.member(value).check_control(self.held)

    def sample(self, size: int, control: float, count: int, rng: np.random.Generator) -> Samples:
        return draw(self.member(control).definition, size, self.held, count, rng)


def upright(model: Model, control: float) -> tuple[Model, float]:
    """The same ensemble, as that of a model with its own control."""
    held = model.definition
    return (held.member(control), held.held) if isinstance(held, Sideways) else (model, control)
