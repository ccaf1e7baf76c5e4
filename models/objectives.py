"""What a trunk is trained to do."""

import keras
import numpy as np
import scipy  # its `signal` takes half a second to import, so it loads on first use
from keras import KerasTensor as Tensor
from keras import layers, ops
from scipy.special import expit

from critsweep.models.trunks import batch_norm

UNLABELLED = -1
_PARTNERS = 8  # labels alternate along a batch, so half of these pairs share a phase
# The DANN paper's recipe goes on until nearly every output is 0 or 1. Scaling our logits does the
# same and changes no label. Training at that scale would end before the features were good.
_SHARPENING = 3.0


def _cross_entropy(truth: Tensor, logits: Tensor, counted: Tensor) -> Tensor:
    truth, counted = ops.cast(truth, "float32"), ops.cast(counted, "float32")
    logits = ops.cast(logits, "float32")
    return ops.sum(counted * (ops.softplus(logits) - truth * logits)) / ops.sum(counted)


class Objective(keras.Model):
    """A trunk with the head that trains it, on a grid of `points` control values."""

    # At this rate, some hundreds of updates do what the papers' thousands do at 1e-4.
    rate = 5e-3  # Adam's
    solved = 2e-3  # the loss at which outputs are as decided as at the end of the papers' recipes

    def __init__(self, trunk: keras.Model, points: int) -> None:
        super().__init__()
        self.trunk, self.points = trunk, points

    def labels(self, points: int, lower: int, upper: int) -> list[dict[int, int]]:
        """Groups of grid points with their labels. A batch draws equally from each group."""
        return [dict.fromkeys(range(lower + 1), 0), dict.fromkeys(range(upper, points), 1)]

    def shares(self, controls: np.ndarray, lower: int, upper: int) -> np.ndarray | None:
        """How often each grid point is drawn within its group, if not equally."""
        return None

    def score(self, features: Tensor, anchors: Tensor) -> Tensor:
        """The logit of P0 for each configuration, given one anchor configuration for each."""
        raise NotImplementedError

    def phase_loss(self, labels: Tensor, outputs: Tensor) -> Tensor:
        """How badly the labelled phases are told apart. Convergence is judged on this."""
        raise NotImplementedError

    def total_loss(self, labels: Tensor, outputs: Tensor) -> Tensor:
        return self.phase_loss(labels, outputs)


class Siamese(Objective):
    """Do two configurations share a phase? (Siamese paper, Eqs. 8 and 9.)

    Both branches are the one trunk: a batch is embedded once and each of its
    configurations is paired with several of the others.
    """

    def __init__(self, trunk: keras.Model, points: int) -> None:
        super().__init__(trunk, points)
        self.head = keras.Sequential(
            [layers.Dense(50), batch_norm(), layers.ReLU(), layers.Dense(1)]
        )

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        features = self.trunk(inputs, training=training)
        distance = ops.abs(features[:, None] - _partners(features))
        logits = self.head(ops.reshape(distance, (-1, features.shape[1])), training=training)
        return ops.reshape(logits, (-1, _PARTNERS))

    def score(self, features: Tensor, anchors: Tensor) -> Tensor:
        return self.head(ops.abs(features - anchors))[:, 0]

    def phase_loss(self, labels: Tensor, outputs: Tensor) -> Tensor:
        labels = ops.reshape(labels, (-1,))
        same_phase = ops.equal(labels[:, None], _partners(labels))
        return _cross_entropy(same_phase, outputs, ops.ones_like(outputs))


def _partners(batch: Tensor) -> Tensor:
    return ops.stack([ops.roll(batch, shift + 1, axis=0) for shift in range(_PARTNERS)], axis=1)


class Classifier(Objective):
    """Is this configuration from the phase at low control values?"""

    solved = 5e-3

    def __init__(self, trunk: keras.Model, points: int) -> None:
        super().__init__(trunk, points)
        # Normalised logits cannot be confident until their scale has grown, which from 1 takes
        # a thousand steps that teach nothing else.
        self.head = keras.Sequential([layers.Dense(2), batch_norm(scale=4)])

    def shares(self, controls: np.ndarray, lower: int, upper: int) -> np.ndarray:
        """Half of a batch lies within half a gap of the bounds, where the mistakes are.

        Training then looks the same at every size, once the gap has narrowed with the transition.
        The bounds' own ensembles are left out where there are others: the network would learn
        them by heart, and pass the 99% rule on that.
        """
        beyond = np.maximum(controls[lower] - controls, controls - controls[upper]).clip(0)
        shares = np.gradient(controls) / (beyond + (controls[upper] - controls[lower]) / 2) ** 2
        shares[[bound for bound in (lower, upper) if 0 < bound < len(controls) - 1]] = 0
        return shares

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        return self._logit(self.trunk(inputs, training=training), training)

    def _logit(self, features: Tensor, training: bool) -> Tensor:
        pair = self.head(features, training=training)
        return pair[:, :1] - pair[:, 1:]  # a softmax over two is the sigmoid of their difference

    def score(self, features: Tensor, anchors: Tensor) -> Tensor:
        return _SHARPENING * self._logit(features, training=False)[:, 0]

    def phase_loss(self, labels: Tensor, outputs: Tensor) -> Tensor:
        labels = ops.reshape(labels, (-1,))
        return _cross_entropy(
            ops.equal(labels, 0), outputs[:, 0], ops.not_equal(labels, UNLABELLED)
        )


