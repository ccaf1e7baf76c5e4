"""Stored configurations for a trial to read, in a bounded amount of memory."""

from collections.abc import Sequence

import numpy as np

from critsweep.models.rows import Rows
from critsweep.runner.methods.costs import HELD_BYTES
from critsweep.runner.store.chunks import Chunks
from critsweep.runner.store.files import Store


def configurations(store: Store, points: Sequence[Chunks]) -> Sequence[Rows]:
    """Each ensemble's packed rows: held in memory if all fit, and else read as they are needed."""
    first = points[0][0]
    width = first.model.row_bytes(first.size)
    if width * sum(chunk.count for point in points for chunk in point) > HELD_BYTES:
        return [_OnDisk(store, point, width) for point in points]
    return [np.concatenate([store.load(c.key, "packed")["packed"] for c in p]) for p in points]


class _OnDisk:
    def __init__(self, store: Store, point: Chunks, width: int) -> None:
        self.width = width
        self.maps = [store.mapper(chunk.key, "packed") for chunk in point]
        self.starts = np.cumsum([0, *(chunk.count for chunk in point)])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, places: np.ndarray) -> np.ndarray:
        rows = np.empty((len(places), self.width), np.uint8)
        chunks = self.starts.searchsorted(places, "right") - 1
        for chunk in np.unique(chunks):
            here = chunks == chunk
            rows[here] = self.maps[chunk]()[places[here] - self.starts[chunk]]
        return rows
