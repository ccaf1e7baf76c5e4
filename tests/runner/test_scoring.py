"""Scoring in blocks, from memory or from disk, against scoring one configuration at a time."""

import numpy as np
import pytest

from critsweep.models.scoring import Scorer
from critsweep.runner.config.models import model_of
from critsweep.runner.methods.papers import configurations as reading
from critsweep.runner.store import chunks as ensembles
from critsweep.runner.store.files import Store


class Densities:
    """Embeds a configuration as its number of active sites, and counts what it embeds."""

    embedded = 0

    def embed(self, inputs):
        self.embedded += len(inputs)
        return np.bitwise_count(inputs[np.arange(len(inputs))]).sum(1, "f4", keepdims=True)

    def score(self, features, anchors):
        return 30 - np.abs(features - anchors)[:, 0]


@pytest.fixture
def grid(tmp_path, monkeypatch):
    """Ensembles of unequal lengths, most in several chunks, that span several blocks."""
    monkeypatch.setattr(ensembles, "_CHUNK_COUNT", 700)
    lattice, store = model_of("bond-dp", {}), Store(tmp_path)
    counts = [20, *range(1500, 1510)]
    grid = [ensembles.chunks_of(lattice, 0, 8, i / 10, n) for i, n in enumerate(counts)]
    for chunk in sum(grid, ()):
        chunk.make(store)
    return store, grid


@pytest.mark.parametrize("held", [0, 1 << 30], ids=["disk", "memory"])
def test_each_configuration_meets_its_own_partner_and_is_embedded_once(grid, monkeypatch, held):
    store, grid = grid
    features = [Densities().embed(rows) for rows in reading.configurations(store, grid)]
    monkeypatch.setattr(reading, "HELD_BYTES", held)
    inputs, network = reading.configurations(store, grid), Densities()
    assert isinstance(inputs[0], np.ndarray) == bool(held)
    anchors = {grid[1]: features[1], grid[10]: features[10]}
    scorer = Scorer(network, inputs, {a: reading.configurations(store, [a])[0] for a in anchors})
    network.embedded = 0
    near = scorer.near_transition((2, 9))
    counts = np.array([list(map(len, logits)) for logits in near.values()])
    assert network.embedded == counts.max(axis=0).sum()
    assert (counts[:, [0, 2, 9]] == [20, 1501, 1508]).all()
    assert (counts[0] != counts[1]).any() and 32 in counts

    for found in (near, scorer.everywhere()):
        for anchor, pool in anchors.items():
            for logits, rows in zip(found[anchor], features, strict=True):
                partners = np.resize(np.roll(pool, -(len(pool) // 2)), rows.shape)
                np.testing.assert_array_equal(logits, network.score(rows, partners)[: len(logits)])


def test_a_broad_curve_is_scored_in_full_only_at_the_bounds_and_the_crossing():
    class Slope(Densities):
        def score(self, features, anchors):
            return (30.5 - features[:, 0]) / 20

    inputs = [np.tile(np.packbits(np.arange(64) < n), (1000, 1)) for n in range(60)]
    (logits,) = Scorer(Slope(), inputs, {None: None}).near_transition((5, 55)).values()
    counts = np.array(list(map(len, logits)))
    assert list(np.flatnonzero(counts == 1000)) == [5, 30, 31, 55]
    assert np.median(counts) == 200


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_mapped_array_is_the_stored_one(tmp_path, order):
    array = np.asarray(np.random.default_rng(0).integers(256, size=(7, 5)), np.uint8, order=order)
    Store(tmp_path).save("ensembles/a", {"note": "first"}, energy=np.arange(3.0), packed=array)
    np.testing.assert_array_equal(Store(tmp_path).mapper("ensembles/a", "packed")(), array)
