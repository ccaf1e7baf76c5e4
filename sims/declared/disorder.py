"""Quenched disorder: random couplings and empty sites.

What is worked out from a Hamiltonian's terms, such as its scale and symmetries, is worked out from
its variants, in which each coupling has one value everywhere. A kernel reads the couplings as more
sites of each place, which follow the lattice's own and never change.
"""

import itertools
import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from critsweep.sims.declared.expressions import (
    Node,
    apply,
    constant,
    number,
    product,
    spin,
    substituted,
)
from critsweep.sims.declared.hamiltonian import Distribution, Hamiltonian, Term

_MOST_VARIANTS = 16


@lru_cache(256)
def variants(hamiltonian: Hamiltonian) -> tuple[Hamiltonian, ...]:
    each = [term_variants(term) for term in hamiltonian.terms]
    rows = (tuple(terms[n % len(terms)] for terms in each) for n in range(max(map(len, each))))
    return tuple(replace(hamiltonian, terms=terms, vacancies=None) for terms in rows)


def term_variants(term: Term) -> list[Term]:
    names = [name for name, _ in term.random]
    choices = list(itertools.product(*(_landmarks(each) for _, each in term.random)))
    spread = np.linspace(0, len(choices) - 1, min(len(choices), _MOST_VARIANTS)).round()
    values = (dict(zip(names, choices[int(n)], strict=True)) for n in spread)
    return [replace(term, expression=substituted(term.expression, v), random=()) for v in values]


def _landmarks(distribution: Distribution) -> tuple[Node, ...]:
    if distribution.weights:
        return distribution.values
    return apply("+", *distribution.values), apply("-", *distribution.values)


@lru_cache(256)
def generic(hamiltonian: Hamiltonian) -> Hamiltonian:
    """An ordinary Hamiltonian with only the symmetries that each term has in every realisation."""
    if not hamiltonian.disordered:
        return hamiltonian
    terms = [variant for term in hamiltonian.terms for variant in term_variants(term)]
    weighted = (
        replace(term, expression=apply("*", number(math.log(n + math.pi)), term.expression))
        for n, term in enumerate(terms)
    )
    return replace(hamiltonian, terms=tuple(weighted), vacancies=None)


def check_chances(hamiltonian: Hamiltonian) -> None:
    parameters = dict(hamiltonian.parameters)
    if hamiltonian.vacancies and not 0 <= (x := constant(hamiltonian.vacancies, parameters)) < 1:
        raise ValueError(f"vacancies: must be a chance, at least 0 and below 1, not {x:g}")
    for term in hamiltonian.terms:
        for name, each in term.random:
            values, weights = _numbers(each, parameters)
            spread = weights if each.weights else values[1:]
            if not (np.all(spread >= 0) and np.all(np.isfinite(spread))):
                raise ValueError(f"{term.label}: {name}: no weight or width may be negative")
            if each.weights and not weights.sum():
                raise ValueError(f"{term.label}: {name}: its weights are all 0")


def _numbers(each: Distribution, parameters: dict[str, float]) -> list[np.ndarray]:
    return [np.array([constant(x, parameters) for x in row]) for row in (each.values, each.weights)]


@lru_cache(64)
def kernel_terms(hamiltonian: Hamiltonian) -> tuple[Term, ...]:
    """Each place goes on with whether its sites are occupied, and then with its couplings."""
    cell_sites, origin = hamiltonian.lattice.cell_sites, (0,) * hamiltonian.lattice.dimension
    diluted, terms = bool(hamiltonian.vacancies), []
    indices = itertools.count(cell_sites * (1 + diluted))
    for term in hamiltonian.terms:
        places = tuple(
            (
                *place,
                *((*site[:-1], cell_sites + site[-1]) for site in place if diluted),
                *((*origin, next(indices)) for _ in term.random),
            )
            for place in term.places
        )
        first = term.sites * (1 + diluted)
        couplings = {name: spin(first + n, 0) for n, (name, _) in enumerate(term.random)}
        occupied = [spin(n, 0) for n in range(term.sites, first)]
        expression = product([*occupied, substituted(term.expression, couplings)])
        frozen = len(places[0]) - term.sites
        terms.append(replace(term, places=places, expression=expression, random=(), frozen=frozen))
    return tuple(terms)


def realisations(
    hamiltonian: Hamiltonian, size: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """What those further sites hold, as [site, realisation]."""
    parameters, sites = dict(hamiltonian.parameters), hamiltonian.lattice.sites(size)
    cells = size**hamiltonian.lattice.dimension
    rows: list[np.ndarray] = [np.empty((0, count))]
    if hamiltonian.vacancies:
        rows.append(rng.random((sites, count)) >= constant(hamiltonian.vacancies, parameters))
    for term in hamiltonian.terms:
        for _, (_, each) in itertools.product(term.places, term.random):
            values, weights = _numbers(each, parameters)
            if each.weights:
                rows.append(rng.choice(values, (cells, count), p=weights / weights.sum()))
            else:
                rows.append(rng.normal(values[0], values[1], (cells, count)))
    return np.concatenate(rows, dtype=np.float32)
