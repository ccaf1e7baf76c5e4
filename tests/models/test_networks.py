import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit

from critsweep.models.objectives import UNLABELLED, DomainAdversarial, Siamese
from critsweep.models.schedule import batches
from critsweep.models.trunks import Unpack
from critsweep.runner.methods.registry import method_of
from critsweep.sims.directed_percolation import BondDP
from critsweep.sims.packing import byte_table, pack

INPUTS = np.random.default_rng(0).normal(size=(12, 5)).astype("float32")


def small_trunk():
    return keras.Sequential([keras.Input((5,)), keras.layers.Dense(4)])


def test_the_siamese_branches_share_their_weights():
    model = Siamese(small_trunk(), 0)
    pairs = model(INPUTS).numpy()
    assert sum(weight.shape == (5, 4) for weight in model.weights) == 1
    # So a pair scores the same either way round, and as it does from stored embeddings.
    features = model.trunk(INPUTS).numpy()
    partners = np.roll(features, 1, axis=0)
    np.testing.assert_allclose(pairs[:, 0], model.score(features, partners), atol=1e-5)
    np.testing.assert_allclose(pairs[:, 0], model.score(partners, features), atol=1e-5)

    # The one kernel's gradient is the sum of what two separate branches would get.
    kernel, bias = (tf.constant(weight) for weight in model.trunk.get_weights())
    twins = [tf.Variable(kernel), tf.Variable(kernel)]
    with tf.GradientTape(persistent=True) as tape:
        shared = tf.reduce_sum(model(INPUTS)[:, 0])
        first, second = INPUTS @ twins[0] + bias, np.roll(INPUTS, 1, 0) @ twins[1] + bias
        separate = tf.reduce_sum(model.score(first, second))
    together = tape.gradient(shared, model.trunk.trainable_variables)[0]
    np.testing.assert_allclose(together, sum(tape.gradient(separate, twins)), atol=1e-4)


def test_the_domain_gradient_reaches_the_trunk_reversed():
    model = DomainAdversarial(small_trunk(), 0)
    labels = np.tile([0.0, 1.0, UNLABELLED], 4).astype("float32")
    model(INPUTS)
    with tf.GradientTape(persistent=True) as tape:
        through_reversal = model.domain_loss(labels, model(INPUTS))
        direct = model.domain_loss(labels, tf.tile(model.domain_head(model.trunk(INPUTS)), [1, 2]))
    for layers, factor in ((model.trunk, -model.reversal), (model.domain_head, 1)):
        ours, plain = (
            tape.gradient(loss, layers.trainable_variables)[0].numpy()
            for loss in (through_reversal, direct)
        )
        assert np.abs(plain).max() > 1e-3
        np.testing.assert_allclose(ours, factor * plain, atol=1e-6)


@pytest.mark.parametrize(("states", "shape"), [(2, (7, 3)), (3, (5, 5)), (10, (3, 3, 3))])
def test_batches_are_unpacked_on_the_device(states, shape):
    lattices = np.random.default_rng(1).integers(states, size=(4, *shape))
    unpacked = Unpack(2.0 * byte_table(states) - 1, shape)(pack(lattices, states))
    np.testing.assert_array_equal(unpacked, 2 * lattices.reshape(4, shape[0], -1) - 1)


@pytest.mark.parametrize("name", ["siamese", "dann", "cnn-1d", "cnn-2d"])
def test_each_method_separates_the_phases_and_retrains_alike(name):
    model, rng = BondDP(), np.random.default_rng(2)
    controls = np.array([0.2, 0.6, 0.95])
    ensembles = [model.sample(8, p, 300, rng).packed for p in controls]
    network = method_of(name).network(model.shape(8), byte_table(2))

    def outputs(seed):
        assert network.train_on_grid(
            ensembles, controls, (0, 2), np.random.default_rng(seed)
        ).converged
        low, _, high = map(network.embed, ensembles)
        return np.array([network.score(rows, low[::-1]) for rows in (low, high)])

    first, other, again = outputs(1), outputs(2), outputs(1)
    assert np.mean(first[0] > 0) > 0.98
    assert np.mean(first[1] < 0) > 0.98
    np.testing.assert_allclose(first, again, atol=1e-3)  # nothing survives from the last training
    assert np.abs(first - other).max() > 0.01


def test_a_classifier_trains_near_its_bounds_but_not_on_them():
    controls, bounds = np.union1d(np.arange(0, 1000, 20), np.arange(440, 560, 4)), (27, 47)
    assert list(controls[list(bounds)]) == [460, 540]
    model = DomainAdversarial(small_trunk(), 0)
    groups, shares = model.labels(len(controls), *bounds), model.shares(controls, *bounds)
    feed = batches([np.full(5, x) for x in controls], groups, np.random.default_rng(0), shares)
    drawn, labels = np.concatenate([next(feed) for _ in range(100)], axis=1)
    assert (labels == np.select([drawn <= 460, drawn >= 540], [0, 1], UNLABELLED)).all()
    beyond = np.abs(drawn[labels != UNLABELLED] - 500) - 40
    assert beyond.min() == 4
    assert 0.45 < np.mean(beyond <= 40) < 0.65
    assert beyond.max() > 400  # the ends are not forgotten


def test_confusion_finds_the_steepest_change_and_not_the_quietest():
    """As in directed percolation, the samples scatter at the transition and hardly at all above.

    The grid is finer there too, which packs its mistakes more densely.
    """
    rng = np.random.default_rng(3)
    controls = np.union1d(np.arange(0, 101, 4), np.arange(32, 48)) / 100
    x = controls[:, None, None, None]
    jitter = rng.normal(0, 0.02, (len(controls), 100, 1, 1))
    densities = 0.5 * expit((x + jitter - 0.4) / 0.01) + 0.7 * (x - 0.4).clip(0)
    ensembles = [pack(rng.random((100, 24, 24)) < density, 2) for density in densities]
    network = method_of("confusion").network((24, 24), byte_table(2), len(controls))
    bounds = 2, len(controls) - 3
    network.train_on_grid(ensembles, controls, bounds, rng)
    features = [network.embed(rows) for rows in ensembles]
    network.model.choose(features, controls, *bounds)
    below = np.array([np.mean(network.model.score(rows, rows) > 0) for rows in features])
    assert controls[np.argmax(below < 0.5)] == pytest.approx(0.4, abs=0.025)
    assert below[controls < 0.33].min() > 0.9 > 0.1 > below[controls > 0.47].max()
