"""From a declaration as people type it to its parts. Every ValueError starts with the key."""

import contextlib
import dataclasses
import keyword
import math
import reprlib
from collections.abc import Collection, Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from critsweep.sims.declared.expressions import Node
from critsweep.sims.declared.hamiltonian import Distribution, Hamiltonian, Term
from critsweep.sims.declared.lattices import LATTICES, Lattice, Place
from critsweep.sims.declared.parsing import FUNCTIONS, LETTERS, parse, truth
from critsweep.sims.declared.spins import SPINS, Spin
from critsweep.sims.spelling import suggestion

MOST_TERMS, MOST_SHELLS, MOST_CELL_SITES, MOST_COMPONENTS, MOST_OFFSET = 64, 20, 32, 8, 64
_MOST_RANDOM, _MOST_VALUES = 4, 64  # couplings in a term, and values of one


@contextlib.contextmanager
def naming(where: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def require(holds: object, expected: str, value: object) -> None:
    if not holds:
        raise ValueError(f"must be {expected}, not {reprlib.repr(value)}")


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_finite(value: Any) -> bool:
    real = isinstance(value, Real) and not isinstance(value, bool)
    return real and bool(abs(value) < 1e300)


def check_keys(entry: Any, known: Collection[str]) -> None:
    require(isinstance(entry, Mapping), f"a mapping with some of {', '.join(known)}", entry)
    for key in entry:
        if key not in known:
            raise ValueError(f"unknown key {reprlib.repr(key)}. {suggestion(key, known)}")


def read_lattice(entry: Any) -> Lattice:
    if isinstance(entry, Lattice):
        entry = {"vectors": entry.vectors, "basis": entry.basis}
    if isinstance(entry, str):
        if entry not in LATTICES:
            raise ValueError(f"unknown lattice '{entry}'. {suggestion(entry, LATTICES)}")
        return LATTICES[entry]
    check_keys(entry, ("vectors", "basis"))
    with naming("vectors"):
        vectors = _rows(entry.get("vectors"), 4, 4)
        independent = np.linalg.matrix_rank(vectors, rtol=1e-4) == len(vectors)
        require(independent, "linearly independent", entry["vectors"])
    if not entry.get("basis"):
        return Lattice(vectors)
    with naming("basis"):
        basis = _rows(entry["basis"], MOST_CELL_SITES, 4)
        require(len(basis[0]) == len(vectors[0]), "positions as long as the vectors", basis)
        apart = np.array(basis)[:, None] - basis
        apart -= (apart @ np.linalg.pinv(vectors)).round() @ vectors
        together = np.linalg.norm(apart, axis=2) < 1e-3 * np.linalg.norm(vectors, axis=1).min()
        require(together.sum() == len(basis), "distinct sites, in every cell", entry["basis"])
    return Lattice(vectors, basis)


def read_parameters(entry: Any) -> dict[str, float]:
    require(isinstance(entry, Mapping), "a mapping of names to numbers", entry)
    for name, value in entry.items():
        reserved = (*FUNCTIONS, "pi", "a", "model", "lattice", "sampler")
        if not str(name).isidentifier() or keyword.iskeyword(name) or name in reserved:
            raise ValueError(
                f"{reprlib.repr(name)} cannot be a parameter's name: it is reserved, or no word"
            )
        with naming(name):
            require(is_finite(_number(value)), "a finite number", value)
    return {name: float(_number(value)) for name, value in entry.items()}


def read_spin(entry: Any, parameters: Mapping[str, float]) -> Spin:
    if isinstance(entry, str):
        if entry in ("potts", "clock"):
            raise ValueError(f"give the number of states, as in {{{entry}: 6}}")
        if entry not in SPINS:
            raise ValueError(f"unknown spin '{entry}'. {suggestion(entry, SPINS)}")
        return SPINS[entry]
    if isinstance(entry, Mapping):
        check_keys(entry, ("potts", "clock"))
        require(len(entry) == 1, "{potts: q} or {clock: q}", entry)
        [(kind, q)] = entry.items()
        with naming(q if isinstance(q, str) and q in parameters else kind):
            q = parameters.get(q, q) if isinstance(q, str) else q
            require(is_finite(q) and q in range(2, 257), "an integer from 2 to 256", q)
        return Spin.clock(int(q)) if kind == "clock" else Spin.listed(list(range(int(q))))
    require(_is_list(entry, 256), "a name, or a list of 2 to 256 numbers or tuples", entry)
    tuples = isinstance(entry[0], list | tuple)
    rows = _rows(entry if tuples else [[value] for value in entry], 256, MOST_COMPONENTS)
    distinct = len(np.unique(np.round(rows, 4), axis=0)) == len(rows) >= 2
    require(distinct, "two or more values that differ in their first four decimals", entry)
    require(np.abs(rows).max() <= 1e4, "values of at most 10,000", entry)
    return Spin.listed([row if tuples else row[0] for row in rows])


def read_range(entry: Any) -> tuple[float, float]:
    pair = _is_list(entry, 2) and len(entry) == 2 and all(is_finite(_number(x)) for x in entry)
    require(pair and _number(entry[0]) < _number(entry[1]), "[lowest, highest]", entry)
    return float(_number(entry[0])), float(_number(entry[1]))


def read_constant(entry: Any, names: Collection[str]) -> Node:
    require(isinstance(entry, str) or is_finite(entry), "a number or an expression", entry)
    return parse(str(entry), SPINS["ising"], 0, names)


def require_terms(entries: Any) -> None:
    require(_is_list(entries, MOST_TERMS), f"a list of 1 to {MOST_TERMS} terms", entries)


def label_of(key: str, index: int, text: Any) -> str:
    if not isinstance(text, str):
        return f"{key}[{index}]"
    return f'{key}[{index}] "{text if len(text) <= 60 else text[:57] + "..."}"'


def read_term(index: int, entry: Any, lattice: Lattice, spin: Spin, names: Collection[str]) -> Term:
    given = [k for k in ("term", "forbid") if isinstance(entry, Mapping) and k in entry]
    text = entry[given[0]] if given else None
    with naming(label := label_of("energy", index, text)):
        check_keys(entry, ("term", "forbid", "neighbours", "sites", "random"))
        if len(given) != 1:
            raise ValueError("give either `term` or `forbid`")
        require(isinstance(text, str) or is_finite(text), "an expression in quotes", text)
        with naming("random"):
            random = _random(entry.get("random", {}), names)
        places, forbids = read_places(entry, lattice), given == ["forbid"]
        expression = parse(str(text), spin, len(places[0]), [*names, *random])
        if unused := random.keys() - expression.parameters:
            raise ValueError(f"random: the term does not use '{unused.pop()}'")
    shell = int(entry.get("neighbours", 0))
    term = Term(label, places, expression, forbids, shell, tuple(random.items()))
    if forbids and not _is_a_truth(term, lattice, spin):
        return dataclasses.replace(term, expression=truth(expression))
    return term


def _random(entry: Any, names: Collection[str]) -> dict[str, Distribution]:
    few = isinstance(entry, Mapping) and len(entry) <= _MOST_RANDOM
    require(few, f"a mapping of up to {_MOST_RANDOM} names, as in {{J: [1, -1]}}", entry)
    found = {}
    for name in read_parameters(dict.fromkeys(entry, 0)):
        with naming(name):
            if name in names:
                raise ValueError("this is a parameter too. Rename one of the two")
            found[name] = _distribution(entry[name], names)
    return found


def _distribution(entry: Any, names: Collection[str]) -> Distribution:
    def listed(row: Any) -> tuple[Node, ...]:
        require(_is_list(row, _MOST_VALUES), f"a list of up to {_MOST_VALUES} numbers", row)
        return tuple(read_constant(each, names) for each in row)

    entry = entry if isinstance(entry, Mapping) else {"values": entry}
    check_keys(entry, ("values", "weights", "normal"))
    if "normal" in entry:
        require(
            len(entry) == 1 == len(listed(entry["normal"])) - 1, "{normal: [mean, width]}", entry
        )
        return Distribution(listed(entry["normal"]))
    values = listed(entry.get("values"))
    weights = listed(entry.get("weights", [1] * len(values)))
    require(len(weights) == len(values), "one weight for each value", entry)
    return Distribution(values, weights)


def _is_a_truth(term: Term, lattice: Lattice, spin: Spin) -> bool:
    """Whether it is always 0 or 1 as it stands. A product then makes a faster kernel."""
    probes = spin.probes(term.sites)
    if term.expression.parameters or probes.shape[1] != spin.q**term.sites:
        return False
    whole = not np.any(np.array(spin.values) % 1)
    return whole and set(Hamiltonian(lattice, spin, (), ()).value(term, probes).tolist()) <= {0, 1}


def read_places(entry: Mapping[str, Any], lattice: Lattice) -> tuple[Place, ...]:
    if "neighbours" in entry and "sites" in entry:
        raise ValueError("give `neighbours` or `sites`, not both")
    if "neighbours" in entry:
        with naming("neighbours"):
            shell = entry["neighbours"]
            fits = is_integer(shell) and 1 <= shell <= MOST_SHELLS
            require(fits, f"the number of a shell, from 1 to {MOST_SHELLS}", shell)
            return lattice.shell(int(shell))
    if "sites" not in entry:
        return tuple((((0,) * lattice.dimension + (n,)),) for n in range(lattice.cell_sites))
    with naming("sites"):
        rows, indexed = _rows(entry["sites"], len(LETTERS), 5), lattice.cell_sites > 1
        length = lattice.dimension + indexed
        if lattice.basis and len(rows[0]) == lattice.dimension + 1:
            length, indexed = len(rows[0]), True
        form = (
            f"lists of {length} integers: an offset in cells" + ", then the site's index" * indexed
        )
        require(len(rows[0]) == length and np.all(np.round(rows) == rows), form, entry["sites"])
        place = tuple((*map(int, row), *(0,) * (not indexed)) for row in rows)
        require(np.abs(rows).max() <= MOST_OFFSET, f"within {MOST_OFFSET} cells", entry["sites"])
        within = all(0 <= site[-1] < lattice.cell_sites for site in place)
        require(within, f"ended by an index from 0 to {lattice.cell_sites - 1}", entry["sites"])
        require(len(set(place)) == len(place), "distinct", entry["sites"])
    return (place,)


def read_state(entry: Any, spin: Spin) -> int:
    row = [_number(x) for x in (entry if isinstance(entry, list | tuple) else [entry])]
    fits = len(row) == spin.components and all(map(is_finite, row))
    gaps = abs(np.array(spin.values) - row).max(axis=1) if fits else np.ones(1)
    require(gaps.min() < 5e-5, f"one of the spin's values, {reprlib.repr(spin.site_values)}", entry)
    return int(gaps.argmin())


def _number(value: Any) -> Any:
    """YAML reads 1e-3 and 3/2 as text."""
    if not isinstance(value, str):
        return value
    with contextlib.suppress(ValueError, ZeroDivisionError):
        top, bottom = value.split("/") if "/" in value else (value, "1")
        return float(top) / float(bottom)
    return math.nan


def _is_list(entry: Any, most: int) -> bool:
    return isinstance(entry, list | tuple) and 1 <= len(entry) <= most


def _rows(entry: Any, most: int, longest: int) -> tuple[tuple[float, ...], ...]:
    form = f"a list of up to {most} lists of up to {longest} numbers, all of one length"
    require(_is_list(entry, most) and all(_is_list(row, longest) for row in entry), form, entry)
    even = all(len(row) == len(entry[0]) for row in entry)
    require(even and all(is_finite(_number(x)) for row in entry for x in row), form, entry)
    return tuple(tuple(float(_number(x)) for x in row) for row in entry)
