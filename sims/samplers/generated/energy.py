"""The energy around one site, arranged so that what the neighbours contribute is summed once.

Each term is a sum of products. Their factors are the parameters', the site's own, the
neighbours', or mixed. So the site's energy is Σ own × field + Σ mixed, where a field is the same
before and after a move.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from critsweep.sims.declared import expressions
from critsweep.sims.declared.expressions import Node, product, products, renamed
from critsweep.sims.declared.hamiltonian import Hamiltonian, Term
from critsweep.sims.samplers.generated import functions
from critsweep.sims.samplers.generated.layout import Layout
from critsweep.sims.samplers.generated.tracing import Array, Value, Variable, lanes, loop

_UNROLLED = 12  # places of one term around a site
Planes = list[Value]


@dataclass
class Coefficients:
    """The parts of expressions that hold no spin. They are worked out before a kernel runs."""

    nodes: list[Node] = field(default_factory=list)

    def add(self, node: Node) -> None:
        if node.spins:
            for each in node.arguments if node.kind != "spin" else ():
                self.add(each)
        elif node not in self.nodes:
            self.nodes.append(node)

    def values(self, hamiltonian: Hamiltonian) -> np.ndarray:
        parameters = dict(hamiltonian.parameters)
        values = [expressions.constant(each, parameters) for each in self.nodes]
        return np.array([0, *values], np.float32)

    def trace(self, node: Node, spins: list[Planes], values: Array) -> Value:
        def known(each: Node) -> Any:
            if each.kind == "spin":
                return spins[each.arguments[0]][each.arguments[1]]
            if each.kind == "number":
                return lanes(each.arguments[0])
            return None if each.spins else lanes(values[1 + self.nodes.index(each)])

        return expressions.evaluate(node, known, functions)


@dataclass(frozen=True)
class Role:
    """A term as one of its sites sees it. That site is spin 0 here."""

    term: Term
    slot: int
    parts: tuple[tuple[Node, Node, Node], ...]  # coefficient, own factor, and the rest

    def around(self, index: int) -> list[tuple]:
        """The term's places in which site `index` of cell 0 has this role, that site first."""
        slots = (0, 1) if self.term.shell else (self.slot,)
        return [
            tuple((*np.subtract(site[:-1], place[slot][:-1]).tolist(), site[-1]) for site in order)
            for place in self.term.places
            for slot in slots
            if place[slot][-1] == index
            for order in [(place[slot], *place[:slot], *place[slot + 1 :])]
        ]


def roles_of(term: Term) -> list[Role]:
    roles = []
    for slot in range(1 if term.shell else term.sites - term.frozen):
        order = tuple(0 if n == slot else n + (n < slot) for n in range(term.sites))
        parts = []
        for factors in products(renamed(term.expression, order)):
            if any(0 in factor.spins for factor in factors):
                coefficient = product([f for f in factors if not f.spins])
                own = product([f for f in factors if f.spins == {0}])
                parts.append((coefficient, own, product([f for f in factors if f.spins - {0}])))
        roles.append(Role(term, slot, tuple(parts)))
    return roles


@dataclass
class Surroundings:
    """Traces the energy around one site, whose neighbours are listed in `row`, role by role."""

    layout: Layout
    coefficients: Coefficients
    roles: list[tuple[Role, int]]  # each with its number of places
    spins: Array
    row: Array
    values: Array
    totals: list[dict[Term, Value]]  # the sums of terms to follow, by each term's weight in them

    def __post_init__(self) -> None:
        self.fields: list[dict[Node, Value]] = [{} for _ in self.totals]  # on each own factor
        for total, factor, own, (rest,) in self._parts(mixed=False, owns=[[]]):
            self.fields[total][own] = _added(self.fields[total].get(own), factor, rest)

    def change(self, old: Planes, new: Planes, reflected: bool) -> list[Value | None]:
        """Of each total, or None. A reflection in the linear field keeps that part of the first."""
        changes: list[Value | None] = [None for _ in self.totals]
        for total, fields in enumerate(self.fields):
            for own, strength in fields.items():
                if not (reflected and total == 0 and own.kind == "spin"):
                    step = self._trace(own, [new]) - self._trace(own, [old])
                    changes[total] = _added(changes[total], step, strength)
        for total, factor, own, (before, after) in self._parts(mixed=True, owns=[old, new]):
            step = self._trace(own, [new]) * after - self._trace(own, [old]) * before
            changes[total] = _added(changes[total], factor, step)
        return changes

    def linear_field(self) -> Planes:
        components = (expressions.spin(0, n) for n in range(self.layout.spin.components))
        return [self.fields[0].get(own, lanes(0)) for own in components]

    def _trace(self, node: Node, spins: list[Planes]) -> Value:
        return self.coefficients.trace(node, spins, self.values)

    def _parts(self, mixed: bool, owns: list[Planes]) -> Iterator[tuple[int, Value, Node, Planes]]:
        """Each product's total, weight, own factor, and the rest, summed, for each of `owns`."""
        row = self.row
        for role, places in self.roles:
            parts = [part for part in role.parts if places and (0 in part[2].spins) == mixed]
            rests, width = list(dict.fromkeys(rest for *_, rest in parts)), role.term.sites - 1
            at = functools.partial(self._at, row, width, rests, owns)
            sums = _summed(at, places, sum(rest.size for rest in rests)) if parts else []
            for coefficient, own, rest in parts:
                summed = sums[rests.index(rest) * len(owns) :][: len(owns)]
                for total, weights in enumerate(self.totals):
                    if role.term in weights:
                        yield total, weights[role.term] * self._trace(coefficient, []), own, summed
            row = row + places * width

    def _at(self, row: Array, width: int, nodes: list[Node], owns: list[Planes], n: Any) -> Planes:
        others = [self.layout.load(self.spins, (row + n * width)[k]) for k in range(width)]
        return [self._trace(node, [own, *others]) for node in nodes for own in owns]


def _added(total: Value | None, x: Value, y: Value) -> Value:
    return x * y if total is None else functions.multiply_add(x, y, total)


def _summed(at: Any, places: int, size: int) -> list[Value]:
    if places > _UNROLLED or places * size > 40 * _UNROLLED:
        totals = [Variable(value) for value in at(0)]
        with loop(places - 1) as place:
            for total, value in zip(totals, at(place + 1), strict=True):
                total.value += value
        return [total.value for total in totals]
    rows = [at(place) for place in range(places)]
    while len(rows) > 1:  # in pairs, so that the additions need not wait for each other
        rows = [*rows[2:], [x + y for x, y in zip(rows[0], rows[1], strict=True)]]
    return rows[0]
