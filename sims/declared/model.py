"""A Hamiltonian that is written down, as a model."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from critsweep.sims.declared import reading
from critsweep.sims.declared.constraints import check_allowed
from critsweep.sims.declared.declaration import Declaration
from critsweep.sims.declared.disorder import generic, variants
from critsweep.sims.declared.hamiltonian import Hamiltonian
from critsweep.sims.declared.reading import naming, require
from critsweep.sims.declared.scale import default_range
from critsweep.sims.declared.soundness import check_terms
from critsweep.sims.declared.symmetries import symmetries
from critsweep.sims.protocol import Samples

_MOST_NEIGHBOURS = 512  # spins that one site's terms read
_MOST_OPERATIONS = 4000  # in the code for one site


class Declared(Declaration):
    samplers = ("auto", "metropolis", "clusters", "flat-histogram")
    seconds_per_site = 8e-8

    def _read(self, declaration: Mapping[str, Any]) -> None:
        if "rule" in declaration:
            raise ValueError("rule: this needs the class DeclaredRule")
        with naming("T"):
            require(self.parameters["T"] > 0, "positive", self.parameters["T"])
        entries, vacancies = declaration["energy"], None
        with naming("energy"):
            reading.require_terms(entries)
        if "vacancies" in declaration:
            with naming("vacancies"):
                vacancies = reading.read_constant(declaration["vacancies"], self.parameters)
                require(self.spin.q < 256, "of spins with at most 255 states", self.spin.q)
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
        self.used = set(vacancies.parameters if vacancies else ())
        self.used = self.used.union(*(term.parameters for term in terms))
        if self.control not in {"T", *self.used}:
            raise ValueError(f"control: no term uses '{self.control}'")
        values = tuple((name, self.parameters[name]) for name in sorted(self.used))
        self.hamiltonian = Hamiltonian(self.lattice, self.spin, tuple(terms), values, vacancies)
        self.disordered = self.hamiltonian.disordered
        with naming("sampler"):
            require(
                not self.disordered or self.sampler == "auto", "auto, with disorder", self.sampler
            )
        check_terms(self.hamiltonian)

    def _natural_range(self) -> tuple[float, float]:
        """It stops short of 0 if a term divides by the control."""
        ends = default_range(self.hamiltonian, self.control, self.parameters["T"])
        try:
            check_terms(self.hamiltonian.at(self.control, 0.0))
        except ValueError:
            return ends[0] or ends[1] / 100, ends[1] or ends[0] / 100
        return ends

    def _reaches(self) -> Iterable[tuple[str, int]]:
        return ((term.label, term.reach) for term in self.hamiltonian.terms)

    @property
    def site_values(self) -> tuple:
        """An empty site's is last."""
        values = self.spin.site_values
        return (*values, self.spin.empty) if values and self.hamiltonian.vacancies else values

    @cached_property
    def generic(self) -> list[Hamiltonian]:
        """At values of the control, and of the random couplings, that are nothing special."""
        each = (self.hamiltonian.at(self.control, x) for x in self.generic_controls)
        return list(map(generic, dict.fromkeys(each)))

    @cached_property
    def interchangeable(self) -> tuple[int, ...]:
        first, *others = (symmetries(each).classes for each in self.generic)
        return next((tuple(c) for c in first if all(c in other for other in others)), ())

    def shape(self, size: int) -> tuple[int, ...]:
        shape = super().shape(size)
        for each in variants(self.hamiltonian):
            check_allowed(each, int(size))
        return shape

    def check_control(self, value: float) -> None:
        super().check_control(value)
        check_terms(self.at(value)[0])

    def at(self, control: float) -> tuple[Hamiltonian, float]:
        """The Hamiltonian and the temperature at this value of the control."""
        temperature = control if self.control == "T" else self.parameters["T"]
        return self.hamiltonian.at(self.control, float(control)), float(temperature)

    def sample(self, size: int, control: float, count: int, rng: np.random.Generator) -> Samples:
        # Samplers are imported late, so that planning a sweep does not wait for numba.
        if self.disordered:
            from critsweep.sims.samplers.realisations import disordered_samples

            with self.request(size, control, count):
                return disordered_samples(*self.at(control), int(size), int(count), rng)
        samples = next(self.batches(size, control, count, rng))
        return dataclasses.replace(samples, order_parameter=None)  # whichever sampler ran

    def batches(
        self, size: int, control: float, count: int, rng: np.random.Generator, batch: int = 0
    ) -> Iterator[Samples]:
        from critsweep.sims.samplers.choice import batches

        with self.request(size, control, count):
            yield from batches(*self.at(control), int(size), int(count), rng, self.sampler, batch)
