"""What a network reads: a row for each configuration, in memory or on disk. Imports no Keras."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

PAIRS_PER_BATCH = 4096


class Rows(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, places: np.ndarray, /) -> np.ndarray: ...


def pick(ensembles: Sequence[Rows], points: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Row `places[i]` of the ensemble `points[i]`, for each i. `points` must be sorted."""
    present, starts = np.unique(points, return_index=True)
    parts = zip(present, np.split(places, starts[1:]), strict=True)
    return np.concatenate([ensembles[point][rows] for point, rows in parts])
