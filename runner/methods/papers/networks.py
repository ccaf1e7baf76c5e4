"""A method as a sweep names it: built in, or a user's trunk under one of the objectives."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from critsweep.models.methods import METHODS, OBJECTIVES, ORDER_PARAMETER
from critsweep.runner.config.models import suggestion
from critsweep.runner.config.plugin import Plugin, names_plugin, read_plugin
from critsweep.runner.config.schema import Sweep
from critsweep.runner.errors import BadInput

if TYPE_CHECKING:
    from critsweep.models.network import Network


@dataclass(frozen=True)
class Method:
    name: str
    objective: str
    trunk: str | Plugin

    @property
    def identity(self) -> str:
        return self.trunk.fingerprint if isinstance(self.trunk, Plugin) else self.name

    @property
    def anchored(self) -> bool:
        return self.objective == "siamese"

    @property
    def searches(self) -> bool:
        """Confusion uses no labels, and so has no interval to widen."""
        return self.objective != "confusion"

    def network(
        self, shape: tuple[int, ...], byte_values: np.ndarray | None = None, points: int = 0
    ) -> "Network":
        from critsweep.models import trunks
        from critsweep.models.network import Network

        own = isinstance(self.trunk, Plugin)
        layers = self.trunk.load()().layers() if own else getattr(trunks, self.trunk)()  # type: ignore[union-attr, arg-type]
        return Network(self.objective, layers, shape, byte_values, points)


def method_of(name: str, base: Path = Path()) -> Method:
    if name in METHODS:
        return Method(name, *METHODS[name])
    if not names_plugin(name):
        raise BadInput(f"methods: unknown method '{name}'. {suggestion(name, METHODS)}")
    plugin = read_plugin(name, base, "methods")
    objective = getattr(plugin.load(), "objective", None)
    if objective not in OBJECTIVES or not hasattr(plugin.load(), "layers"):
        raise BadInput(
            f"methods: {name} needs a method layers(), and `objective` set to one of "
            f"{', '.join(OBJECTIVES)}"
        )
    return Method(plugin.attribute, objective, plugin)


def interval_methods(sweep: Sweep) -> list[Method]:
    """All but the default method. They work on one fixed grid of whole configurations."""
    methods = [method_of(name, sweep.base) for name in sweep.methods if name != ORDER_PARAMETER]
    if len({method.name for method in methods}) < len(methods):
        raise BadInput("methods: two have the same class name")
    return methods
