"""Whether chains, whoever made them, look like equilibrium."""

from collections.abc import Sequence

import numpy as np

from critsweep.analysis.statistics.autocorrelation import blocks, standard_error
from critsweep.analysis.statistics.ensemble import Ensemble
from critsweep.analysis.transitions.thresholds import BURN_IN_SIGMAS, LASTING_MEMORY

_BLOCKS = 16


def out_of_equilibrium(ensembles: Sequence[Ensemble]) -> str | None:
    """What is wrong with the ensembles of one size, if anything."""
    drifts, memories = [], []
    for ensemble in (each for each in ensembles if len(each.order) >= 2 * _BLOCKS):
        series = [chain.thinned("order_parameter") for chain in ensemble.chains]
        early = np.concatenate([rows[: len(rows) // 8 + 1] for rows in series])
        if error := standard_error(ensemble.order):
            lever = np.sqrt(len(ensemble.order) / len(early) - 1)
            drifts.append((early.mean() - ensemble.order.mean()) / (error * lever))
            means = blocks(ensemble.order, len(ensemble.order) // _BLOCKS)
            memories.append(np.corrcoef(means[1:], means[:-1])[0, 1])
    if memories and np.mean(memories) > LASTING_MEMORY:
        return "its chains are too short to forget their past. Run more updates between samples"
    if drifts and abs(np.sum(drifts)) > BURN_IN_SIGMAS * np.sqrt(len(drifts)):
        return "its chains begin out of equilibrium. Lengthen the burn-in"
    return None
