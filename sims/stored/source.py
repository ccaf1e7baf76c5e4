"""What every file format provides."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from critsweep.sims.stored.errors import BadData

_BLOCK_ITEMS, _GATHERED_ITEMS = 1 << 20, 1 << 25


@dataclass(frozen=True)
class Block:
    """A few stored samples, one per leading index, and where they came from."""

    data: np.ndarray
    name: str
    rows: Sequence[int] | None  # counted from 1; None if the whole array is one sample

    def place(self, index: int) -> str:
        return self.name if self.rows is None else f"{self.name}, row {self.rows[index]}"


class Source(Protocol):
    """One stored array, which may be larger than memory."""

    @property
    def name(self) -> str: ...

    @property
    def shape(self) -> tuple[int, ...]: ...

    def blocks(self, lead: int, stride: int = 1) -> Iterator[Block]:
        """In one pass, every `stride`th sample, where the first `lead` axes count samples."""


@dataclass(frozen=True)
class Transposed:
    """An array whose last axis counts samples. Each pass gathers as many as memory allows."""

    stored: Source

    @property
    def name(self) -> str:
        return self.stored.name

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.stored.shape[-1:], *self.stored.shape[:-1])

    def blocks(self, lead: int, stride: int = 1) -> Iterator[Block]:
        if lead != 1:
            raise BadData(f"{self.name}: with `transposed`, the last axis alone must count samples")
        count, *sample = self.shape
        span, step = stride * max(1, _GATHERED_ITEMS // math.prod(sample)), rows_at_once(sample)
        for start in range(0, count, span):
            part = slice(start, start + span, stride)
            whole = np.concatenate(
                [block.data[..., part].copy() for block in self.stored.blocks(1)]
            )
            samples, rows = np.moveaxis(whole, -1, 0), range(1, count + 1)[part]
            for first in range(0, len(rows), step):
                yield Block(samples[first : first + step], self.name, rows[first : first + step])


def rows_at_once(sample_shape: Sequence[int]) -> int:
    return max(1, _BLOCK_ITEMS // max(1, math.prod(sample_shape)))
