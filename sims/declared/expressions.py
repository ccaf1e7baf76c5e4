"""Arithmetic on spins and parameters, as trees that are walked and never run as code."""

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

# Where spins are compared, values this close are equal. So rounding never decides whether
# dot(a, b) >= 0.5 for two clock states that are 60° apart.
TIE = 1e-5
_MOST_NODES = 2000
_MOST_PRODUCTS = 32
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


class Node(NamedTuple):
    """A number. Leaves are `number` (value), `parameter` (name) and `spin` (site, component)."""

    kind: str
    arguments: tuple
    spins: frozenset[int] = frozenset()  # the term's sites that it depends on
    parameters: frozenset[str] = frozenset()
    size: int = 1


def number(value: float) -> Node:
    return Node("number", (float(value),))


def parameter(name: str) -> Node:
    return Node("parameter", (name,), parameters=frozenset([name]))


def spin(site: int, component: int) -> Node:
    return Node("spin", (site, component), frozenset([site]))


def apply(kind: str, *arguments: Node) -> Node:
    size = 1 + sum(each.size for each in arguments)
    if size > _MOST_NODES:
        raise ValueError(f"the expression takes over {_MOST_NODES} operations")
    spins = frozenset().union(*(each.spins for each in arguments))
    parameters = frozenset().union(*(each.parameters for each in arguments))
    node = Node(kind, arguments, spins, parameters, size)
    return node if spins or parameters else number(constant(node, {}))


def constant(node: Node, parameters: dict[str, float]) -> float:
    """The value of a node without spins."""

    def leaf(each: Node) -> Any:
        if each.kind in ("number", "parameter"):
            return np.float64(parameters.get(each.arguments[0], each.arguments[0]))
        return None

    with np.errstate(all="ignore"):
        return float(evaluate(node, leaf))


def evaluate(node: Node, known: Callable[[Node], Any], xp: Any = np) -> Any:
    """`known` gives the value of each leaf, and of any other node that it likes, or else None.

    `xp` is numpy, or a module with the same functions, such as the one that builds kernels.
    """
    if (value := known(node)) is not None:
        return value
    x = [evaluate(each, known, xp) for each in node.arguments]
    tie = TIE if node.spins else 0.0
    match node.kind:
        case kind if kind in _ARITHMETIC:
            return _ARITHMETIC[kind](*x)
        case "<":
            return xp.where(x[1] - x[0] > tie, 1.0, 0.0)
        case "==":
            return xp.where(xp.abs(x[0] - x[1]) <= tie, 1.0, 0.0)
        case "if":
            return xp.where(xp.abs(x[0]) > tie, x[1], x[2])
        case "floor":
            return xp.floor(x[0] + tie)
        case kind:
            return getattr(xp, kind)(*x)


def products(node: Node) -> list[tuple[Node, ...]]:
    """The node as a sum of products of factors, so that a kernel can sum a site's field first."""
    if node.spins and node.kind in _ARITHMETIC:
        left, right = node.arguments
        if node.kind == "/":
            return [(*each, apply("/", number(1), right)) for each in products(left)]
        ones, others = products(left), products(right)
        if node.kind == "*":
            expanded = [one + other for one in ones for other in others]
        else:
            sign = (number(-1),) * (node.kind == "-")
            expanded = ones + [sign + other for other in others]
        if len(expanded) <= _MOST_PRODUCTS:
            return expanded
    return [(node,)]


def product(factors: Iterator[Node] | list[Node]) -> Node:
    result = number(1)
    for factor in factors:
        result = factor if result == number(1) else apply("*", result, factor)
    return result


def substituted(node: Node, values: Mapping[str, Node]) -> Node:
    """With these in place of some parameters."""
    if node.kind == "parameter":
        return values.get(node.arguments[0], node)
    if node.parameters.isdisjoint(values):
        return node
    return apply(node.kind, *(substituted(each, values) for each in node.arguments))


def renamed(node: Node, sites: tuple[int, ...]) -> Node:
    """The same expression, with spin i replaced by spin sites[i]."""
    if node.kind == "spin":
        return spin(sites[node.arguments[0]], node.arguments[1])
    if not node.spins:
        return node
    return apply(node.kind, *(renamed(each, sites) for each in node.arguments))
