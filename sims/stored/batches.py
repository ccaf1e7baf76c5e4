"""Regrouping samples by control value, in bounded memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

HELD_BYTES = 64 << 20
_OVERHEAD = 200  # of an array; it outweighs a lone small sample

Batch = tuple[float, np.ndarray]


def by_control(
    blocks: Iterable[np.ndarray], controls: np.ndarray, lengths: np.ndarray
) -> Iterator[Batch]:
    """Split consecutive blocks of samples, given the control value and length of each run."""
    ends, done = np.cumsum(lengths), 0
    for block in blocks:
        labels = controls[np.searchsorted(ends, np.arange(done, done + len(block)), "right")]
        done += len(block)
        order = np.argsort(labels, kind="stable")  # stable keeps the chain order
        values, starts = np.unique(labels[order], return_index=True)
        for value, rows in zip(values.tolist(), np.split(order, starts[1:]), strict=True):
            yield value, block[rows]


def filled(parts: Iterable[Batch], counts: Mapping[float, int], most: int) -> Iterator[Batch]:
    """Join parts into batches of `most`, as far as memory allows."""
    waiting: dict[float, list[np.ndarray]] = defaultdict(list)
    lengths: dict[float, int] = defaultdict(int)
    left, held = dict(counts), 0

    def release(control: float, everything: bool) -> Iterator[Batch]:
        nonlocal held
        held -= sum(part.nbytes + _OVERHEAD for part in waiting[control])
        samples = np.concatenate(waiting.pop(control))
        end = len(samples) if everything else len(samples) - len(samples) % most
        lengths[control] = 0
        if end < len(samples):
            hold(control, samples[end:].copy())
        for start in range(0, end, most):
            yield control, samples[start : start + most]

    def hold(control: float, part: np.ndarray) -> None:
        nonlocal held
        waiting[control].append(part)
        lengths[control] += len(part)
        held += part.nbytes + _OVERHEAD

    for control, part in parts:
        hold(control, part)
        left[control] -= len(part)
        if not left[control] or lengths[control] >= most:
            yield from release(control, everything=not left[control])
        if held > HELD_BYTES:
            for value in list(waiting):
                yield from release(value, everything=True)
