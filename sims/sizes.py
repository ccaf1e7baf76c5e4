"""The sizes to try when none are listed."""

from collections.abc import Sequence

from critsweep.sims.model import Model, allowed

_LADDER = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
_FEWEST_SITES, _MOST_SITES = 128, 1 << 20


def ladder(model: Model) -> list[int]:
    possible = [size for size in _LADDER if allowed(model.shape, size)]
    return [size for size in possible if _FEWEST_SITES <= model.sites(size) <= _MOST_SITES]


def scan_sizes(model: Model, listed: Sequence[int] | None = None) -> Sequence[int]:
    """Where to look for a peak: large enough to show one, and yet cheap."""
    affordable = [size for size in ladder(model) if not listed or size <= listed[-1]]
    return affordable[2:5:2] or (listed or affordable)[-1:]
