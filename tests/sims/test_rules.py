"""Declared rules against their master equation or transfer matrix, which Python's own reading of
each expression gives."""

import itertools

import numpy as np
import pytest
from exact import places
from scipy import stats

from critsweep.sims.declared.rule_model import DeclaredRule
from critsweep.sims.protocol import NotEquilibrated, values_of


def declared(*changes, kind="rate", **more):
    rule = [{"from": a, "to": b, kind: text, **dict(*where)} for a, b, text, *where in changes]
    return {"lattice": "chain", "spin": [0, 1], "parameters": {"x": 0.5}, "rule": rule} | more


CONTACT = declared((1, 0, "1"), (0, 1, "x * count(1) / 2"))


def neighbours(declaration, size, change):
    if "sites" in change:
        return list(places(declaration["lattice"], size, change)[0])
    pairs = places(declaration["lattice"], size, {"neighbours": change.get("neighbours", 1)})[0]
    return [pairs[pairs[:, 0] == site, 1] for site in range(pairs.max() + 1)]


def generator(declaration, size, x):
    """Every configuration, and the rates or probabilities between them."""
    values, changes = declaration["spin"], declaration["rule"]
    around = [neighbours(declaration, size, change) for change in changes]
    sites = len(around[0])
    states = np.array(list(itertools.product(range(len(values)), repeat=sites)))
    chances = np.zeros((len(states), sites, len(values)))
    for (row, spins), site in itertools.product(enumerate(np.take(values, states)), range(sites)):
        for change, near in zip(changes, around, strict=True):
            if spins[site] == change["from"]:
                seen = spins[near[site]].tolist()
                names = dict(zip("abc", seen, strict=False)) | {"x": x, "count": seen.count}
                text = change.get("rate", change.get("probability"))
                chances[row, site, values.index(change["to"])] += eval(text, names)
    to_each = chances[:, range(sites), states]
    moved = states[:, None] != states
    if "rate" in changes[0]:
        rates = (to_each * moved).sum(2) * (moved.sum(2) == 1)
        return states, rates - np.diag(rates.sum(1))
    steps = np.where(moved, to_each, 1 - chances.sum(2)[:, None]).prod(2)
    return states, steps - np.eye(len(states))


def slowest(matrix):
    rates, vectors = np.linalg.eig(matrix.T)
    vector = vectors[:, rates.real.argmax()].real
    return rates.real.max(), vector / vector.sum()


def frequencies(model, size, x, states, calls, count):
    """Those of each call."""
    drawn = (model.sample(size, x, count, np.random.default_rng(n)).packed for n in range(calls))
    digits = len(model.site_values) ** np.arange(states.shape[1])[::-1]
    indices = (np.searchsorted(model.site_values, values_of(model, size, rows)) for rows in drawn)
    codes = (each.reshape(count, -1) @ digits for each in indices)
    return np.array([np.bincount(each, minlength=len(states)) for each in codes]) / count


def random_rule(rng):
    values = [[0, 1], [-1, 1], [-1, 0, 2]][rng.integers(3)]
    kind, changes = rng.choice(["rate", "probability"]), []
    lattice, size = ("chain", 7 - len(values)) if rng.random() < 0.8 else ("honeycomb", 2)
    values = values[:2] if lattice == "honeycomb" else values
    for before, after in itertools.permutations(values, 2):
        seen, (low, high) = rng.choice(values), rng.uniform(0.05, 0.45, 2).round(3)
        options = [
            (f"{low} + {high - low} * (count({seen}) / 3) ** 2", {}),
            (f"{low} if count({seen}) == 1 else x * {high}", {}),
            (f"{low} if a > b else {high} * (1 - count({seen}) / 4)", {"sites": [[1], [-1], [0]]}),
            (f"{low} if count({seen}) else {high}", {"neighbours": 2}),
        ]
        changes.append((before, after, *options[rng.integers(4 if lattice == "chain" else 2)]))
    changes.append((*values[:2], "0.05 * x"))
    return declared(*changes, kind=str(kind), spin=values, lattice=lattice), size


@pytest.mark.parametrize("seed", range(12))
def test_random_rules_have_the_exact_stationary_state(seed):
    declaration, size = random_rule(np.random.default_rng(seed))
    states, matrix = generator(declaration, size, 0.7)
    model, count = DeclaredRule(declaration | {"range": [0, 1]}), 480
    assert not model.absorbing
    seen = frequencies(model, size, 0.7, states, 24, count).sum(0) * count
    expected = slowest(matrix)[1] * seen.sum()
    groups = np.where(expected > 5, np.arange(len(seen)), expected.argmax())
    pooled = [np.bincount(groups, each)[np.unique(groups)] for each in (seen, expected)]
    assert stats.chisquare(*pooled).pvalue > 1e-4


