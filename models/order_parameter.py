"""An order parameter, learned as weights over local patterns from the two ends of a scan."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from critsweep.models import trunks
from critsweep.models.network import Network
from critsweep.models.schedule import Training

_RATE = 0.03


@dataclass(frozen=True)
class LearnedOrder:
    """Integers are places in the scan."""

    # For each anchor: the linear embedding, projected on the line from the origin to that anchor.
    weights: np.ndarray
    origin: int  # in the less ordered phase
    anchors: list[int]  # in the other
    bounds: tuple[int, int]  # of the labelled ends
    breaking: bool  # does a symmetry break?
    response: np.ndarray  # the order parameter, and the network's similarity to the first anchor
    training: Training


def learn(
    histograms: list[np.ndarray],
    projector: np.ndarray,
    rng: np.random.Generator,
    near_end: float,
    macroscopic: float,
) -> LearnedOrder:
    """`projector` keeps the part of a histogram that breaks the symmetry."""
    # Where a symmetry breaks, leaving out all that respects it keeps the energy out of the
    # order parameter, whose leading corrections to scaling it would be, and fixes its zero.
    change = histograms[-1].mean(axis=0) - histograms[0].mean(axis=0)
    if not (breaking := bool(np.abs(change @ projector).sum() > macroscopic)):
        projector = np.eye(len(projector))
    inputs = [(histogram @ projector).astype(np.float32) for histogram in histograms]
    means = np.array([rows.mean(axis=0) for rows in inputs])
    low, high = _near(means, near_end) - 1, len(means) - _near(means[::-1], near_end)
    network = _network(len(projector))
    training = network.train(inputs, (low, high), rng, _RATE)
    embedding = projector @ network.embed(np.eye(len(projector), dtype=np.float32))

    origin, anchors = 0, [len(means) - 1, high]
    if breaking and np.abs(means[0]).sum() > np.abs(means[-1]).sum():
        origin, anchors = len(means) - 1, [0, low]
    anchors, span = list(dict.fromkeys(anchors)), means[anchors[0]] - means[origin]
    weights = (means[anchors] - means[origin]) @ embedding @ embedding.T
    if (scales := weights @ span).all():
        weights /= scales[:, None]
    line = means[origin] + np.outer(np.linspace(-0.5, 1.5, 201), span)
    features = (line @ embedding).astype(np.float32)
    similarity = expit(network.score(features, features[np.full(len(line), 150)]))
    response = np.array([line @ weights[0], similarity])
    return LearnedOrder(weights, origin, anchors, (low, high), breaking, response, training)


def _near(means: np.ndarray, share: float) -> int:
    """How many leading ensembles resemble the first enough to carry its label."""
    distance = np.abs(means - means[0]).sum(axis=1)
    far = np.flatnonzero(distance > share * distance[-1])
    return int(far[0]) if len(far) else 1


@cache
def _network(motifs: int) -> Network:
    return Network("siamese", trunks.linear(), (motifs,))
