"""What a training is fed, and when it stops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import keras
import numpy as np

from critsweep.models.rows import Rows, pick

STEPS_PER_ROUND = 32
MOST_ROUNDS = 60
_PER_GROUP = 32  # configurations from each group of grid points in a batch
_PATIENCE = 3  # rounds without a tenth off the loss


@dataclass(frozen=True)
class Training:
    loss: float
    updates: int
    converged: bool


def batches(
    ensembles: Sequence[Rows],
    groups: list[dict[int, int]],
    rng: np.random.Generator,
    shares: np.ndarray | None = None,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Endless inputs and labels, in which the groups take turns. Inputs stay packed.

    Within a group, ensembles are drawn in proportion to their `shares`, or else equally.
    """
    lengths = np.array([len(rows) for rows in ensembles])
    label_of = np.zeros(len(ensembles), np.int32)
    for group in groups:
        label_of[list(group)] = list(group.values())
    members = [list(group) for group in groups]
    chances = [None if shares is None else shares[m] / shares[m].sum() for m in members]
    while True:
        draws = zip(members, chances, strict=True)
        count = STEPS_PER_ROUND * _PER_GROUP
        points = np.stack([rng.choice(m, count, p=chance) for m, chance in draws], 1).ravel()
        order = points.argsort(kind="stable")
        places = rng.integers(lengths[points[order]])
        inputs = pick(ensembles, points[order], places)[order.argsort()]
        steps = (np.split(each, STEPS_PER_ROUND) for each in (inputs, label_of[points]))
        yield from zip(*steps, strict=True)


class Schedule(keras.callbacks.Callback):
    """Rounds, which are Keras's epochs, until the loss is below `solved` or stops falling.

    A slow last round quiets the weights and lets batch normalisation catch up with them.
    """

    outcome: Training

    def __init__(self, rate: float, solved: float) -> None:
        super().__init__()
        self.rate, self.solved = rate, solved
        self.best, self.stale, self.last = np.inf, 0, False

    def on_train_begin(self, logs: object = None) -> None:
        self.model.optimizer.learning_rate = self.rate

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        loss, rounds = float(logs["phase_loss"]), epoch + 1
        if self.last:
            converged = rounds <= MOST_ROUNDS and bool(np.isfinite(loss))
            self.outcome = Training(loss, rounds * STEPS_PER_ROUND, converged)
            self.model.stop_training = True
            return
        self.best, self.stale = (loss, 0) if loss < 0.9 * self.best else (self.best, self.stale + 1)
        if self.best <= self.solved or self.stale == _PATIENCE or rounds == MOST_ROUNDS:
            self.last = True
            self.model.optimizer.learning_rate = self.rate / 10
