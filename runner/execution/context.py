"""What the samplers and the trials of one run have in common."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from critsweep.runner.execution.nodes import NodePool
from critsweep.runner.execution.placement import Placement
from critsweep.runner.execution.preflight import Preflight
from critsweep.runner.store.files import Store

# A job that fails this often without getting any further is not merely unlucky with its workers.
MOST_FAILURES = 4

log = logging.getLogger(__name__)
log.setLevel(logging.INFO)  # run.log says where each job ran


@dataclass(frozen=True)
class Context:
    store: Store
    preflight: Preflight
    pool: NodePool
    placement: Placement
    warn_once: Callable[[str], None]
