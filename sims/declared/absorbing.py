"""Whether a rule can be trapped for good, and which sites then count as active."""

import itertools

import numpy as np

from critsweep.sims.declared.rule import Cases, Rule

Activity = tuple[tuple[bool, ...], ...]  # for each of a rule's `cases`, which are active

_PERIODS, _MOST_PATTERNS = (1, 2, 3, 4), 1 << 12


def activity(rule: Rule, settings: list[dict[str, float]]) -> Activity | None:
    """None unless it has an absorbing state at all of these values of the parameters.

    Where some states can die out, a site is active when it holds one. If those can be frozen
    too, as with two absorbing states or with very many, a site is active when it can change.
    """
    possible = [np.sum(list(map(cases.chances, settings)), axis=0) > 0 for cases in rule.cases]
    made = set(np.flatnonzero(np.concatenate(possible).any(axis=0)).tolist())
    closed = [_closure(rule, possible, {state}) for state in range(rule.spin.q)]
    lasting = min((states for states in closed if made - states), key=len, default=set())
    if frozen_states(rule, settings) - lasting:
        return tuple(tuple(each.any(axis=1).tolist()) for each in possible)
    dying = tuple((cases.state not in lasting,) * len(cases.counts) for cases in rule.cases)
    return dying if lasting else None


def frozen_states(rule: Rule, settings: list[dict[str, float]]) -> set[int]:
    """Those in any short pattern in which no site can change."""
    found: set[int] = set()
    for period in _PERIODS:
        sites, states = rule.lattice.sites(period), range(rule.spin.q)
        few = rule.spin.q**sites <= _MOST_PATTERNS
        patterns = itertools.product(states, repeat=sites) if few else ([s] * sites for s in states)
        tried = np.array(list(patterns))
        restless = sum(rule.restlessness(each, period, tried) for each in settings)
        found |= set(np.unique(tried[restless == 0]).tolist())
    return found


def _closure(rule: Rule, possible: list[np.ndarray], states: set[int]) -> set[int]:
    """All that can arise on a lattice that holds only these states."""
    reached = set(states)
    for cases, changes in zip(rule.cases, possible, strict=True):
        if cases.state in states:
            reached |= set(np.flatnonzero(changes[_among(cases, states)].any(axis=0)).tolist())
    return states if reached == states else _closure(rule, possible, reached)


def _among(cases: Cases, states: set[int]) -> np.ndarray:
    absent = [
        cases.counts[:, n] for n, (_, state) in enumerate(cases.columns) if state not in states
    ]
    absent += [cases.rest(group) for group in cases.groups if states <= set(group.states)]
    return sum(absent, np.zeros(len(cases.counts))) == 0
