"""How fast this processor is. Only forecasts depend on it, and never a result."""

import time
import timeit
from functools import cache

import numpy as np

_NARROW_VECTORS = 1.6  # nominal costs are those of a processor with AVX-512
_PROBE_SECONDS = 2.1e-3  # on a processor like those on which the costs were fitted


def vector_penalty() -> float:
    found = np.show_config("dicts")["SIMD Extensions"].get("found", ())
    return 1 if {"AVX512F", "X86_V4"}.intersection(found) else _NARROW_VECTORS


@cache
def slowness() -> float:
    """Seconds here for a nominal one, in the samplers and in all else alike."""
    times = timeit.repeat(
        lambda: sum(n * n for n in range(50_000)), timer=time.thread_time, number=1, repeat=5
    )
    return max(1, min(times) / _PROBE_SECONDS)
