"""From files or a frame to checked rows of L, x, value and error."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from critsweep.sims.stored.errors import BadData
from critsweep.sims.stored.formats import named_errors
from critsweep.sims.stored.text import cells, number, read_table

MOST_ROWS, _LARGEST_FILE = 5000, 2 << 20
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
        raise BadData("no table was given")
    return _checked([row for path in paths for row in _read(path, paths, columns)])


def read_frame(frame: Any, columns: Sequence[str] | None = None) -> np.ndarray:
    header = [str(name) for name in frame.columns]
    places = _places("the frame", header, len(header), None, columns)
    lines = ((f"the frame, row {i}", list(map(str, row))) for i, *row in frame.itertuples())
    return _checked(_rows(lines, places, None, decimal_comma=False))


def _read(path: Path, paths: Sequence[Path], columns: Sequence[str] | None) -> Rows:
    with named_errors(str(path)):
        if path.stat().st_size > _LARGEST_FILE:
            raise BadData(f"{path}: a table may be at most 2 MiB")
        table = read_table(path, str(path), narrowest=2)
        split = ((f"{path}, line {n}", cells(line, table.separator)) for n, line in table.rows)
        rows = {place: row for place, row in split if row != table.header}
    width, size = Counter(map(len, rows.values())).most_common(1)[0][0], _size_in_name(path, paths)
    for place, row in rows.items():
        if len(row) != width:
            raise BadData(
                f"{place}: {len(row)} cells, where most rows have {width}. "
                "Complete the row, or start it with # if it is a note."
            )
    # Without a header, L is told from x by being whole and repeating.
    firsts = [number(row[0]) for row in rows.values()]
    whole = all(first and first >= 1 and first % 1 == 0 for first in firsts)
    if width > 2 and whole and len(set(firsts)) < len(firsts):
        size = None
    elif size is None and width < 4 and not (table.header or columns):
        raise BadData(
            f"{path}: its first column holds no sizes, and its name gives none, as in m_L32.dat"
        )
    places = _places(str(path), table.header, width, size, columns)
    pointed = any("." in c and number(c) is not None for row in rows.values() for c in row)
    return _rows(rows.items(), places, size, decimal_comma=not pointed)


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
        raise BadData(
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
    raise BadData(f"{source}: no column '{column}' among {', '.join(names) or f'1 to {width}'}")


def _rows(
    lines: Iterable[tuple[str, list[str]]],
    places: dict[str, int],
    size: float | None,
    decimal_comma: bool,
) -> Rows:
    rows = []
    for place, line in lines:
        row = {"L": size or 0.0, "error": math.nan}
        for role, column in places.items():
            value = number(line[column], decimal_comma)
            if value is None or not abs(value) < 1e100:
                raise BadData(f"{place}: {role} is '{line[column]:.40}', not a finite number")
            row[role] = value
        if row["L"] < 1:
            raise BadData(f"{place}: L is {row['L']:g}, and a size is at least 1")
        if row["error"] < 0:
            raise BadData(f"{place}: the error is negative ({row['error']:g})")
        rows.append((place, (row["L"], row["x"], row["value"], row["error"])))
    return rows


def _checked(rows: Rows) -> np.ndarray:
    if not 0 < len(rows) <= MOST_ROWS:
        raise BadData(f"a fit takes 1 to {MOST_ROWS} rows in all, and there are {len(rows)}")
    seen: dict[tuple[float, float], str] = {}
    for place, (size, control, _, error) in rows:
        if (size, control) in seen:
            raise BadData(
                f"{place}: L = {size:g} and x = {control:g} again, as in {seen[size, control]}. "
                "Give one observable, and average repeated runs."
            )
        seen[size, control] = place
        if math.isnan(error) != math.isnan(rows[0][1][3]):
            raise BadData(f"{place} and {rows[0][0]}: one has an error, and the other has none")
    return np.array([row for _, row in rows])
