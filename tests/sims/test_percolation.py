import itertools

import numpy as np
import pytest
from scipy.stats import chisquare

from critsweep.analysis.report.reference import known
from critsweep.sims.directed_percolation import BondDP, DomanyKinzel, SiteDP
from critsweep.sims.packing import unpack
from critsweep.sims.percolation import SitePercolation, largest_clusters


def histories(model, size, p, count, seed=0):
    samples = model.sample(size, p, count, np.random.default_rng(seed))
    return unpack(samples.packed, model.shape(size), 2)


def parents(rows, t, sublattices):
    """Of each site of row t, given row t - 1 along the last axis."""
    left, right = np.roll(rows, 1, -1), np.roll(rows, -1, -1)
    return (left, right) if sublattices == 2 else (rows, right) if t % 2 else (left, rows)


def plain_bond_dp(size, p, rows, count, sublattices, rng):
    """Eq. 2 of the Siamese paper, with one uniform number for each bond."""
    history = [np.ones((count, size * sublattices // 2), bool)]
    for t in range(1, rows):
        a, b = parents(history[-1], t, sublattices)
        history.append(a & (rng.random(a.shape) < p) | b & (rng.random(b.shape) < p))
    return np.stack(history, axis=1)


@pytest.mark.parametrize(
    ("model", "size", "p", "chances"),
    [
        (BondDP(), 2, 0.8, (0, 0.8, 0.96)),
        (BondDP(), 8, 0.6, (0, 0.6, 0.84)),
        (BondDP(), 10, 0.7, (0, 0.7, 0.91)),
        (BondDP(sublattices=2), 6, 0.7, (0, 0.7, 0.91)),
        (SiteDP(), 8, 0.75, (0, 0.75, 0.75)),
        (DomanyKinzel(p2=0.3), 8, 0.9, (0, 0.9, 0.3)),
    ],
)
def test_rows_follow_the_exact_transfer_matrix(model, size, p, chances):
    drawn = histories(model, size, p, 40_000)
    rows, width = drawn.shape[1:]
    states = np.array(list(itertools.product((0, 1), repeat=width)))
    exact = np.eye(len(states))[-1]
    for t in range(1, rows):
        active = np.take(chances, sum(parents(states, t, model.sublattices)))[:, None]
        exact = exact @ np.where(states[None], active, 1 - active).prod(axis=2)
        if t in (1, 2, rows // 2, rows - 1):
            seen = np.bincount(drawn[:, t] @ 2 ** np.arange(width)[::-1], minlength=len(exact))
            expected = exact * len(drawn)
            common = expected > 5
            assert seen[~common].sum() <= 10 + 2 * expected[~common].sum()
            scaled = expected[common] * seen[common].sum() / expected[common].sum()
            assert chisquare(seen[common], scaled).pvalue > 1e-4


@pytest.mark.parametrize("sublattices", [1, 2])
@pytest.mark.parametrize("size", [62, 64, 66, 126, 128, 130, 258])
def test_every_column_obeys_the_rule_across_word_boundaries(size, sublattices):
    p, count, rows = 0.66, 60, 200
    drawn = histories(BondDP(sublattices), size, p, count)[:, :rows]
    assert drawn[:, 0].all()
    active = np.stack([sum(parents(drawn[:, t - 1], t, sublattices)) for t in range(1, rows)], 1)
    assert not drawn[:, 1:][active == 0].any()
    for number, chance in ((1, p), (2, p * (2 - p))):
        tries = (active == number).sum(axis=(0, 1))
        hits = (drawn[:, 1:] * (active == number)).sum(axis=(0, 1))
        assert np.abs((hits - chance * tries) / np.sqrt(tries * chance * (1 - chance))).max() < 4.7

    plain = plain_bond_dp(size, p, rows, count, sublattices, np.random.default_rng(1))
    for observable in (lambda h: h, lambda h: h & np.roll(h, 1, -1)):
        ours, theirs = (observable(h).mean(axis=(1, 2)) for h in (drawn, plain))
        assert abs(ours.mean() - theirs.mean()) < 4 * np.sqrt((ours.var() + theirs.var()) / count)


def test_the_density_decays_with_the_critical_exponent():
    p_c, times = known({"model": "bond-dp"}).critical_point, np.geomspace(30, 600, 12).astype(int)
    density = np.mean(
        [histories(BondDP(), 384, p_c, 50, s)[:, times] for s in range(24)], (0, 1, 3)
    )
    assert np.polyfit(np.log(times), np.log(density), 1)[0] == pytest.approx(-0.1595, abs=0.005)


def test_certain_and_impossible_bonds():
    assert histories(BondDP(), 130, 1.0, 2).all()
    assert not histories(BondDP(), 130, 0.0, 2)[:, 1:].any()


def flood(occupied, site):
    cluster, frontier = {site}, [site]
    while frontier:
        i, j = frontier.pop()
        for near in ((i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1)):
            if near in occupied and near not in cluster:
                cluster.add(near)
                frontier.append(near)
    return cluster


def test_the_largest_cluster_matches_exact_enumeration():
    lattices = np.array(list(itertools.product((False, True), repeat=9))).reshape(-1, 3, 3)
    masses = []
    for lattice in lattices:
        occupied = set(map(tuple, np.argwhere(lattice).tolist()))
        masses.append(max((len(flood(occupied, site)) for site in occupied), default=0))
    np.testing.assert_array_equal(largest_clusters(lattices).sum(axis=(1, 2)), masses)

    filled = lattices.sum(axis=(1, 2))
    exact = np.bincount(masses, 0.55**filled * 0.45 ** (9 - filled))
    seen = np.bincount(histories(SitePercolation(), 3, 0.55, 30_000).sum(axis=(1, 2), dtype=int))
    assert chisquare(seen, exact * seen.sum()).pvalue > 1e-3