@pytest.mark.parametrize(
    ("declaration", "x"),
    [
        (CONTACT, 2.5),
        (
            declared(
                (0, 1, "1 - (1 - x)**count(1)", {"sites": [[0], [1]]}),
                (1, 0, "(1 - x)**count(1)", {"sites": [[0], [1]]}),
                kind="probability",
            ),
            0.55,
        ),
    ],
)
def test_survivors_have_the_exact_lifetime_and_density(declaration, x):
    states, matrix = generator(declaration, 6, x)
    rate, weights = slowest(matrix[1:, 1:])
    runs = DeclaredRule(declaration).survivors(6, x, np.random.default_rng(0))
    active, deaths = zip(*(runs.record() for _ in range(1500)), strict=True)
    exact = -rate if "rate" in declaration["rule"][0] else -np.log1p(rate)
    assert np.mean(deaths) == pytest.approx(exact, rel=0.02)
    assert np.mean(active) == pytest.approx(weights @ states[1:].mean(1), rel=0.005)


def test_a_rare_change_keeps_its_rate():
    """Far below the resolution of the pool of ranks."""
    model = DeclaredRule(declared((0, 1, "x"), (1, 0, "1"), kind="probability"))
    rows = model.sample(2048, 3e-5, 9600, np.random.default_rng(0)).packed
    assert np.bitwise_count(rows).sum() / (2048 * 9600) == pytest.approx(3e-5, rel=0.2)


@pytest.mark.parametrize(
    ("declaration", "active"),
    [
        (CONTACT, [False, True]),
        (declared((1, 0, "1"), (0, 1, "x * count(1) + 0.01")), None),
        # Two absorbing states: only sites with an unlike neighbour are active.
        (declared((1, 0, "x * count(0)"), (0, 1, "x * count(1)")), [True, True]),
        # An infection dies out, while the healthy states go on changing.
        (
            declared((0, 1, "1"), (1, 0, "1"), (1, 2, "x * count(2)"), (2, 0, "1"), spin=[0, 1, 2]),
            [False, False, True],
        ),
    ],
)
def test_absorbing_states_are_recognised(declaration, active):
    found = DeclaredRule(declaration).activity
    assert (found and list(map(any, found))) == active


def test_default_ranges_follow_from_the_rule():
    assert DeclaredRule(CONTACT).default_range == (0, pytest.approx(10, rel=0.2))
    noisy = declared((0, 1, "x * 2"), (1, 0, "x"), kind="probability", parameters={"x": 0.1})
    assert DeclaredRule(noisy).default_range == (0.005, 0.5)


def test_a_noisy_rule_is_refused_where_it_freezes():
    majority = [(a, 1 - a, f"1 if count({1 - a}) > 2 else x") for a in (0, 1)]
    model = DeclaredRule(declared(*majority, lattice="square", range=[0, 1]))
    with pytest.raises(NotEquilibrated, match="freezes"):
        model.sample(12, 0, 10, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        (declared((0, 2, "x")), r"rule\[0\].*to: must be one of the spin's values"),
        (declared((0, 0, "x")), "are the same"),
        (declared((0, 1, "x * count(3)")), "count takes one of the spin's values"),
        (declared((0, 1, "x * cuont(1)")), "Did you mean 'count'"),
        (declared((0, 1, "x - count(1)")), "the rate is -0.5"),
        (declared((0, 1, "x * 3"), kind="probability"), "probability of leaving 0 reaches 1.5"),
        (declared((0, 1, "1"), (1, 0, "2")), "no change uses 'x'"),
        (declared((0, 1, "x"), spin="xy"), "spin: must be discrete"),
        (declared((0, 1, "x"), vacancies=0.1), "vacancies: this is for a Hamiltonian"),
        (CONTACT | {"rule": [*CONTACT["rule"], {"from": 0, "to": 1, "probability": 1}]}, "every"),
        (
            declared(*((0, n, f"x * count({n})") for n in range(1, 9)), spin={"potts": 9})
            | {"lattice": "fcc"},
            "over 4096 surroundings",
        ),
    ],
)
def test_bad_rules_are_refused(declaration, message):
    with pytest.raises(ValueError, match=message):
        DeclaredRule(declaration)
