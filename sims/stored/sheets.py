"""A table's cells, from text, a workbook or a frame, with the sizes in its notes and name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from critsweep.sims.stored.errors import BadData
from critsweep.sims.stored.formats import named_errors
from critsweep.sims.stored.text import cells, lines_of, read_table

_LARGEST_FILE = 2 << 20
_PLUS_MINUS = re.compile(r"(?<=[\d.]) *(?:±|\+/?-) *(?=[\d.])")
_NOTED_SIZE = re.compile(r"(?<![A-Za-z])(?:L|[Ss]ize) *[=:] *(\d+)(?![\d.]|,? *\d)")
_NAMED_SIZE = re.compile(r"(?:(?<![A-Z])L|(?<![A-Za-z])(?:l|[Ss]ize))[ =_-]*(\d+)|(?<!\d)(\d+)x\2")
_LEAST_GUESS = 4  # smaller numbers in names are likelier to count runs


class Line(NamedTuple):
    place: str  # for messages
    cells: list[str]
    size: float | None = None  # from the last note above it, such as "# L = 16"


@dataclass(frozen=True)
class Sheet:
    name: str
    headers: list[list[str]]  # the lines that could name the columns, nearest first
    lines: list[Line]
    size: float | None = None  # from its name


def frame_sheet(frame: Any) -> Sheet:
    lines = [Line(f"the frame, row {i}", list(map(str, row))) for i, *row in frame.itertuples()]
    return Sheet("the frame", [[str(name) for name in frame.columns]], lines)


def sheets_of(path: Path, paths: Sequence[Path]) -> Iterator[Sheet]:
    """`paths` are all that were given."""
    size = _size_in(path.name) or _size_in(path.parent.name) or _varying_number(path, paths)
    with named_errors(str(path)):
        if path.stat().st_size > _LARGEST_FILE:
            raise BadData(f"{path}: a table may be at most 2 MiB")
        if path.suffix.lower() not in (".xlsx", ".xlsm"):
            yield _sheet(str(path), lines_of(path, str(path)), size)
            return
        import pandas as pd

        for title, frame in pd.read_excel(path, None, header=None, engine="openpyxl").items():
            if frame.map(lambda cell: isinstance(cell, int | float) and cell == cell).any(
                axis=None
            ):
                frame = frame.dropna(axis=1, how="all").replace(r"\s+", " ", regex=True)
                text = frame.to_csv(sep=";", header=False, index=False).splitlines()
                yield _sheet(f"{path}, sheet {title}", text, _size_in(title) or size)


def _sheet(name: str, lines: Iterable[str], size: float | None) -> Sheet:
    text, sizes = [], list[float | None]([None])  # the second by line number
    for line in lines:
        found = _NOTED_SIZE.findall(line)
        is_note = len(found) == 1 and not re.match(r"\s*[-+.\d]", line)
        sizes.append(float(found[0]) if is_note else sizes[-1])
        text.append("#" * is_note + _PLUS_MINUS.sub("±", line))
    table = read_table(text, name, narrowest=2)
    split = ((n, cells(line, table.separator)) for n, line in table.rows)
    rows = [Line(f"{name}, line {n}", c, sizes[n]) for n, c in split if c not in table.headers]
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    for row in rows:
        if len(row.cells) != width:
            raise BadData(
                f"{row.place}: {len(row.cells)} cells, where most rows have {width}. "
                "Complete the row, or start it with # if it is a note."
            )
    return Sheet(name, table.headers, rows, size)


def _size_in(name: str) -> float | None:
    found = _NAMED_SIZE.findall(name)
    return float(max(found[-1])) if found else None


def _varying_number(path: Path, paths: Sequence[Path]) -> float | None:
    """The only number in which the paths differ, unless it seems to count them."""
    numbers = [list(map(int, re.findall(r"\d+", str(each)))) for each in (path, *paths)]
    if len({len(each) for each in numbers}) > 1:
        return None
    varying = [each for each in zip(*numbers, strict=True) if len(set(each)) > 1]
    if len(varying) != 1 or min(own := varying[0]) < _LEAST_GUESS:
        return None
    return None if max(own) - min(own) < len(paths) > 2 else float(own[0])
