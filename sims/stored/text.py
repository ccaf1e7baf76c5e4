"""Text, plain or compressed, with one flattened sample a row."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from critsweep.sims.stored.errors import BadData
from critsweep.sims.stored.source import Block, rows_at_once

LONGEST_ROW = 1 << 26
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_COMMA_SEPARATES = str.maketrans(';",−', "   -")
_COMMA_IS_DECIMAL = str.maketrans(';",−', "  .-")
# A spreadsheet's #N/A or #DIV/0! is a missing value. As a comment it would drop a row unseen.
_COMMENT = re.compile(r"#(?!N/A\b|[A-Z/0]+[!?]).*")
# A number, perhaps damaged, or what stands in for a missing one.
_VALUE = re.compile(r"\W*\d.*|#.*|[-+]?(nan|inf|infinity)|n/?a|none|null|[-?]", re.IGNORECASE)
# A comma inside a field that blanks or quotes set apart, or between the row's only two integers.
_DOUBTFUL_COMMA = re.compile(r'\d,\d+[ \t]+[-+\d]|\d[ \t]+[-+]?\d+,\d|"[-+]?\d+,\d+"|^-?\d+,\d+$')

Row = tuple[int, str]  # the line's number in the file, and its fields with blanks between


@dataclass(frozen=True)
class Text:
    path: Path
    name: str
    decimal: str = "."
    skip_rows: int = 0
    digits: bool = False  # is a row such as 011010 one site a character?

    @cached_property
    def shape(self) -> tuple[int, ...]:
        width, rows = self._table()
        count = sum(1 for _ in rows)
        return (count,) if width == 1 else (count, width)

    def blocks(self, lead: int, stride: int = 1) -> Iterator[Block]:
        if lead == 0:
            data = np.concatenate([block.data for block in self.blocks(1)])
            yield Block(data.reshape(1, -1) if data.shape[1] == 1 else data[None], self.name, None)
            return
        width, rows = self._table()
        wanted = islice(rows, 0, None, stride)
        while batch := list(islice(wanted, rows_at_once([width]))):
            yield Block(self._parse(batch, width), self.name, [number for number, _ in batch])

    def _table(self) -> tuple[int, Iterator[Row]]:
        rows = self._rows()
        first = next(rows, None)
        if first is None:
            raise BadData(f"{self.name}: holds no rows of numbers")
        return len(first[1].split()), chain([first], rows)

    def _rows(self) -> Iterator[Row]:
        opener = _OPENERS.get(self.path.suffix.lower(), open)
        started = False
        with opener(self.path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(partial(file.readline, LONGEST_ROW), ""), 1):
                if len(line) == LONGEST_ROW:
                    raise BadData(
                        f"{self.name}, row {number}: the limit is {LONGEST_ROW:,} characters a row"
                    )
                line = (_COMMENT.sub("", line) if "#" in line else line).strip()
                decimal_comma = self.decimal == "," or ";" in line
                fields = line.translate(_COMMA_IS_DECIMAL if decimal_comma else _COMMA_SEPARATES)
                fields = fields.strip()
                if number <= self.skip_rows or not fields or (not started and _is_title(fields)):
                    continue
                if not decimal_comma and _DOUBTFUL_COMMA.search(line[:200]):
                    raise BadData(
                        f"{self.name}, row {number}: is the comma in '{line[:20]}' a decimal mark? "
                        'If so set `decimal: ","`; if not, separate the numbers by blanks alone.'
                    )
                started = True
                unseparated = self.digits and len(fields) > 3 and fields.isdecimal()
                yield number, " ".join(fields) if unseparated else fields

    def _parse(self, batch: list[Row], width: int) -> np.ndarray:
        try:
            data = np.loadtxt([fields for _, fields in batch], comments=None, ndmin=2)
        except ValueError:
            self._check(batch, width)
            raise
        self._check(batch[:1], width)  # NumPy has only compared the batch's rows with each other
        return data

    def _check(self, batch: list[Row], width: int) -> None:
        for number, text in batch:
            fields = text.split()
            if len(fields) != width:
                raise BadData(
                    f"{self.name}, row {number}: has {len(fields)} values, but the first row has "
                    f"{width}. A header of numbers needs `skip_rows`."
                )
            for field in set(fields):
                if not _is_number(field):
                    raise BadData(f"{self.name}, row {number}: '{field:.20}' is not a number")


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _is_title(text: str) -> bool:
    """Mostly words. A damaged first sample must be reported, not skipped."""
    numeric = [bool(_VALUE.fullmatch(field)) for field in text.split(maxsplit=64)[:64]]
    return not numeric[0] and 2 * sum(numeric) <= len(numeric)
