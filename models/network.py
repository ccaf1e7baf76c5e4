"""Training and evaluation, once for every method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
import numpy as np

from critsweep.models import objectives, trunks
from critsweep.models.methods import OBJECTIVES
from critsweep.models.optimizer import adam

_PER_GROUP = 32  # configurations from each group of grid points in a batch
_STEPS_PER_ROUND = 32
_MOST_ROUNDS = 60
_SOLVED = 0.01  # cross-entropy below which the labels have nothing left to teach
_PATIENCE = 3  # rounds without a tenth off the loss
_INFERENCE_BATCH = 256


@dataclass(frozen=True)
class Training:
    loss: float
    updates: int
    converged: bool


class Scorer(keras.Model):
    def __init__(self, objective: objectives.Objective) -> None:
        super().__init__()
        self.objective = objective
        self.built = True

    def call(self, pair: list[keras.KerasTensor]) -> keras.KerasTensor:
        return self.objective.score(*pair)


class Network:
    """One compiled network, trained afresh as often as needed: tracing costs more than training.

    `byte_values` gives the site values in each byte of a packed input. Without it, inputs are
    float vectors of the given shape.
    """

    def __init__(
        self,
        objective: str,
        layers: list[keras.Layer],
        shape: tuple[int, ...],
        byte_values: np.ndarray | None = None,
        points: int = 0,
    ) -> None:
        if byte_values is None:
            entry = [keras.Input(shape)]
        else:
            length = -(-int(np.prod(shape)) // byte_values.shape[1])
            entry = [keras.Input((length,), dtype="uint8"), trunks.Unpack(byte_values, shape)]
        trunk = keras.Sequential(entry + layers)
        self.model = getattr(objectives, OBJECTIVES[objective])(trunk, points)
        self.model(np.zeros((2, *trunk.input_shape[1:]), trunk.inputs[0].dtype))
        self.model.compile(
            adam(),
            loss=self.model.total_loss,
            metrics=[self.model.phase_loss],
            steps_per_execution=_STEPS_PER_ROUND,
        )
        self.model.optimizer.build(self.model.trainable_variables)
        self.feature_count: int = trunk.output_shape[1]
        self._scorer = Scorer(self.model)
        self._untrained = [np.array(variable) for variable in self.model.variables]

    def _forget(self, rng: np.random.Generator) -> None:
        for variable, value in zip(self.model.variables, self._untrained, strict=True):
            if variable.name == "kernel":  # Glorot's uniform rule
                fans = np.prod(value.shape[:-2]) * (value.shape[-2] + value.shape[-1])
                value = (rng.random(value.shape, np.float32) - 0.5) * float(np.sqrt(24 / fans))
            elif variable.name == "seed_generator_state":
                value = np.array([rng.integers(2**30), 0], value.dtype)
            variable.assign(value)
        for variable in self.model.optimizer.variables:
            variable.assign(keras.ops.zeros(variable.shape, variable.dtype))

    def train(
        self,
        ensembles: Sequence[np.ndarray],
        bounds: tuple[int, int],
        rng: np.random.Generator,
        rate: float | None = None,
    ) -> Training:
        """Train from new random weights until the loss stops falling.

        The ensembles up to index `bounds[0]` are labelled as one phase, and those from `bounds[1]`
        as the other.
        """
        groups, rate = self.model.labels(len(ensembles), *bounds), rate or self.model.rate
        self._forget(rng)
        best, stale, rounds = np.inf, 0, 0
        while best > _SOLVED and stale < _PATIENCE and rounds < _MOST_ROUNDS:
            loss = self._round(ensembles, groups, rng, rate)
            best, stale = (loss, 0) if loss < 0.9 * best else (best, stale + 1)
            rounds += 1
        # A slow last round quiets the weights and lets batch normalisation catch up with them.
        loss = self._round(ensembles, groups, rng, rate / 10)
        converged = rounds < _MOST_ROUNDS and bool(np.isfinite(loss))
        return Training(loss, (rounds + 1) * _STEPS_PER_ROUND, converged)

    def _round(
        self,
        ensembles: Sequence[np.ndarray],
        groups: list[dict[int, int]],
        rng: np.random.Generator,
        rate: float,
    ) -> float:
        # The groups take turns along a batch.
        points = np.stack([rng.choice(list(g), _STEPS_PER_ROUND * _PER_GROUP) for g in groups], 1)
        inputs = np.empty((*points.shape, ensembles[0].shape[1]), ensembles[0].dtype)
        for point in np.unique(points):
            here, rows = points == point, ensembles[point]
            inputs[here] = rows[rng.integers(len(rows), size=here.sum())]
        label_of = {point: label for group in groups for point, label in group.items()}
        labels = np.array([label_of[point] for point in points.ravel().tolist()], np.int32)
        inputs = inputs.reshape(len(labels), -1)
        self.model.optimizer.learning_rate = rate
        history = self.model.fit(
            inputs, labels, batch_size=_PER_GROUP * len(groups), shuffle=False, verbose=0
        )
        return float(history.history["phase_loss"][0])

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        return _in_batches(
            lambda rows: self.model.trunk.predict_on_batch(inputs[rows]), len(inputs)
        )

    def score(self, features: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        """The logit of P0 for each row of `features` against the same row of `anchors`."""
        return _in_batches(
            lambda rows: self._scorer.predict_on_batch([features[rows], anchors[rows]]),
            len(features),
            16 * _INFERENCE_BATCH,
        )


def _in_batches(
    predict: Callable[[np.ndarray], np.ndarray], count: int, batch: int = _INFERENCE_BATCH
) -> np.ndarray:
    # The last batch wraps round: every new batch size would be compiled again.
    starts = range(0, count, batch)
    return np.concatenate([predict(np.arange(s, s + batch) % count) for s in starts])[:count]
