"""Known answers, for comparison. Only the report, tests and benchmarks may read this module."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple


class Known(NamedTuple):
    critical_point: float
    nu: float | None  # None at a first-order transition


def known(model: Mapping[str, Any]) -> Known | None:
    """The exact or best published values for a built-in model and its parameters."""
    # Any other parameter, such as a lattice, makes it another model.
    physics = {key: value for key, value in model.items() if key not in ("sampler", "sublattices")}
    match physics.pop("model"), sorted(physics.items()):
        case "bond-dp", []:
            return Known(0.644700185, 1.096854)
        case "site-dp", []:
            return Known(0.70548522, 1.096854)
        case "site-percolation", []:
            return Known(0.59274605, 4 / 3)
        case "ising", [("coupling", coupling), ("dimension", 3), ("field", 0)] if coupling > 0:
            return Known(coupling / 0.221654626, 0.62991)
        case "ising", [("coupling", coupling), ("dimension", 2), ("field", 0)] if coupling > 0:
            return Known(2 * coupling / math.log(1 + math.sqrt(2)), 1.0)
        case "potts", [("dimension", 3), ("q", 3)]:
            return Known(1 / 0.550565, None)
        case "potts", [("dimension", 2), ("q", q)]:
            return Known(1 / math.log(1 + math.sqrt(q)), {2: 1.0, 3: 5 / 6, 4: 2 / 3}.get(q))
    return None
