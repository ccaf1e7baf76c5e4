"""Which axes of a stored array count samples, and which are the lattice."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from critsweep.sims.stored.errors import BadData, some

ANY = "any"
AXIS = re.compile(r"(?:([1-9]\d*)\*?)?L([+-]\d+)?")
SIZES = range(2, 4097)
MOST_SITES = 1 << 24

Shape = tuple[int, ...]
_REGULAR = (("L", "L"), ("L", "L", "L"))
_OBLONG = ((ANY, "L"), ("L", ANY))


@dataclass(frozen=True, order=True)
class Layout:
    size: int
    shape: Shape  # of one sample, once unpacked
    leading: Shape  # the stored axes that count samples
    flat: bool  # is a sample stored as a single row?

    @property
    def count(self) -> int:
        return math.prod(self.leading)

    @property
    def sites(self) -> int:
        return math.prod(self.shape)

    def __str__(self) -> str:
        return f"{self.count} samples of {spell(self.shape)} at L = {self.size}"


@dataclass(frozen=True)
class Clues:
    """What is known about an array, apart from its shape."""

    sizes: tuple[int, ...] | None
    pattern: tuple[str, ...] | None  # the user's `shape`
    packed: bool
    single: bool  # named by {sample}
    blocked: bool  # the control values suggest leading axes of (control value, sample)
    spin_axes: tuple[str, ...] = ()  # these follow any pattern


def spell(shape: Shape) -> str:
    return "×".join(map(str, shape)) or "()"


def layout_of(name: str, stored: Shape, clues: Clues) -> Layout:
    """The one way to read an array. More than one is an error, never a guess."""
    if 0 in stored:
        raise BadData(f"{name}: holds no samples")
    found = _readings(stored, clues)
    if len(found) > 1:
        raise BadData(
            f"{name}: an array of {spell(stored)} could be {' or '.join(map(str, found[:4]))}. "
            "Give one sample's `shape`, such as [L, L] or [L, L, L], and `sizes`."
        )
    if not found:
        lattice = f"[{', '.join(clues.pattern)}]" if clues.pattern else "a square or cubic lattice"
        at = f" at L = {some(clues.sizes)}" if clues.sizes else ""
        expected = "one sample" if clues.single else "samples"
        advice = (
            f"Check `sizes`, and give the `lattice` or one sample's `shape`, such as [L, L], or "
            f"[{ANY}, L] for space-time. Vectors need `spin`, packed bits need `packed`, and a row "
            "may hold nothing but sites."
        )
        if len(stored) > 1 and _readings((stored[-1], *stored[:-1]), clues):
            advice = f"If each column is a sample, set `transposed: true`. Otherwise: {advice}"
        raise BadData(
            f"{name}: an array of {spell(stored)} is not {expected} of {lattice}{at}. {advice}"
        )
    if found[0].size not in SIZES or found[0].sites > MOST_SITES:
        raise BadData(
            f"{name}: {found[0]} are beyond the limits: L from {SIZES[0]} to {SIZES[-1]}, and "
            f"{MOST_SITES:,} sites a sample"
        )
    return found[0]


@lru_cache(maxsize=256)  # thousands of files may share a shape
def _readings(stored: Shape, clues: Clues) -> tuple[Layout, ...]:
    if clues.pattern:
        found = set(_fits(stored, clues, clues.pattern, {0, 1, 2} if clues.single else {1, 2}))
        # Axes that match the pattern one by one outrank a last axis that happens to be a square.
        return tuple(sorted({layout for layout in found if not layout.flat} or found))
    usual = {0 if clues.single and stored[:1] != (1,) else 1}
    leads = usual | {2} if clues.blocked and not clues.single else usual
    found = {fit for pattern in _REGULAR for fit in _fits(stored, clues, pattern, leads)}
    if clues.sizes:
        found |= {fit for p in _OBLONG for fit in _fits(stored, clues, p, usual) if not fit.flat}
    return tuple(sorted(found))


def _fits(
    stored: Shape, clues: Clues, pattern: tuple[str, ...], leads: set[int]
) -> Iterator[Layout]:
    per_item, components = 8 if clues.packed else 1, tuple(map(int, clues.spin_axes))
    for lead in leads:
        axes = stored[lead:]
        if components and len(axes) > 1 and axes[-1:] == components:
            axes = axes[:-1]
        elif components and len(axes) == 1 and axes[0] % components[0] == 0:
            axes = (axes[0] // components[0],)
        elif components:
            continue
        flat = len(axes) == 1 < len(pattern)
        if not flat and len(axes) != len(pattern):
            continue
        # The padding of packed rows would hide the length of a free last axis.
        if clues.packed and not flat and pattern[-1] == ANY:
            continue
        for size in clues.sizes or SIZES:
            lengths = [_length(axis, size) for axis in pattern]
            if min(lengths) < 1:
                continue
            if ANY in pattern:
                free = pattern.index(ANY)
                lengths[free] = axes[0] * per_item // math.prod(lengths) if flat else axes[free]
            *outer, last = [math.prod(lengths)] if flat else lengths
            if (*outer, -(-last // per_item)) == axes:
                yield Layout(size, tuple(lengths), stored[:lead], flat)


def _length(axis: str, size: int) -> int:
    if term := AXIS.fullmatch(axis):
        return int(term[1] or 1) * size + int(term[2] or 0)
    return 1 if axis == ANY else int(axis)
