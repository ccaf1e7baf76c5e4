"""Training and evaluation, once for every method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
import numpy as np

from critsweep.models import objectives, trunks
from critsweep.models.methods import METHODS
from critsweep.models.optimizer import adam

_PER_LABEL = 32  # configurations of each label in a batch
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


class Network:
    """One compiled network, trained afresh as often as needed: tracing costs more than training.

    `byte_values` gives the site values in each byte of a packed input. Without it, inputs are
    float vectors of the given shape.
    """

    def __init__(
        self, method: str, shape: tuple[int, ...], byte_values: np.ndarray | None = None
    ) -> None:
        if byte_values is None:
            entry = [keras.Input(shape)]
        else:
            length = -(-int(np.prod(shape)) // byte_values.shape[1])
            entry = [keras.Input((length,), dtype="uint8"), trunks.Unpack(byte_values, shape)]
        trunk = keras.Sequential(entry + getattr(trunks, METHODS[method].trunk)())
        self.model = getattr(objectives, METHODS[method].objective)(trunk)
        self.model(np.zeros((2, *trunk.input_shape[1:]), trunk.inputs[0].dtype))
        self.model.compile(
            adam(),
            loss=self.model.total_loss,
            metrics=[self.model.phase_loss],
            steps_per_execution=_STEPS_PER_ROUND,
        )
        self.model.optimizer.build(self.model.trainable_variables)
        self.feature_count: int = trunk.output_shape[1]
        features = [keras.Input((self.feature_count,)) for _ in range(2)]
        self._scorer = keras.Model(features, self.model.score(*features))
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
        below: Sequence[np.ndarray],
        above: Sequence[np.ndarray],
        unlabelled: Sequence[np.ndarray],
        rng: np.random.Generator,
        rate: float = 1e-3,
    ) -> Training:
        """Train from new random weights until the loss stops falling. Each array is an ensemble."""
        groups = {0: below, 1: above}
        if self.model.uses_unlabelled and unlabelled:
            groups[objectives.UNLABELLED] = unlabelled
        self._forget(rng)
        best, stale, rounds = np.inf, 0, 0
        while best > _SOLVED and stale < _PATIENCE and rounds < _MOST_ROUNDS:
            loss = self._round(groups, rng, rate)
            best, stale = (loss, 0) if loss < 0.9 * best else (best, stale + 1)
            rounds += 1
        # A slow last round quiets the weights and lets batch normalisation catch up with them.
        loss = self._round(groups, rng, rate / 10)
        converged = rounds < _MOST_ROUNDS and bool(np.isfinite(loss))
        return Training(loss, (rounds + 1) * _STEPS_PER_ROUND, converged)

    def _round(
        self, groups: dict[int, Sequence[np.ndarray]], rng: np.random.Generator, rate: float
    ) -> float:
        draws = [_draw(group, _STEPS_PER_ROUND * _PER_LABEL, rng) for group in groups.values()]
        inputs = np.stack(draws, axis=1).reshape(-1, draws[0].shape[1])
        labels = np.tile(np.array(list(groups), np.int32), len(draws[0]))
        self.model.optimizer.learning_rate = rate
        history = self.model.fit(
            inputs, labels, batch_size=_PER_LABEL * len(groups), shuffle=False, verbose=0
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


def _draw(ensembles: Sequence[np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
    shares = rng.multinomial(count, np.full(len(ensembles), 1 / len(ensembles)))
    rows = [e[rng.integers(len(e), size=n)] for e, n in zip(ensembles, shares, strict=True)]
    return rng.permutation(np.concatenate(rows))


def _in_batches(
    predict: Callable[[np.ndarray], np.ndarray], count: int, batch: int = _INFERENCE_BATCH
) -> np.ndarray:
    # The last batch wraps round: every new batch size would be compiled again.
    starts = range(0, count, batch)
    return np.concatenate([predict(np.arange(s, s + batch) % count) for s in starts])[:count]
