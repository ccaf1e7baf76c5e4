"""From what a user calls a method to a `Method`."""

from pathlib import Path
from typing import Any

from critsweep.models.methods import METHODS, OBJECTIVES, ORDER_PARAMETER
from critsweep.runner.config.plugin import names_plugin, plugin_of
from critsweep.runner.errors import BadInput, suggestion
from critsweep.runner.methods.method import Method
from critsweep.runner.methods.order_parameter.method import OrderParameter
from critsweep.runner.methods.papers.method import Crossings

BUILT_IN: dict[str, Method] = {ORDER_PARAMETER: OrderParameter()} | {
    name: Crossings(name, *network) for name, network in METHODS.items()
}


def method_of(reference: Any, base: Path = Path()) -> Method:
    if isinstance(reference, type) and issubclass(reference, Method):
        return reference()
    if isinstance(reference, Method):
        return reference
    if not names_plugin(reference):
        if reference in BUILT_IN:
            return BUILT_IN[reference]
        raise BadInput(f"methods: unknown method '{reference}'. {suggestion(reference, BUILT_IN)}")
    plugin = plugin_of(reference, base, "methods")
    objective = getattr(plugin.load(), "objective", "")
    if objective not in list(OBJECTIVES) or not hasattr(plugin.load(), "layers"):
        raise BadInput(
            f"methods: {plugin.name} needs a method layers(), and `objective` set to one of "
            f"{', '.join(OBJECTIVES)}"
        )
    return Crossings(plugin.name, objective, plugin)


def kind_of(name: str) -> type[Method]:
    if name not in Method.kinds:
        raise BadInput(f"this sweep used the method class {name}. Define it, and call from Python")
    return Method.kinds[name]
