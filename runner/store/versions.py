"""The versions of the packages that a result depends on."""

import platform
from importlib.metadata import distributions
from itertools import islice

_PACKAGES = ("critsweep", "numpy", "numba", "scipy", "keras", "tensorflow", "ray", "mlflow")


def versions() -> dict[str, str]:
    installed = {
        name: found.version for name in _PACKAGES for found in islice(distributions(name=name), 1)
    }
    return {"python": platform.python_version(), **installed}
