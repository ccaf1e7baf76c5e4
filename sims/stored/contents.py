"""What a set of files holds, and the one way to read it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

from critsweep.sims.stored import sites
from critsweep.sims.stored.alphabet import site_values
from critsweep.sims.stored.batches import by_control, filled
from critsweep.sims.stored.controls import check_grid
from critsweep.sims.stored.errors import BadData, some
from critsweep.sims.stored.files import Files
from critsweep.sims.stored.layout import spell
from critsweep.sims.stored.pieces import Finder, Series, blocks

_READER_VERSION = 1  # raise it when the same files come to be read differently

Stamps = dict[str, tuple[int, int] | None]


@dataclass(frozen=True, eq=False)
class Catalogue:
    control: str
    site_values: tuple[int, ...]
    shapes: dict[int, tuple[int, ...]]
    counts: dict[int, dict[float, int]]  # by size, then by ascending control value
    _files: Files = field(repr=False)
    _base: Path = field(repr=False)
    _series: dict[int, Series] = field(repr=False)
    _stamps: dict[int, Stamps] = field(repr=False)

    def fingerprint(self, size: int) -> str:
        """Of the files as they were when catalogued, and of how they are read."""
        how = self._files.model_dump(exclude={"control"}, exclude_defaults=True)
        what = self.site_values, self.shapes[size], self.counts[size], self._stamps[size]
        return hashlib.sha256(repr((_READER_VERSION, size, how, what)).encode()).hexdigest()[:32]

    def preview(self) -> list[str]:
        values = f"site values {some(self.site_values, 12)}"
        lines = [f"continuous spins: {self._files.spin}" if self._files.spin else values]
        for size, counts in self.counts.items():
            pieces = self._series[size].pieces
            fewest, most = min(counts.values()), max(counts.values())
            each = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
            grid = f"{len(counts)} values of {self.control} from {min(counts)} to {max(counts)}"
            if len(counts) == 1:
                grid = f"{self.control} = {min(counts)}"
            if "realisation" in self._files.names:
                grid += f", from {len(self.realisations(size)):,} realisations"
            more = f" and {len(pieces) - 1:,} more" if len(pieces) > 1 else ""
            lines.append(
                f"L = {size}: {each} samples of {spell(self.shapes[size])} at "
                f"{'each of ' * (len(counts) > 1)}{grid}, in {pieces[0].name}{more}"
            )
        return lines

    def realisations(self, size: int) -> list[int]:
        return np.unique(self._series[size].chains[:, 0]).tolist()

    def chains(self, size: int, control: float) -> list[tuple[int, int]]:
        """Each one's realisation and length, in the order that they are read."""
        series = self._series[size]
        here = np.isclose(series.controls, control, rtol=1e-11, atol=0)
        runs = zip(series.chains[here].tolist(), series.lengths[here].tolist(), strict=True)
        return [(name[0], sum(n for _, n in run)) for name, run in groupby(runs, lambda r: r[0])]

    def read(self, size: int, most: int) -> Iterator[tuple[float, np.ndarray]]:
        """One pass over a size: (control value, at most `most` samples as state indices).

        Each control value's samples come in their stored order. Batches of different values may
        alternate, and any batch may be short.
        """
        if most < 1:
            raise ValueError("a batch must have room for a sample")
        series = self._series[size]
        self._check_unchanged(size)
        parts = by_control(self._states(series), series.controls, series.lengths)
        yield from filled(parts, self.counts[size], most)
        self._check_unchanged(size)

    def _states(self, series: Series) -> Iterator[np.ndarray]:
        left = int(series.lengths.sum())
        for piece, block in blocks(self._files, self._base, series.pieces):
            left -= len(block.data)
            if left < 0:
                raise BadData(f"{block.name}: has grown since the run began; run again")
            if self._files.spin:
                yield sites.continuous(block, piece.layout, self._files.spin)
                continue
            if self._files.packed:
                states = sites.bits(block, piece.layout, self._files.packed)
            else:
                states = sites.indices(block, self.site_values)
            yield states.reshape(len(states), *piece.layout.shape)

    def _check_unchanged(self, size: int) -> None:
        for name, stamp in _stamps(self._base, self._series[size]).items():
            if stamp != self._stamps[size][name]:
                raise BadData(f"{name}: has changed since the run began; run again")


def catalogue(files: Files, base: Path, sizes: Sequence[int] | None = None) -> Catalogue:
    """Survey the files, whose paths are relative to `base`. `sizes` selects among those stored."""
    base = base.absolute()  # workers have another working directory
    finder = Finder(files, base, sizes)
    series = finder.series()
    symbol = "T" if finder.mcising else "x"
    return Catalogue(
        files.control or (f"1/{symbol}" if files.invert else symbol),
        site_values(files, base, series),
        {size: one.pieces[0].layout.shape for size, one in series.items()},
        {size: _counts(one) for size, one in series.items()},
        files,
        base,
        series,
        {size: _stamps(base, one) for size, one in series.items()},
    )


def _counts(series: Series) -> dict[float, int]:
    values, which = np.unique(series.controls, return_inverse=True)
    check_grid(series.pieces[0].name, len(values))
    totals = np.bincount(which, series.lengths).astype(int)
    return dict(zip(values.tolist(), totals.tolist(), strict=True))


def _stamps(base: Path, series: Series) -> Stamps:
    stamps: Stamps = {}
    for name in sorted({piece.file for piece in series.pieces}.union(series.control_files)):
        try:
            status = (base / name).stat()
            stamps[name] = status.st_size, status.st_mtime_ns
        except OSError:
            stamps[name] = None
    return stamps
