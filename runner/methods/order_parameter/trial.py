"""The default method's trial: learn an order parameter from a scan of the range."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from critsweep.analysis.transitions import thresholds
from critsweep.analysis.transitions.search import training_status
from critsweep.runner.methods.costs import MOTIF_TRIAL_SECONDS
from critsweep.runner.methods.order_parameter.method import OrderParameter
from critsweep.runner.store.chunks import Chunk, keys_of
from critsweep.runner.store.files import Store, digest, stream, versioned


@dataclass(frozen=True)
class MotifTrial:
    seed: int
    scan: tuple[Chunk, ...]

    seconds = MOTIF_TRIAL_SECONDS

    @cached_property
    def key(self) -> str:
        identity = OrderParameter.name, self.seed, keys_of(self.scan)
        return f"trials/{digest(*identity, *versioned(training=OrderParameter.version))}"

    def steps(self, store: Store) -> Iterator[None]:
        from critsweep.models.order_parameter import learn

        started, first = time.process_time(), self.scan[0]
        sites, motifs = first.model.sites(first.size), first.model.motifs(first.size)
        histograms = [store.load(chunk.key, "motifs")["motifs"] / sites for chunk in self.scan]
        rng, limits = stream(first.seed, self.seed), (thresholds.NEAR_END, thresholds.MACROSCOPIC)
        found = learn(histograms, motifs.symmetry_breaking(), rng, *limits)
        ends = (histograms[end] @ found.weights[0] for end in (found.origin, found.anchors[0]))
        note = {
            "seed": self.seed,
            "status": training_status(found.training.converged, *ends),
            "breaking": found.breaking,
            "anchors": [self.scan[anchor].control for anchor in found.anchors],
            "lower": self.scan[found.bounds[0]].control,
            "upper": self.scan[found.bounds[1]].control,
            "loss": found.training.loss,
            "updates": found.training.updates,
            "seconds": time.process_time() - started,
        }
        store.save(self.key, note, weights=found.weights, response=found.response)
        yield
