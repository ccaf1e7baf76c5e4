"""Which of a table's columns hold L, x, the value and its error. A doubtful guess is refused."""

import re
from collections.abc import Sequence
from dataclasses import replace

from critsweep.sims.stored.errors import BadData
from critsweep.sims.stored.sheets import Line, Sheet
from critsweep.sims.stored.text import number

ROLES = ("L", "x", "value", "error")
_NAMES = {
    "L": r"l|n|size|length|(system|lattice|linear).?size",
    "x": r"x|t|p|k|beta|β|1/t|temp|temperature|control",
    "value": r"value|y|mean",
    "error": r"(.*[\W_])?(err|error|errors|stderr|sem|sigma|σ|uncertainty)|err(or)?[\W_].*|yerr|dy",
}
# Enough for a column that stands where the error would.
_LIKE_AN_ERROR = r"err|std|sem|sig|dev|unc|delta|[σδ±]|\+/?-|^(d|s|sd|se|e)_?({})?$|_(e|s|sd|se)$"
_INDEX = r"|index|unnamed: 0"


def names_of(sheet: Sheet) -> list[str]:
    """Of several header lines, such as names and units, the one with most of the usual names."""
    headers = [[name.strip().lower() for name in header] for header in sheet.headers]
    usual = re.compile("|".join(_NAMES.values()))
    return max(headers, key=lambda names: sum(bool(usual.fullmatch(n)) for n in names), default=[])


def lengthwise(sheet: Sheet) -> Sheet | None:
    """A table with a column or a row for each size, made into rows of L, x, value and error."""
    names, (first, *rest) = names_of(sheet), sheet.lines
    if number(corner := first.cells[0]) is None and None not in map(number, first.cells[1:]):
        across, down = _are_sizes(first.cells[1:]), _are_sizes([line.cells[0] for line in rest])
        if across and down:
            across, down = (bool(re.fullmatch(_NAMES[r], corner.lower())) for r in "xL")
            if not (across or down):
                raise BadData(
                    f"{first.place}: are the sizes in this row, or in the first column? Write x or "
                    "L in the corner, to name that column."
                )
        if not (across or down):
            return None
        lines = [
            Line(line.place, [*(top, line.cells[0])[:: 1 if across else -1], value])
            for line in rest
            for top, value in zip(first.cells[1:], line.cells[1:], strict=True)
        ]
        return replace(sheet, headers=[list(ROLES[:3])], lines=[x for x in lines if x.cells[2]])
    sizes = [re.findall(r"\d+", name)[-1:] for name in names[1:]]
    marked = any(re.search(r"(?<![a-z])l[ =_]*\d", name) for name in names)
    unsized = not (sheet.size or first.size or any(re.fullmatch(_NAMES["L"], n) for n in names))
    if len({size[0] for size in sizes if size}) < 2 or not (marked or unsized):
        return None
    columns: dict[str, list[int]] = {}
    for place, (name, size) in enumerate(zip(names[1:], sizes, strict=True), 1):
        own = columns.setdefault(size[0] if size else next(reversed(columns), ""), [])
        if len(own) != bool(re.search(_LIKE_AN_ERROR.format(".*") if own else "err", name)):
            raise BadData(f"{sheet.name}: '{name}' is neither a new size nor the last one's error")
        own.append(place)
    if "" in columns or len({len(own) for own in columns.values()}) > 1:
        raise BadData(f"{sheet.name}: give x, and then every size with an error or none with one")
    lines = [
        Line(line.place, [size, line.cells[0], *(line.cells[place] for place in own)])
        for size, own in columns.items()
        for line in sheet.lines
        if line.cells[own[0]].lower() not in ("", "nan")
    ]
    return replace(sheet, headers=[list(ROLES[: 2 + len(own)])], lines=lines)


def _are_sizes(cells: Sequence[str]) -> bool:
    return all(value and value >= 1 and value % 1 == 0 for value in map(number, cells))


def places_of(sheet: Sheet, chosen: Sequence[str] | None) -> dict[str, int]:
    """Each role's column: as asked, or by its name, or else by its place among those left."""
    names, width, places = names_of(sheet), len(sheet.lines[0].cells), {}
    if chosen:
        free = [_column(sheet.name, column, names, width) for column in chosen]
    else:
        for role, pattern in _NAMES.items():
            matches = [i for i, name in enumerate(names) if re.fullmatch(pattern, name)]
            if len(matches) == 1:
                places[role] = matches[0]
        start = int(bool(names and re.fullmatch(_INDEX, names[0])))
        free = [i for i in range(start, width) if i not in places.values()] * (len(places) < 4)
    # Without a name, L is told from x by being whole and repeating.
    firsts = [line.cells[free[0]] for line in sheet.lines if free]
    repeats = len(free) > 2 and _are_sizes(firsts) and len(set(firsts)) < len(firsts)
    named = bool(chosen and names and re.fullmatch(_NAMES["L"], names[free[0]]))
    elsewhere = bool(sheet.size or sheet.lines[0].size) and not (repeats or named)
    if not (elsewhere or repeats or names or chosen) and width < 4:
        raise BadData(
            f"{sheet.name}: its first column holds no sizes, and its name gives none, as in "
            "m_L32.dat. Rename it, or put `# L = 32` above its rows."
        )
    roles = [role for role in ROLES[elsewhere:] if role not in places]
    places |= dict(zip(roles, free, strict=False))
    if len(free) > len(roles) or not set(ROLES[elsewhere:3]) <= places.keys():
        raise BadData(
            f"{sheet.name}: expected L (or a name such as m_L32.dat), x, value and an optional "
            f"error, and found {len(chosen or ()) or width} columns. Choose them with --columns."
        )
    if names and not chosen and "error" in roles and "error" in places:
        value, error = names[places["value"]], names[places["error"]]
        if not re.search(_LIKE_AN_ERROR.format(re.escape(value)), error):
            *rest, last = (str(places[role] + 1) for role in ROLES if role in places)
            raise BadData(
                f"{sheet.name}: is '{error}' the error of '{value}'? If so, give --columns "
                f"{','.join([*rest, last])}. If not, --columns {','.join(rest)}."
            )
    return places


def _column(source: str, column: str, names: list[str], width: int) -> int:
    column = column.strip().lower()
    if column in names:
        return names.index(column)
    if column.isdecimal() and 1 <= int(column) <= width:
        return int(column) - 1
    raise BadData(f"{source}: no column '{column}' among {', '.join(names) or f'1 to {width}'}")
