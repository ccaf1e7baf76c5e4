"""From files or a frame to checked rows of L, x, value and error."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from critsweep.sims.stored.columns import ROLES, lengthwise, names_of, places_of
from critsweep.sims.stored.errors import BadData
from critsweep.sims.stored.sheets import Sheet, frame_sheet, sheets_of
from critsweep.sims.stored.text import measured, number

MOST_ROWS = 5000
# Repeated runs differ by at most so many errors; or without errors, this share of all values' span.
_REPEATED_SIGMAS, _REPEATED_SHARE = 6, 0.05

Rows = list[tuple[str, tuple[float, float, float, float]]]  # each with its place, for messages


class Read(NamedTuple):
    rows: np.ndarray  # the error is NaN if it is unknown
    sources: list[str]  # which sizes and columns came from each file


def read_tables(
    paths: Sequence[Path], columns: Sequence[str] | None = None, dimension: int | None = None
) -> Read:
    """With a `dimension`, the sizes count sites."""
    if not paths:
        raise BadData("no table was given")
    return _read((sheet for path in paths for sheet in sheets_of(path, paths)), columns, dimension)


def read_frame(
    frame: Any, columns: Sequence[str] | None = None, dimension: int | None = None
) -> Read:
    return _read([frame_sheet(frame)] * bool(len(frame)), columns, dimension)


def _read(sheets: Iterable[Sheet], columns: Sequence[str] | None, dimension: int | None) -> Read:
    rows: Rows = []
    sources = []
    for given in sheets:
        sheet = (None if columns else lengthwise(given)) or given
        places, names = places_of(sheet, columns), names_of(sheet)
        own = _rows(sheet, places)
        sizes = sorted({row[0] for _, row in own})
        if names and "L" in places and names[places["L"]] == "n" and not (columns or dimension):
            _check_linear(sheet, sizes)
        labels = {
            role: f"column {i + 1}" + (f" ({names[i]})" if names else "")
            for role, i in places.items()
        }
        labels.setdefault("L", "its notes" if sheet.lines[0].size else "its name")
        how = ", ".join(f"{role} from {labels[role]}" for role in ROLES if role in labels)
        how = how if sheet is given else "a row or a column for each size"
        symbol = f"L^{dimension}" if dimension else "L"
        sources.append(f"{sheet.name}: {symbol} = {', '.join(f'{L:g}' for L in sizes)}; {how}")
        rows += own
    if not 0 < len(rows) <= MOST_ROWS:
        raise BadData(f"a fit takes 1 to {MOST_ROWS} rows in all, and there are {len(rows)}")
    table = _merged(rows)
    table[:, 0] = (table[:, 0] ** (1 / (dimension or 1))).round(9)
    return Read(table, sources)


def _check_linear(sheet: Sheet, sizes: list[float]) -> None:
    for dimension in (2, 3):
        if all(round(size ** (1 / dimension)) ** dimension == size for size in sizes):
            raise BadData(
                f"{sheet.name}: does N count sites? If so, give --sites-in {dimension}, or the "
                "lattice's true dimension. If it is the linear size, give --sites-in 1."
            )


def _rows(sheet: Sheet, places: dict[str, int]) -> Rows:
    every = (cell for line in sheet.lines for cell in line.cells)
    rows, pointed = [], any("." in cell and number(cell) is not None for cell in every)
    for place, cells, noted in sheet.lines:
        row = {"L": noted or sheet.size or 0.0, "error": math.nan}
        for role, column in sorted(places.items(), key=lambda pair: ROLES.index(pair[0])):
            value, error = measured(cells[column], decimal_comma=not pointed)
            if value is None or not abs(value) + abs(error or 0) < 1e100:
                raise BadData(f"{place}: {role} is '{cells[column]:.40}', not a finite number")
            row[role] = value
            if role == "value" and error is not None:
                row["error"] = error
        if row["L"] < 1:
            raise BadData(f"{place}: L is {row['L']:g}, and a size is at least 1")
        if row["error"] < 0:
            raise BadData(f"{place}: the error is negative ({row['error']:g})")
        rows.append((place, (row["L"], row["x"], row["value"], row["error"])))
    return rows


def _merged(rows: Rows) -> np.ndarray:
    """With each (L, x) once. Repeated runs are averaged, and a row that is merely copied is not."""
    runs: dict[tuple[float, float], dict[tuple[float, float], str]] = defaultdict(dict)
    for place, (size, control, value, error) in rows:
        if math.isnan(error) != math.isnan(rows[0][1][3]):
            raise BadData(f"{place} and {rows[0][0]}: one has an error, and the other has none")
        runs[size, control].setdefault((value, error), place)
    merged, span = [], np.ptp([row[2] for _, row in rows])
    for (size, control), found in runs.items():
        (values, errors), (first, *later) = np.transpose(list(found)), found.values()
        allowed = _REPEATED_SIGMAS * np.hypot(errors, errors[0])
        apart = np.abs(values - values[0]) > np.nan_to_num(allowed, nan=_REPEATED_SHARE * span)
        if apart.any():
            raise BadData(
                f"{later[apart.argmax() - 1]}: L = {size:g} and x = {control:g} again, as in "
                f"{first}, with a value too different for a repeated run. Give one observable."
            )
        if later and errors.min() > 0:
            values, errors = [np.average(values, weights=errors**-2)], [np.sum(errors**-2) ** -0.5]
        merged.append((size, control, np.mean(values), np.max(errors)))
    return np.array(merged)
