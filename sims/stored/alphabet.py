"""Which values the sites take."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

from critsweep.sims.stored.errors import BadData, some
from critsweep.sims.stored.files import Files
from critsweep.sims.stored.pieces import Series, blocks
from critsweep.sims.stored.sites import values_in

MOST_UNLISTED = 32
# Of each size, about this much is looked at. `Catalogue.read` refuses a value that was missed.
PROBED_SITES = 1 << 23
_PROBED_PIECES = 64


def site_values(files: Files, base: Path, series: Mapping[int, Series]) -> tuple[int, ...]:
    if files.values or files.packed:
        return files.values or (0, 1)
    seen = {size: _probe(files, base, one, PROBED_SITES) for size, one in series.items()}
    if len(set().union(*seen.values())) == 1:  # the others are rare, so look everywhere
        seen = {size: _probe(files, base, one, None) for size, one in series.items()}
    # 0/1 at one size and ±1 at another would otherwise pass for three states.
    for (size, values), (other, others) in combinations(seen.items(), 2):
        if min(len(values), len(others)) > 1 and values - others and others - values:
            raise BadData(
                f"{series[size].pieces[0].name}: sites take {some(sorted(values))} at L = {size}, "
                f"but {some(sorted(others))} at L = {other}. Store all sizes alike, or, if all of "
                "these are states of the model, list them in `values`."
            )
    values = set().union(*seen.values())
    if len(values) == 1:
        raise BadData(f"{files.configurations}: every site of every sample is {values.pop()}")
    return tuple(sorted(values))


def _probe(files: Files, base: Path, series: Series, budget: int | None) -> set[int]:
    """Samples are taken from end to end, since those at one end may all be in one state."""
    pieces, stride = series.pieces, 1
    sites = pieces[0].layout.sites
    if budget and sites * series.lengths.sum() > budget:
        pieces = pieces[:: -(-len(pieces) // _PROBED_PIECES)]
        stride = -(-sites * sum(piece.layout.count for piece in pieces) // budget)
    values: set[int] = set()
    for _, block in blocks(files, base, pieces, stride):
        values |= values_in(block)
        if len(values) > MOST_UNLISTED:
            raise BadData(
                f"{block.name}: sites take over {MOST_UNLISTED} values. Packed bits need `packed`, "
                "a header of numbers needs `skip_rows`, and so many states need `values`."
            )
    return values
