"""Nominal CPU time and memory of a trial, fitted to runs on one core of a server processor."""

import math

WORKER_BYTES = 1 << 30  # TensorFlow, before any data
SAMPLER_BYTES = 1 << 28  # a worker that trains nothing
HELD_BYTES = 1 << 29  # of packed configurations; a trial reads more than this from disk
CUT_SECONDS = 4  # of a phase diagram, beyond its budget: pilots, and the fits that steer
MOTIF_TRIAL_SECONDS = 1.0
WORKER_START_SECONDS = 5.0  # most of it is importing TensorFlow
_PILOTS_SHARE, _ERROR_AFTER_A_SECOND = 0.04, 8e-4

# Seconds for one training, and for scoring one configuration: a constant, and a term per site.
_TRAINING_AND_SCORING = {
    "siamese": ((0.3, 3.5e-4), (6e-6, 7e-9)),
    "dann": ((1.0, 5.5e-4), (5e-6, 3e-9)),
    "cnn-1d": ((0.8, 4e-4), (5e-6, 3e-9)),
    "cnn-2d": ((0.8, 1e-3), (5e-6, 1.5e-8)),
    "confusion": ((1.0, 7e-4), (5e-6, 5e-9)),
}


def scored(points: int, samples: int) -> int:
    """A pilot at every point, and all samples at up to 16 of those near the transition."""
    return points * min(samples, 32) + min(max(4, points // 5), 16) * samples


def trial_seconds(method: str, sites: int, points: int, samples: int, searches: int) -> float:
    terms = _TRAINING_AND_SCORING.get(method, _TRAINING_AND_SCORING["siamese"])
    training, scoring = (constant + per_site * sites for constant, per_site in terms)
    trainings = 1 + math.log2(points) * math.sqrt(searches)
    return trainings * (training + scored(points, samples) * scoring)


def seconds_to_reach(relative_error: float, budget: float) -> float:
    """What the default method typically spends for an error, relative to the range's far end."""
    gain = _ERROR_AFTER_A_SECOND / max(relative_error, 1e-16)
    return min(budget, _PILOTS_SHARE * budget + gain**2)


def trial_bytes(sites: int, stored: int, samples: int) -> int:
    # 500 weights a site, in float32, with their gradients, Adam's two moments and working copies.
    return WORKER_BYTES + min(stored, HELD_BYTES) + 100 * samples + 500 * 4 * 8 * sites
