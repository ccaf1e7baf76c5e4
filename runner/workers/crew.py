"""What the samplers and the trials of one run have in common."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from critsweep.runner.store import Store
from critsweep.runner.workers.placement import Placement
from critsweep.runner.workers.preflight import Preflight
from critsweep.runner.workers.supply import Supply

# A job that fails this often without getting any further is not merely unlucky with its workers.
MOST_FAILURES = 4

log = logging.getLogger(__name__)
log.setLevel(logging.INFO)  # run.log says where each job ran


@dataclass(frozen=True)
class Crew:
    store: Store
    preflight: Preflight
    supply: Supply
    placement: Placement
    warn_once: Callable[[str], None]
