"""What every file format provides."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

_BLOCK_ITEMS = 1 << 20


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


def rows_at_once(sample_shape: Sequence[int]) -> int:
    return max(1, _BLOCK_ITEMS // max(1, math.prod(sample_shape)))
