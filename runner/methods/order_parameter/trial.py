"""The default method's trial: learn an order parameter as weights over local patterns."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from critsweep.analysis.estimate import OK
from critsweep.analysis.statistics.autocorrelation import standard_error
from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner.methods.costs import MOTIF_TRIAL_SECONDS
from critsweep.runner.methods.papers.networks import method_of
from critsweep.runner.store.chunks import Chunk, keys_of, motifs_for
from critsweep.runner.store.files import Store, digest, stream

if TYPE_CHECKING:
    from critsweep.models.network import Network

_NEAR_END = 0.15  # of the distance between the two ends' mean histograms
_MACROSCOPIC = 0.2  # the least change in motif frequencies that counts as symmetry breaking
_SEPARATED = 10  # standard errors between the two ends
_RATE = 0.03


@dataclass(frozen=True)
class MotifTrial:
    """Trains the Siamese loss on the two ends of a coarse scan.

    It stores one row of `weights` for each anchor: the projection of the linear embedding on the
    line from the less ordered phase to that anchor, which lies in the other phase.
    """

    seed: int
    scan: tuple[Chunk, ...]

    seconds = MOTIF_TRIAL_SECONDS

    @cached_property
    def key(self) -> str:
        return f"trials/{digest(ORDER_PARAMETER, self.seed, keys_of(self.scan))}"

    def steps(self, store: Store) -> Iterator[None]:
        started, first = time.process_time(), self.scan[0]
        sites = math.prod(first.lattice.model.shape(first.size))
        histograms = [store.load(chunk.key, "motifs")["motifs"] / sites for chunk in self.scan]
        # Where a symmetry breaks, leaving out all that respects it keeps the energy out of the
        # order parameter, whose leading corrections to scaling it would be, and fixes its zero.
        projector = motifs_for(first.lattice, first.size).symmetry_breaking()
        change = histograms[-1].mean(axis=0) - histograms[0].mean(axis=0)
        breaking = bool(np.abs(change @ projector).sum() > _MACROSCOPIC)
        if not breaking:
            projector = np.eye(len(projector))
        inputs = [(histogram @ projector).astype(np.float32) for histogram in histograms]
        means = np.array([rows.mean(axis=0) for rows in inputs])
        low, high = _near(means), len(means) - _near(means[::-1])
        network = _network(len(projector))
        training = network.train(inputs, (low - 1, high), stream(first.seed, self.seed), _RATE)
        embedding = projector @ network.embed(np.eye(len(projector), dtype=np.float32))

        origin, anchors = 0, [len(means) - 1, high]
        if breaking and np.abs(means[0]).sum() > np.abs(means[-1]).sum():
            origin, anchors = len(means) - 1, [0, low - 1]
        anchors = list(dict.fromkeys(anchors))
        weights = (means[anchors] - means[origin]) @ embedding @ embedding.T
        ends = [histograms[end] @ weights[0] for end in (origin, anchors[0])]
        gap = ends[1].mean() - ends[0].mean()
        status = OK if training.converged else "unconverged"
        if not gap > _SEPARATED * math.hypot(*map(standard_error, ends)):
            status = "unseparated"
        else:
            weights /= (weights @ (means[anchors[0]] - means[origin]))[:, None]
        note = {
            "seed": self.seed,
            "status": status,
            "breaking": breaking,
            "anchors": [self.scan[anchor].control for anchor in anchors],
            "lower": self.scan[low - 1].control,
            "upper": self.scan[high].control,
            "loss": training.loss,
            "updates": training.updates,
            "seconds": time.process_time() - started,
        }
        # The network's similarity to the first anchor, along the line through it and the origin.
        line = means[origin] + np.outer(
            np.linspace(-0.5, 1.5, 201), means[anchors[0]] - means[origin]
        )
        features = (line @ embedding).astype(np.float32)
        similarity = expit(network.score(features, features[np.full(len(line), 150)]))
        store.save(self.key, note, weights=weights, response=[line @ weights[0], similarity])
        yield


def _near(means: np.ndarray) -> int:
    """How many leading ensembles resemble the first enough to carry its label."""
    distance = np.abs(means - means[0]).sum(axis=1)
    far = np.flatnonzero(distance > _NEAR_END * distance[-1])
    return int(far[0]) if len(far) else 1


@cache
def _network(motifs: int) -> "Network":
    return method_of(ORDER_PARAMETER).network((motifs,))
