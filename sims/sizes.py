"""The sizes to try when none are listed, and how much a first look takes."""

from collections.abc import Sequence

from critsweep.sims.model import Model, allowed

SCAN_POINTS = 33
PILOT = 256  # samples. Later chunks are longer, so that burn-in is a small share.
_LADDER = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048)
_BETWEEN = (5, 7, 10, 14, 20, 28, 40)
_USUAL_PERIODS = 12  # a multiple of 2, 3, 4 and 6
_MOST_SITES = 1 << 22


def ladder(
    model: Model, period: int = 1, fewest_sites: int = 128, close: bool = False
) -> list[int]:
    """Multiples of an order's period, since any other size would frustrate it."""
    fitted = sorted({period * round(size / period) for size in _LADDER + _BETWEEN * close} - {0})
    possible = [size for size in fitted if allowed(model.shape, size)]
    return [size for size in possible if fewest_sites <= model.sites(size) <= _MOST_SITES]


def scan_sizes(
    model: Model, listed: Sequence[int] | None = None, small: bool = False
) -> Sequence[int]:
    """Where to look for an order: large enough to show one, cheap, and fit for any usual period.
    `small` ones will do where the order is known."""
    usual = [size for size in ladder(model) if not listed or size <= listed[-1]]
    fitting = [size for size in usual if size % _USUAL_PERIODS == 0]
    preferred = [size for size in fitting if small or size > usual[0]]
    return (preferred if len(preferred) > 1 else fitting)[:2] or (listed or usual)[-1:]
