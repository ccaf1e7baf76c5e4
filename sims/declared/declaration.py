"""What every written-down model has: a lattice, a spin, parameters and a control."""

import dataclasses
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from critsweep.sims.declared import reading
from critsweep.sims.declared.lattices import LATTICES
from critsweep.sims.declared.reading import is_finite, is_integer, naming, require
from critsweep.sims.protocol import NotEquilibrated
from critsweep.sims.spelling import suggestion

PHYSICS = ("spin", "control", "energy", "rule", "vacancies")  # beside what can be set
KEYS = ("lattice", "parameters", "range", *PHYSICS)


class Declaration:
    """`settings` replace the declaration's parameters or its lattice, or name a sampler.

    A declaration that cannot be sampled raises ValueError, naming the key or the term.
    """

    version = 1  # rises whenever the samples change for given arguments
    samplers: tuple[str, ...] = ("auto",)
    most_sites = 1 << 22
    default_range: tuple[float, float]
    used: set[str]  # the parameters that anything depends on

    def __init__(self, declaration: Mapping[str, Any], /, **settings: Any) -> None:
        parameters, self.control = _parameters(declaration)
        for name in settings:
            if name == self.control:
                raise ValueError(f"{name}: this is the control, which the range or `at` sets")
            if name not in (accepted := self.settable(declaration)):
                raise ValueError(f"{name}: unknown parameter. {suggestion(name, accepted)}")
        with naming("sampler"):
            self.sampler = settings.pop("sampler", "auto")
            known = self.sampler in self.samplers
            require(known, f"one of {', '.join(self.samplers)}", self.sampler)
        with naming("lattice"):
            self.lattice = reading.read_lattice(settings.pop("lattice", declaration["lattice"]))
        self.parameters = parameters = parameters | reading.read_parameters(settings)
        with naming("spin"):
            self.spin = reading.read_spin(declaration["spin"], parameters)
        self._read(declaration)
        with naming("range"):
            given = "range" in declaration and reading.read_range(declaration["range"])
            self.default_range = given or self._natural_range()
        # With the settings in place, and in the types of JSON.
        names = {lattice: name for name, lattice in LATTICES.items()}
        lattice = names.get(self.lattice) or dataclasses.asdict(self.lattice)
        written = {
            **declaration,
            "lattice": lattice,
            "parameters": parameters,
            "control": self.control,
        }
        self.written = json.loads(
            json.dumps(
                written, default=lambda x: x.item() if isinstance(x, np.generic) else dict(x)
            )
        )

    def _read(self, declaration: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def _natural_range(self) -> tuple[float, float]:
        raise NotImplementedError

    def _reaches(self) -> Iterable[tuple[str, int]]:
        """Each term's label, and how many cells it spans."""
        raise NotImplementedError

    @staticmethod
    def settable(declaration: Mapping[str, Any]) -> list[str]:
        parameters, control = _parameters(declaration)
        return [*(name for name in parameters if name != control), "lattice", "sampler"]

    @property
    def settings(self) -> dict[str, Any]:
        """The value of everything that is settable."""
        values = self.parameters | {"lattice": self.written["lattice"], "sampler": self.sampler}
        return {name: values[name] for name in self.settable(self.written)}

    @property
    def unused(self) -> list[str]:
        spin = self.written["spin"]
        named = {*self.used, "T", *(spin.values() if isinstance(spin, dict) else ())}
        return [name for name in self.parameters if name not in named]

    @property
    def site_values(self) -> tuple:
        return self.spin.site_values

    @property
    def components(self) -> int:
        return self.spin.components

    @property
    def generic_controls(self) -> list[float]:
        """Values that are nothing special."""
        low, high = self.default_range
        return [low + (high - low) * x / math.pi for x in (0.1, 1, 3.1)]

    def shape(self, size: int) -> tuple[int, ...]:
        if not is_integer(size) or size < 2:
            raise ValueError(f"size must be an integer of at least 2, not {size!r}")
        if self.lattice.sites(int(size)) > self.most_sites:
            raise ValueError(f"size must be within {self.most_sites:,} sites, not {size}")
        for label, reach in self._reaches():
            if size <= reach:
                raise ValueError(
                    f"{label}: it reaches {reach} cells, so the size must be at least "
                    f"{reach + 1}, not {size}"
                )
        return self.lattice.shape(int(size))

    def check_control(self, value: float) -> None:
        if not is_finite(value) or (self.control == "T" and value <= 0):
            kind = "positive and finite" if self.control == "T" else "finite"
            raise ValueError(f"{self.control} must be {kind}, not {value!r}")

    @contextmanager
    def request(self, size: int, control: float, count: int) -> Iterator[None]:
        """Checks the arguments of `sample`, and names them in a refusal."""
        self.shape(size)
        self.check_control(control)
        if not is_integer(count) or count < 1:
            raise ValueError(f"count must be a positive integer, not {count!r}")
        try:
            yield
        except NotEquilibrated as error:
            raise NotEquilibrated(
                f"at size {size}, {self.control} = {control:g}, {error}"
            ) from None


def _parameters(declaration: Mapping[str, Any]) -> tuple[dict[str, float], str]:
    """Their declared values, and the control's name."""
    reading.check_keys(declaration, KEYS)
    dynamic = "rule" in declaration
    needed = "lattice", "spin", "rule" if dynamic else "energy"
    if missing := [key for key in needed if key not in declaration]:
        raise ValueError(f"it lacks {' and '.join(f'`{key}`' for key in missing)}")
    with naming("parameters"):
        parameters = reading.read_parameters(declaration.get("parameters") or {})
    with naming("control"):
        # A rule has no temperature unless it names one.
        only = dynamic and len(parameters) == 1 and next(iter(parameters))
        control = declaration.get("control", only or "T")
        require(isinstance(control, str), "a parameter's name", control)
        if not dynamic or control == "T":
            parameters = {"T": 1.0} | parameters
        if control not in parameters:
            raise ValueError(f"'{control}' is no parameter. {suggestion(control, parameters)}")
    return parameters, control
