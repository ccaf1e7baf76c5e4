"""Configurations as bits: sites in C order, the first in the lowest bits of the first byte.

Continuous spins have no states, and are the bytes of their components in single precision.
"""

import math

import numpy as np


def bits_per_site(states: int) -> int:
    """1, 2, 4 or 8, so that no site straddles two bytes."""
    return next(bits for bits in (1, 2, 4, 8) if states <= 1 << bits)


def packed_bytes(shape: tuple[int, ...], states: int) -> int:
    return -(-math.prod(shape) * bits_per_site(states) // 8)


def byte_table(states: int) -> np.ndarray:
    """The sites held by each of the 256 bytes, one row a byte."""
    bits = bits_per_site(states)
    return ((np.arange(256)[:, None] >> np.arange(0, 8, bits)) % (1 << bits)).astype(np.uint8)


def pack(configurations: np.ndarray, states: int) -> np.ndarray:
    """Pack state indices, one configuration per leading index, into one row of bytes each."""
    sites = configurations.reshape(len(configurations), -1)
    if not states:
        return np.ascontiguousarray(sites, "<f4").view(np.uint8)
    sites = sites.astype(np.uint8, copy=False)
    bits = bits_per_site(states)
    if bits == 1:
        return np.packbits(sites, axis=1, bitorder="little")
    packed = np.zeros((len(sites), packed_bytes(sites.shape[1:], states)), np.uint8)
    for slot in range(8 // bits):
        column = sites[:, slot :: 8 // bits]
        packed[:, : column.shape[1]] |= column << (slot * bits)
    return packed


def unpack(
    packed: np.ndarray, shape: tuple[int, ...], states: int, values: np.ndarray | None = None
) -> np.ndarray:
    """State indices, or the `values` that they stand for. Components are on a last axis."""
    if not states:
        spins = np.ascontiguousarray(packed).view("<f4").reshape(len(packed), *shape, -1)
        return spins[..., 0] if spins.shape[-1] == 1 else spins
    table = byte_table(states)
    if values is not None:
        table = values.take(table, axis=0, mode="clip")
    components, table = table.shape[2:], table.reshape(256, -1)
    # Looking up a byte's sites as one wide item is many times faster than as a row.
    sites = table.view(f"V{table[0].nbytes}").ravel().take(packed).view(table.dtype)
    return sites[:, : math.prod(shape + components)].reshape(len(packed), *shape, *components)
