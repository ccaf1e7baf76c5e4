"""The numbers in a text table, as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from critsweep.runner.errors import BadInput

_LARGEST_FILE = 2 << 20
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # but #N/A and #DIV/0! are spreadsheets' cells
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)


@dataclass(frozen=True)
class TextTable:
    header: list[str] | None
    rows: dict[int, list[str]]  # by line number
    decimal_comma: bool


def number(cell: str, decimal_comma: bool = True) -> float | None:
    text = re.sub(r",(?=\d)", "." if decimal_comma else ",", cell.replace("−", "-"))
    return float(text) if _NUMBER.fullmatch(text) else None


def read_text(path: Path) -> TextTable:
    """Above the first row of numbers, text is a title or the header. Below it, only comments."""
    lines = _lines(path)
    bare = {n: _COMMENT.sub("", line) for n, line in lines.items()}
    separator = _separator([line for line in bare.values() if line.strip()])
    cells = {n: found for n, line in bare.items() if (found := _cells(line, separator))}
    first = next((n for n, row in cells.items() if _mostly_numbers(row)), None)
    if first is None:
        raise BadInput(f"{path}: no rows of numbers; expected L, x, value and an optional error")
    width = len(cells[first])
    before = cells.get(first - 1, [])
    if len(before) == width and number(before[0]) is not None:
        first -= 1  # a damaged row, not a title
    above = [_cells(lines[n].lstrip(' #%"'), separator) for n in range(first - 1, 0, -1)]
    named = [row for row in above if len(row) == width and all(number(c) is None for c in row)]
    header = named[0] if named else None
    rows = {n: row for n, row in cells.items() if n >= first and row != header}
    usual = Counter(map(len, rows.values())).most_common(1)[0][0]
    for n, row in rows.items():
        if len(row) != usual:
            raise BadInput(
                f"{path}, line {n}: {len(row)} cells, where most rows have {usual}. "
                "Complete the row, or start it with # if it is a note."
            )
    pointed = any("." in cell and number(cell) is not None for r in rows.values() for cell in r)
    return TextTable(header, rows, decimal_comma=not pointed)


def _lines(path: Path) -> dict[int, str]:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise BadInput(f"{path}: a table may be at most 2 MiB")
        return dict(enumerate(path.read_text("utf-8-sig").splitlines(), 1))
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: not UTF-8 text ({error.reason}). Save it as UTF-8.") from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def _separator(lines: list[str]) -> str | None:
    """The first that gives most rows of numbers. Commas come last: they may be decimal marks."""
    sample = lines[:200]
    return max(
        (";", "\t", "|", None, ","),
        key=lambda mark: sum(_mostly_numbers(_cells(line, mark)) for line in sample),
    )


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return line.split()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:  # spreadsheets pad rows
        cells.pop()
    return cells


def _mostly_numbers(cells: list[str]) -> bool:
    numbers = sum(number(cell) is not None for cell in cells)
    return numbers >= 2 and 2 * numbers >= sum(map(bool, cells))
