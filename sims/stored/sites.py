"""From stored numbers to state indices, or to continuous spins."""

import numpy as np

from critsweep.sims.stored.errors import BadData, some
from critsweep.sims.stored.layout import Layout
from critsweep.sims.stored.source import Block

LOWEST, HIGHEST = -128, 255
_MOST_RADIANS = 100  # an angle may have wound on, but degrees soon pass this


def _refuse(block: Block, bad: np.ndarray, reason: str) -> BadData:
    row, site = divmod(int(bad.argmax()), bad[0].size)
    value = block.data[row].flat[site]
    return BadData(f"{block.place(row)}: entry {site + 1} is {value:g}, {reason}")


def _integers(block: Block, lowest: int) -> np.ndarray:
    data = block.data
    # A NaN fails these comparisons too.
    if lowest <= float(data.min()) and float(data.max()) <= HIGHEST:
        whole = data.astype(np.int16)
        if data.dtype.kind != "f" or np.array_equal(whole, data):
            return whole
    wide = data.astype(float)
    good = (wide >= lowest) & (wide <= HIGHEST) & (wide == np.round(wide))
    reason = f"but sites must be whole numbers from {lowest} to {HIGHEST}"
    if np.isfinite(wide).all() and np.mean(wide != np.round(wide)) > 0.25:
        reason += ". For continuous spins, set `spin` to angle, xy, heisenberg or scalar"
    raise _refuse(block, ~good, reason)


def continuous(block: Block, layout: Layout, spin: str) -> np.ndarray:
    """In single precision, with any components last."""
    if not np.all(finite := abs(block.data) < 1e38):
        raise _refuse(block, ~finite, "but a spin must be finite")
    if spin == "angle" and abs(block.data).max() > _MOST_RADIANS:
        raise _refuse(block, abs(block.data) > _MOST_RADIANS, "but an angle must be in radians")
    spins = block.data.astype(np.float32).reshape(len(block.data), *layout.shape, -1)
    if spin == "angle":
        return np.concatenate([np.cos(spins), np.sin(spins)], axis=-1)
    if spin != "scalar" and np.any(wrong := abs(np.linalg.norm(spins, axis=-1) - 1) > 0.02):
        raise BadData(
            f"{block.place(int(wrong.reshape(len(wrong), -1).any(axis=1).argmax()))}: a spin is no "
            "unit vector. Its components must be side by side, on the last axis"
        )
    return spins


def values_in(block: Block) -> set[int]:
    present = np.zeros(HIGHEST - LOWEST + 1, bool)
    present[_integers(block, LOWEST) - LOWEST] = True
    return set((np.flatnonzero(present) + LOWEST).tolist())


def indices(block: Block, values: tuple[int, ...]) -> np.ndarray:
    table = np.full(HIGHEST - LOWEST + 1, -1, np.int16)
    table[np.array(values) - LOWEST] = np.arange(len(values))
    states = table[_integers(block, LOWEST) - LOWEST]
    if states.min() < 0:
        reason = f"which is not among the site values {some(values)}. List them all in `values`."
        raise _refuse(block, states < 0, reason)
    return states.astype(np.uint8)


def bits(block: Block, layout: Layout, order: str) -> np.ndarray:
    signed = block.data.dtype == np.int8  # the same bytes, from a language with no unsigned ones
    stored = (block.data if signed else _integers(block, 0)).astype(np.uint8)
    unpacked = np.unpackbits(stored, axis=-1, bitorder="big" if order == "big" else "little")
    width = layout.sites if layout.flat else layout.shape[-1]
    padding = unpacked[..., width:].reshape(len(stored), -1).any(axis=1)
    if padding.any():
        raise BadData(
            f"{block.place(int(padding.argmax()))}: bits are set beyond the last site. "
            f"Is `packed: {order}` the right bit order, and {layout.size} the right size?"
        )
    return unpacked[..., :width]
