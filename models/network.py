"""Training and evaluation, once for every method."""

from collections.abc import Callable, Sequence

import keras
import numpy as np

from critsweep.models import objectives, trunks
from critsweep.models.methods import OBJECTIVES
from critsweep.models.rows import PAIRS_PER_BATCH, Rows
from critsweep.models.schedule import MOST_ROUNDS, STEPS_PER_ROUND, Schedule, Training, batches


class PairScore(keras.Model):
    def __init__(self, objective: objectives.Objective) -> None:
        super().__init__()
        self.objective = objective
        self.built = True

    def call(self, pair: list[keras.KerasTensor]) -> keras.KerasTensor:
        return self.objective.score(*pair)


class Network:
    """One compiled network, trained afresh as often as needed: tracing costs more than training.

    `byte_values` gives the site values in each byte of a packed input, or none if those are
    the bytes of floats. Without it, inputs are float vectors of the given shape.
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
            count, each = int(np.prod(shape)), byte_values.shape[1]
            length = -(-count // each) if each else 4 * count
            entry = [keras.Input((length,), dtype="uint8"), trunks.Unpack(byte_values, shape)]
        trunk = keras.Sequential(entry + layers)
        self.model = getattr(objectives, OBJECTIVES[objective])(trunk, points)
        self.model(np.zeros((2, *trunk.input_shape[1:]), trunk.inputs[0].dtype))
        self.model.compile(
            keras.optimizers.Adam(),
            loss=self.model.total_loss,
            metrics=[self.model.phase_loss],
            steps_per_execution=STEPS_PER_ROUND,
        )
        self.model.optimizer.build(self.model.trainable_variables)
        # A call's overhead matters for a small lattice, and the processor's cache for a large one.
        self._batch = 1024 if np.prod(shape) <= 1024 else 256
        self._scorer = PairScore(self.model)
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
        ensembles: Sequence[Rows],
        bounds: tuple[int, int],
        rng: np.random.Generator,
        rate: float,
        solved: float = 0.01,
        shares: np.ndarray | None = None,
    ) -> Training:
        """Train from new random weights until the loss stops falling.

        The ensembles up to index `bounds[0]` are labelled as one phase, and those from `bounds[1]`
        as the other.
        """
        self._forget(rng)
        schedule = Schedule(rate, solved)
        # One call for all rounds: TensorFlow takes longer to set one up than to run a round.
        self.model.fit(
            batches(ensembles, self.model.labels(len(ensembles), *bounds), rng, shares),
            steps_per_epoch=STEPS_PER_ROUND,
            epochs=MOST_ROUNDS + 1,
            callbacks=[schedule],
            shuffle=False,
            verbose=0,
        )
        return schedule.outcome

    def train_on_grid(
        self,
        ensembles: Sequence[Rows],
        controls: np.ndarray,
        bounds: tuple[int, int],
        rng: np.random.Generator,
    ) -> Training:
        """Train as the objective asks, on whole configurations at the given control values."""
        model = self.model
        shares = model.shares(controls, *bounds)
        return self.train(ensembles, bounds, rng, model.rate, model.solved, shares)

    def embed(self, inputs: Rows) -> np.ndarray:
        predict = self.model.trunk.predict_on_batch
        return _in_batches(lambda rows: predict(inputs[rows]), len(inputs), self._batch)

    def score(self, features: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        """The logit of P0 for each row of `features` against the same row of `anchors`."""
        predict = self._scorer.predict_on_batch
        if len(features) == PAIRS_PER_BATCH:  # copying them would cost as much as scoring
            return predict([features, anchors])
        return _in_batches(
            lambda rows: predict([features[rows], anchors[rows]]), len(features), PAIRS_PER_BATCH
        )


def _in_batches(predict: Callable[[np.ndarray], np.ndarray], count: int, batch: int) -> np.ndarray:
    # The last batch wraps round: every new batch size would be compiled again.
    starts = range(0, count, batch)
    return np.concatenate([predict(np.arange(s, s + batch) % count) for s in starts])[:count]