def reverse_gradient(features: Tensor, strength: float) -> Tensor:
    """The identity going forward, and multiplication by -strength going back."""
    frozen = ops.stop_gradient(features)
    return frozen - strength * (features - frozen)


class DomainAdversarial(Classifier):
    """A classifier whose trunk also learns to hide which configurations carry labels.

    The domain head minimises L_d while the trunk minimises L_y - λ L_d (Ganin and Lempitsky).
    """

    reversal = 0.1  # λ

    def __init__(self, trunk: keras.Model, points: int) -> None:
        super().__init__(trunk, points)
        self.domain_head = keras.Sequential([layers.Dense(1), batch_norm()])

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        features = self.trunk(inputs, training=training)
        domain = self.domain_head(reverse_gradient(features, self.reversal), training=training)
        return ops.concatenate([self._logit(features, training), domain], axis=1)

    def labels(self, points: int, lower: int, upper: int) -> list[dict[int, int]]:
        target = dict.fromkeys(range(lower + 1, upper), UNLABELLED)
        return super().labels(points, lower, upper) + [target] * bool(target)

    def domain_loss(self, labels: Tensor, outputs: Tensor) -> Tensor:
        labels = ops.reshape(labels, (-1,))
        return _cross_entropy(ops.equal(labels, UNLABELLED), outputs[:, 1], ops.ones_like(labels))

    def total_loss(self, labels: Tensor, outputs: Tensor) -> Tensor:
        return self.phase_loss(labels, outputs) + self.domain_loss(labels, outputs)


class Confusion(Objective):
    """Learning by confusion, with one output for every split of the grid into two classes.

    A split at the transition is learned with fewer errors than its neighbours. That split's
    output is then P0. The trunk must be blurred, as `trunks.pooled_convolution` is.
    """

    rate = 1e-2

    def __init__(self, trunk: keras.Model, points: int) -> None:
        super().__init__(trunk, points)
        self.head = layers.Dense(points - 1)
        self.choice = self.add_weight((points - 1,), "zeros", trainable=False, name="choice")

    def labels(self, points: int, lower: int, upper: int) -> list[dict[int, int]]:
        return [{point: point for point in range(points)}] * 2

    def shares(self, controls: np.ndarray, lower: int, upper: int) -> np.ndarray:
        """Even in the control value: errors would otherwise pile up where the grid is fine."""
        return np.gradient(controls)

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        return self.head(self.trunk(inputs, training=training))

    def score(self, features: Tensor, anchors: Tensor) -> Tensor:
        return ops.matmul(self.head(features), self.choice[:, None])[:, 0]

    def phase_loss(self, labels: Tensor, outputs: Tensor) -> Tensor:
        below = ops.reshape(labels, (-1, 1)) <= np.arange(self.points - 1, dtype="float32")
        return _cross_entropy(below, outputs, ops.ones_like(outputs))

    def choose(
        self, features: list[np.ndarray], controls: np.ndarray, lower: int, upper: int
    ) -> np.ndarray:
        """Settle on the best split between two grid points. Returns every split's error rate."""
        kernel, bias = self.head.get_weights()
        votes = np.array([expit(rows @ kernel + bias).mean(axis=0) for rows in features])
        below = np.arange(self.points)[:, None] <= np.arange(self.points - 1)
        errors = np.average(np.abs(votes - below), 0, self.shares(controls, lower, upper))
        # The deepest dip, not the lowest point: a split near an end of the range is trivial.
        dips, shape = scipy.signal.find_peaks(-errors, prominence=0)
        depths = np.zeros(len(errors))
        depths[dips] = shape["prominences"] * ((lower <= dips) & (dips < upper))
        self.choice.assign((np.arange(len(errors)) == depths.argmax()) & (depths > 0))
        return errors
