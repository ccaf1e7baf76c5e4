"""Where no symmetry breaks, the order parameter is a direction among the frequencies of local
patterns, learned with the Siamese loss from the two ends of a scan."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from critsweep.models import trunks
from critsweep.models.network import Network
from critsweep.models.schedule import Training

_RATE = 0.03


@dataclass(frozen=True)
class Direction:
    """Integers are places in the scan."""

    # For each anchor: the embedding, projected on the line from the first end to that anchor.
    weights: np.ndarray
    anchors: list[int]  # in the other phase
    bounds: tuple[int, int]  # of the labelled ends
    response: np.ndarray  # the order parameter, and the network's similarity to the first anchor
    training: Training


def learn(histograms: list[np.ndarray], rng: np.random.Generator, near_end: float) -> Direction:
    inputs, motifs = [rows.astype(np.float32) for rows in histograms], histograms[0].shape[1]
    means = np.array([rows.mean(axis=0) for rows in inputs])
    low, high = _near(means, near_end) - 1, len(means) - _near(means[::-1], near_end)
    network = _network(motifs)
    training = network.train(inputs, (low, high), rng, _RATE)
    embedding = network.embed(np.eye(motifs, dtype=np.float32))

    anchors, span = list(dict.fromkeys([len(means) - 1, high])), means[-1] - means[0]
    weights = (means[anchors] - means[0]) @ embedding @ embedding.T
    if (scales := weights @ span).all():
        weights /= scales[:, None]
    line = means[0] + np.outer(np.linspace(-0.5, 1.5, 201), span)
    features = (line @ embedding).astype(np.float32)
    similarity = expit(network.score(features, features[np.full(len(line), 150)]))
    response = np.array([line @ weights[0], similarity])
    return Direction(weights, anchors, (low, high), response, training)


def _near(means: np.ndarray, share: float) -> int:
    """How many leading ensembles resemble the first enough to carry its label."""
    distance = np.abs(means - means[0]).sum(axis=1)
    far = np.flatnonzero(distance > share * distance[-1])
    return int(far[0]) if len(far) else 1


@cache
def _network(motifs: int) -> Network:
    return Network("siamese", trunks.linear(), (motifs,))
