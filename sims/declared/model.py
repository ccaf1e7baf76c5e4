"""A model that is written down: a lattice, a spin, parameters and the terms of an energy."""

import dataclasses
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from critsweep.sims.declared import reading
from critsweep.sims.declared.constraints import check_allowed
from critsweep.sims.declared.hamiltonian import Hamiltonian
from critsweep.sims.declared.lattices import LATTICES
from critsweep.sims.declared.reading import is_finite, is_integer, naming, require
from critsweep.sims.declared.scale import default_range
from critsweep.sims.declared.soundness import check_terms
from critsweep.sims.declared.symmetries import symmetries
from critsweep.sims.protocol import NotEquilibrated, Samples
from critsweep.sims.spelling import suggestion

KEYS = ("lattice", "spin", "parameters", "control", "energy")
SAMPLERS = ("auto", "metropolis", "clusters", "flat-histogram")
_MOST_NEIGHBOURS = 512  # spins that one site's terms read
_MOST_OPERATIONS = 4000  # in the code for one site


class Declared:
    """`settings` replace the declaration's parameters or its lattice, or name a sampler.

    A declaration that cannot be sampled raises ValueError, naming the key or the term.
    """

    version = 1  # rises whenever the samples change for given arguments
    seconds_per_site = 8e-8
    most_sites = 1 << 22

    def __init__(self, declaration: Mapping[str, Any], /, **settings: Any) -> None:
        parameters, self.control = _parameters(declaration)
        for name in settings:
            if name == self.control:
                raise ValueError(f"{name}: this is the control, which the range or `at` sets")
            if name not in (accepted := self.settable(declaration)):
                raise ValueError(f"{name}: unknown parameter. {suggestion(name, accepted)}")
        with naming("sampler"):
            self.sampler = settings.pop("sampler", "auto")
            require(self.sampler in SAMPLERS, f"one of {', '.join(SAMPLERS)}", self.sampler)
        with naming("lattice"):
            self.lattice = reading.read_lattice(settings.pop("lattice", declaration["lattice"]))
        self.parameters = parameters = parameters | reading.read_parameters(settings)
        with naming("T"):
            require(parameters["T"] > 0, "positive", parameters["T"])
        with naming("spin"):
            self.spin = reading.read_spin(declaration["spin"], parameters)
        self.hamiltonian = self._read_energy(declaration["energy"])
        check_terms(self.hamiltonian)
        self.default_range = self._usable(
            default_range(self.hamiltonian, self.control, parameters["T"])
        )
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

    @staticmethod
    def settable(declaration: Mapping[str, Any]) -> list[str]:
        parameters, control = _parameters(declaration)
        return [*(name for name in parameters if name != control), "lattice", "sampler"]

    @property
    def settings(self) -> dict[str, Any]:
        """The value of everything that is settable."""
        values = self.parameters | {"lattice": self.written["lattice"], "sampler": self.sampler}
        return {name: values[name] for name in self.settable(self.written)}

    def _read_energy(self, entries: Any) -> Hamiltonian:
        with naming("energy"):
            listed = isinstance(entries, list | tuple) and 1 <= len(entries) <= reading.MOST_TERMS
            require(listed, f"a list of 1 to {reading.MOST_TERMS} terms", entries)
        terms, neighbours, operations = [], 0.0, 0
        for index, entry in enumerate(entries):
            terms.append(reading.read_term(index, entry, self.lattice, self.spin, self.parameters))
            term = terms[-1]
            neighbours += len(term.places) * term.sites * (term.sites - 1) / self.lattice.cell_sites
            operations += term.expression.size * (1 if term.shell else term.sites)
            if neighbours > _MOST_NEIGHBOURS or operations > _MOST_OPERATIONS:
                raise ValueError(
                    f"{term.label}: the terms up to this one are too large. A site's terms may "
                    f"read {_MOST_NEIGHBOURS} spins, in {_MOST_OPERATIONS} operations"
                )
        used = set().union(*(term.expression.parameters for term in terms))
        if self.control not in {"T", *used}:
            raise ValueError(f"control: no term uses '{self.control}'")
        values = tuple((name, self.parameters[name]) for name in sorted(used))
        return Hamiltonian(self.lattice, self.spin, tuple(terms), values)

    def _usable(self, ends: tuple[float, float]) -> tuple[float, float]:
        """Stop short of 0 if a term divides by the control."""
        try:
            check_terms(self.hamiltonian.at(self.control, 0.0))
        except ValueError:
            return ends[0] or ends[1] / 100, ends[1] or ends[0] / 100
        return ends

    @property
    def site_values(self) -> tuple:
        return self.spin.site_values

    @property
    def components(self) -> int:
        return self.spin.components

    @cached_property
    def generic(self) -> list[Hamiltonian]:
        """At values of the control that are nothing special."""
        low, high = self.default_range
        values = (low + (high - low) * x / math.pi for x in (0.1, 1, 3.1))
        return list(dict.fromkeys(self.hamiltonian.at(self.control, x) for x in values))

    @cached_property
    def interchangeable(self) -> tuple[int, ...]:
        first, *others = (symmetries(each).classes for each in self.generic)
        return next((tuple(c) for c in first if all(c in other for other in others)), ())

    def shape(self, size: int) -> tuple[int, ...]:
        if not is_integer(size) or size < 2:
            raise ValueError(f"size must be an integer of at least 2, not {size!r}")
        if self.lattice.sites(int(size)) > self.most_sites:
            raise ValueError(f"size must be within {self.most_sites:,} sites, not {size}")
        for term in self.hamiltonian.terms:
            if size <= term.reach:
                raise ValueError(
                    f"{term.label}: it reaches {term.reach} cells, so the size must be at least "
                    f"{term.reach + 1}, not {size}"
                )
        check_allowed(self.hamiltonian, int(size))
        return self.lattice.shape(int(size))

    def check_control(self, value: float) -> None:
        if not is_finite(value) or (self.control == "T" and value <= 0):
            kind = "positive and finite" if self.control == "T" else "finite"
            raise ValueError(f"{self.control} must be {kind}, not {value!r}")
        check_terms(self.at(value)[0])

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

    def at(self, control: float) -> tuple[Hamiltonian, float]:
        """The Hamiltonian and the temperature at this value of the control."""
        temperature = control if self.control == "T" else self.parameters["T"]
        return self.hamiltonian.at(self.control, float(control)), float(temperature)

    def sample(self, size: int, control: float, count: int, rng: np.random.Generator) -> Samples:
        samples = next(self.batches(size, control, count, rng))
        return dataclasses.replace(samples, order_parameter=None)  # whichever sampler ran

    def batches(
        self, size: int, control: float, count: int, rng: np.random.Generator, batch: int = 0
    ) -> Iterator[Samples]:
        # Imported here so that planning a sweep does not wait for numba.
        from critsweep.sims.samplers.choice import batches

        with self.request(size, control, count):
            yield from batches(*self.at(control), int(size), int(count), rng, self.sampler, batch)


def _parameters(declaration: Mapping[str, Any]) -> tuple[dict[str, float], str]:
    """Their declared values, and the control's name."""
    reading.check_keys(declaration, KEYS)
    if missing := [key for key in ("lattice", "spin", "energy") if key not in declaration]:
        raise ValueError(f"it lacks {' and '.join(f'`{key}`' for key in missing)}")
    with naming("parameters"):
        parameters = {"T": 1.0} | reading.read_parameters(declaration.get("parameters") or {})
    with naming("control"):
        control = declaration.get("control", "T")
        require(isinstance(control, str), "a parameter's name", control)
        if control not in parameters:
            raise ValueError(f"'{control}' is no parameter. {suggestion(control, parameters)}")
    return parameters, control
