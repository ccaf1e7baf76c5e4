"""How kernels hold spins: as single-precision numbers, [site, plane, lane].

The planes are a spin's components. A discrete spin's last plane is its code, `first + step ×
state`. Evenly spaced integers are their own code; other spins get one more plane for it.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from critsweep.sims.declared.spins import Spin
from critsweep.sims.samplers.generated.tracing import INT, LANES, Array, Value, lanes, where

_SELECTED = 12  # with more states, a table is read a lane at a time


def aligned_rows(dtype: type, *shape: int) -> np.ndarray:
    """Zeros, with a last axis of lanes. No row straddles two cache lines."""
    memory: np.ndarray = np.zeros((math.prod(shape) + 1) * LANES, dtype)
    start = -memory.ctypes.data % (4 * LANES) // 4
    return memory[start : start + math.prod(shape) * LANES].reshape(*shape, LANES)


@dataclass(frozen=True)
class Layout:
    spin: Spin

    @cached_property
    def table(self) -> np.ndarray:
        """The planes of each state."""
        values = np.array(self.spin.values, np.float32).reshape(-1, self.spin.components)
        steps = np.diff(values, axis=0)
        if not self.spin.q or (
            values.shape[1] == 1 and np.ptp(steps) == 0 and not np.any(values % 1)
        ):
            return values
        return np.column_stack([values, np.arange(self.spin.q)]).astype(np.float32)

    @property
    def planes(self) -> int:
        return self.table.shape[1]

    @property
    def first(self) -> float:
        return float(self.table[0, -1])

    @property
    def step(self) -> float:
        return float(self.table[1, -1]) - self.first

    def blank(self, sites: int) -> np.ndarray:
        return aligned_rows(np.float32, sites, self.planes)

    def encode(self, states: np.ndarray) -> np.ndarray:
        """From states[lane, site]."""
        return np.moveaxis(self.table[states] if self.spin.q else states, 0, -1)

    def decode(self, spins: np.ndarray) -> np.ndarray:
        if self.spin.q:
            return ((spins[:, -1] - self.first) / self.step).astype(np.uint8).T.copy()
        states = np.empty((LANES, len(spins), self.planes), np.float32)
        states.reshape(LANES, -1)[:] = spins.reshape(-1, LANES).T
        return states

    def offsets(self, sites: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(sites * (self.planes * LANES), np.int32)

    def turning(self, turn: np.ndarray) -> np.ndarray:
        """A turn, as `turned` takes it."""
        return np.ascontiguousarray(self.table[turn].T if self.spin.q else turn, np.float32)

    # The rest is traced.

    def load(self, spins: Array, offset: Value) -> list[Value]:
        site = spins + offset
        return [site.row(plane * LANES) for plane in range(self.planes)]

    def store(self, spins: Array, offset: Value, planes: list[Value]) -> None:
        for plane, value in enumerate(planes):
            (spins + offset)[plane * LANES] = value

    def state(self, planes: list[Value]) -> Value:
        return (planes[-1] - self.first) / self.step

    def of_state(self, state: Value, values: Array) -> list[Value]:
        """`values` is the table, a plane after another."""
        if self.planes == 1:
            return [state * self.step + self.first]
        return [
            *(self.look_up(values + n * self.spin.q, state) for n in range(self.planes - 1)),
            state,
        ]

    def look_up(self, column: Array, state: Value) -> Value:
        if self.spin.q > _SELECTED:
            return column[state.to(INT)]
        result: Any = lanes(column[0])
        for n in range(1, self.spin.q):
            result = where(state.equals(n), column[n], result)
        return result

    def turned(self, planes: list[Value], turning: Array) -> list[Value]:
        q, n = self.spin.q, self.planes
        if q:
            return [self.look_up(turning + plane * q, self.state(planes)) for plane in range(n)]
        rows = ([turning[i * n + j] * planes[j] for j in range(n)] for i in range(n))
        return [sum(row[1:], row[0]) for row in rows]
