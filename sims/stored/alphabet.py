"""Which values the sites take."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

from critsweep.sims.stored.errors import BadData, some
from critsweep.sims.stored.files import Files
from critsweep.sims.stored.pieces import Piece, Series, blocks
from critsweep.sims.stored.sites import values_in

MOST_UNLISTED = 32
# Of each size, about this much is looked at. `Catalogue.read` refuses a value that was missed.
PROBED_SITES = 1 << 23
_PROBED_PIECES = 64


def site_values(files: Files, base: Path, series: Mapping[int, Series]) -> tuple[int, ...]:
    if files.spin:
        return ()
    if files.values or files.packed:
        return files.values or (0, 1)
    for budget in (PROBED_SITES, None):
        seen = {
            held: piece.name
            for one in series.values()
            for piece, held in _probe(files, base, one, budget).items()
        }
        values = set().union(*seen)
        if len(values) > 1:  # else the others are rare, so look everywhere
            break
    _check_alike({held: name for held, name in seen.items() if len(held) > 1})
    if len(values) == 1:
        raise BadData(f"{files.configurations}: every site of every sample is {values.pop()}")
    return tuple(sorted(values))


def _check_alike(seen: Mapping[frozenset[int], str]) -> None:
    """0/1 in one array and ±1 in another would pass for three states, of which two never meet."""
    for pair in combinations(sorted(set().union(*seen)), 2):
        if not any(held.issuperset(pair) for held in seen):
            one, other = (max((held for held in seen if v in held), key=len) for v in pair)
            raise BadData(
                f"{seen[one]}: sites take {some(sorted(one))}, but {some(sorted(other))} in "
                f"{seen[other]}. Store all alike, or, if all of these are states of the model, "
                "list them in `values`."
            )


def _probe(
    files: Files, base: Path, series: Series, budget: int | None
) -> dict[Piece, frozenset[int]]:
    """Samples are taken from end to end, since those at one end may all be in one state."""
    pieces, stride = series.pieces, 1
    sites = pieces[0].layout.sites
    if budget and sites * series.lengths.sum() > budget:
        pieces = pieces[:: -(-len(pieces) // _PROBED_PIECES)]
        stride = -(-sites * sum(piece.layout.count for piece in pieces) // budget)
    held: dict[Piece, frozenset[int]] = defaultdict(frozenset)
    values: set[int] = set()
    for piece, block in blocks(files, base, pieces, stride):
        held[piece] |= values_in(block)
        values |= held[piece]
        if len(values) > MOST_UNLISTED:
            raise BadData(
                f"{block.name}: sites take over {MOST_UNLISTED} values. Packed bits need `packed`, "
                "a header of numbers needs `skip_rows`, and so many states need `values`."
            )
    return held
