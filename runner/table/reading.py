"""From files or a frame to checked rows of L, x, value and error."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from critsweep.runner.errors import BadInput
from critsweep.runner.table.text import number, read_text

MOST_ROWS = 5000
_ROLES = ("L", "x", "value", "error")
_NAMES = {
    "L": r"l|n|size|length|(system|lattice|linear).?size",
    "x": r"x|t|p|k|beta|β|1/t|temp|temperature|control",
    "value": r"value|y|mean",
    "error": r"(.*[\W_])?(err|error|errors|stderr|sem|sigma|σ|uncertainty)|err(or)?[\W_].*|yerr|dy",
}

Row = tuple[float, float, float, float]
Rows = list[tuple[str, Row]]  # each with its place, for messages


def read_tables(paths: Sequence[Path], columns: Sequence[str] | None = None) -> np.ndarray:
    if not paths:
        raise BadInput("no table was given")
    return _checked([row for path in paths for row in _read(path, paths, columns)])


def read_frame(frame: Any, columns: Sequence[str] | None = None) -> np.ndarray:
    header = [str(name) for name in frame.columns]
    places = _places("the frame", header, len(header), None, columns)
    cells = ((f"the frame, row {i}", list(map(str, row))) for i, *row in frame.itertuples())
    return _checked(_rows(cells, places, None, decimal_comma=False))


def _read(path: Path, paths: Sequence[Path], columns: Sequence[str] | None) -> Rows:
    table = read_text(path)
    cells = list(table.rows.values())
    width, size = len(cells[0]), _size_in_name(path, paths)
    # Without a header, L is told from x by being whole and repeating.
    firsts = [number(row[0]) for row in cells]
    whole = all(first and first >= 1 and first % 1 == 0 for first in firsts)
    if width > 2 and whole and len(set(firsts)) < len(firsts):
        size = None
    elif size is None and width < 4 and not (table.header or columns):
        raise BadInput(
            f"{path}: its first column holds no sizes, and its name gives none, as in m_L32.dat"
        )
    places = _places(str(path), table.header, width, size, columns)
    lines = ((f"{path}, line {n}", row) for n, row in table.rows.items())
    return _rows(lines, places, size, table.decimal_comma)


def _size_in_name(path: Path, paths: Sequence[Path]) -> float | None:
    """The number after L in the file's or its folder's name, or the only one that varies."""
    for name in (path.name, path.parent.name):
        if found := re.findall(r"(?:(?<![A-Z])L|(?<![A-Za-z])(?:l|[Ss]ize))[=_-]?(\d+)", name):
            return float(found[-1])
    numbers = [re.findall(r"\d+", str(each)) for each in (path, *paths)]
    if len({len(each) for each in numbers}) > 1:
        return None
    varying = [each[0] for each in zip(*numbers, strict=True) if len(set(each)) > 1]
    return float(varying[0]) if len(varying) == 1 else None


def _places(
    source: str,
    header: list[str] | None,
    width: int,
    size: float | None,
    columns: Sequence[str] | None,
) -> dict[str, int]:
    """Each role's column: as asked, or by its name, or else by its place among those left."""
    names = [name.strip().lower() for name in header or ()]
    places = {}
    if columns:
        free = [_column(source, column, names, width) for column in columns]
        if names and re.fullmatch(_NAMES["L"], names[free[0]]):
            size = None
    else:
        for role, pattern in _NAMES.items():
            matches = [i for i, name in enumerate(names) if re.fullmatch(pattern, name)]
            if len(matches) == 1:
                places[role] = matches[0]
        free = [i for i in range(width) if i not in places.values()]
        if {"L", "x", "value", "error"} <= places.keys():
            free = []
    roles = [role for role in _ROLES[size is not None :] if role not in places]
    places |= dict(zip(roles, free, strict=False))
    if len(free) > len(roles) or not set(_ROLES[size is not None : 3]) <= places.keys():
        raise BadInput(
            f"{source}: expected L (or a name such as m_L32.dat), x, value and an optional error, "
            f"and found {len(columns or ()) or width} columns. Choose them with --columns."
        )
    return places


def _column(source: str, column: str, names: list[str], width: int) -> int:
    column = column.strip().lower()
    if column in names:
        return names.index(column)
    if column.isdecimal() and 1 <= int(column) <= width:
        return int(column) - 1
    raise BadInput(f"{source}: no column '{column}' among {', '.join(names) or f'1 to {width}'}")


def _rows(
    lines: Iterable[tuple[str, list[str]]],
    places: dict[str, int],
    size: float | None,
    decimal_comma: bool,
) -> Rows:
    rows = []
    for place, cells in lines:
        row = {"L": size or 0.0, "error": math.nan}
        for role, column in places.items():
            value = number(cells[column], decimal_comma)
            if value is None or not abs(value) < 1e100:
                raise BadInput(f"{place}: {role} is '{cells[column]:.40}', not a finite number")
            row[role] = value
        if row["L"] < 1:
            raise BadInput(f"{place}: L is {row['L']:g}, and a size is at least 1")
        if row["error"] < 0:
            raise BadInput(f"{place}: the error is negative ({row['error']:g})")
        rows.append((place, (row["L"], row["x"], row["value"], row["error"])))
    return rows


def _checked(rows: Rows) -> np.ndarray:
    if not 0 < len(rows) <= MOST_ROWS:
        raise BadInput(f"a fit takes 1 to {MOST_ROWS} rows in all, and there are {len(rows)}")
    seen: dict[tuple[float, float], str] = {}
    for place, (size, control, _, error) in rows:
        if (size, control) in seen:
            raise BadInput(
                f"{place}: L = {size:g} and x = {control:g} again, as in {seen[size, control]}. "
                "Give one observable, and average repeated runs."
            )
        seen[size, control] = place
        if math.isnan(error) != math.isnan(rows[0][1][3]):
            raise BadInput(f"{place} and {rows[0][0]}: one has an error, and the other has none")
    return np.array([row for _, row in rows])
