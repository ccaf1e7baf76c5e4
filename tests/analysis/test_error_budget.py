"""The seeds' and anchors' parts of an error, where each was planted."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from critsweep.analysis.crossings import summary
from critsweep.analysis.report.reference import known
from critsweep.analysis.scaling.start import near_peaks
from critsweep.analysis.transitions.error_budget import with_training_errors
from critsweep.analysis.transitions.learned import Direction
from tests.analysis.test_fits import synthetic


def budget(by_seed, by_anchor, broken=None):
    """Each direction sees the same curves, moved along x by its seed's and its anchor's shift."""
    scaling, warnings = near_peaks(table := synthetic(0)), []
    directions = [Direction(*pair, None) for pair in product(range(len(by_seed)), (0, 1))]
    others = [
        replace(scaling, table=replace(table, controls=table.controls + by_seed[s] + by_anchor[a]))
        for s, a, _ in directions
    ]
    if broken is not None:
        others[broken] = replace(scaling, table=table[table.sizes < 20])
    return with_training_errors(scaling.average(), others, directions, warnings)[0].parts, warnings


@pytest.mark.parametrize("by_seed", [[0, 4e-4], [0, 5e-4, -1e-4], [0, 0, 0, 0]])
@pytest.mark.parametrize("by_anchor", [[0, 1e-4], [0, 0]])
def test_the_default_method_tells_seeds_from_anchors(by_seed, by_anchor):
    parts, warnings = budget(by_seed, by_anchor)
    assert parts["seeds"] == pytest.approx(np.std(by_seed, ddof=1), abs=1e-5)
    assert parts["anchors"] == pytest.approx(np.std(by_anchor, ddof=1), abs=1e-5)
    assert not warnings


def test_one_failed_refit_is_reported_and_costs_no_estimate():
    parts, (warning,) = budget([0, 5e-4, -1e-4], [0, 0], broken=3)
    assert parts["seeds"] == pytest.approx(np.std([0, 5e-4, -1e-4], ddof=1), abs=1e-5)
    assert "gave no collapse" in warning


@pytest.mark.parametrize("by_seed", [[0], [-1e-3, 1e-3], [-2e-3, 0, 2e-3]])
def test_the_papers_seeds_part_is_the_spread_over_seeds_and_no_stand_in(by_seed):
    sizes, by_anchor = np.array([8, 16, 32]), {0.0: 0.0, 1.0: 0.006}
    rows = pd.DataFrame(
        {"size": L, "anchor": a, "seed": s, "p_c": 0.5 + 1 / L + by_anchor[a] + by_seed[s]}
        for L, a, s in product(sizes, by_anchor, range(len(by_seed)))
    ).assign(p_c_error=1e-5, width=0.05, lower=0, upper=1, step=0, role="search", accepted=True)
    series = summary.series_of(rows, curves=None, expanded=False)
    spread = np.std(by_seed, ddof=1) if len(by_seed) > 1 else 0
    assert series["first"][0].by_size.spread.fillna(0).tolist() == pytest.approx([spread] * 3)
    x = 1 / sizes
    leverage = np.sqrt(np.mean(x**2) / (3 * x.var()))  # of a straight line's intercept
    parts = summary.critical_point(series).parts
    assert parts["seeds"] == pytest.approx(leverage * spread)
    assert parts["anchors"] == pytest.approx(0.006 / np.sqrt(2))
    assert (parts["line"] > 1e-6) == (len(by_seed) < 3)


def test_a_known_value_belongs_to_one_lattice():
    square = {"model": "ising", "coupling": 1.0, "field": 0.0, "dimension": 2, "sampler": "wolff"}
    assert np.sinh(2 / known(square).critical_point) == pytest.approx(1)
    assert known(square | {"lattice": "triangular"}) is None
