"""RUNS runs of one rule, which advance together."""

from functools import cached_property, lru_cache, reduce

import numpy as np

from critsweep.sims.declared.rule import Rule
from critsweep.sims.packing import pack, packed_bytes, unpack
from critsweep.sims.samplers.generated.compiling import Kernel
from critsweep.sims.samplers.generated.layout import aligned_rows
from critsweep.sims.samplers.generated.tracing import LANES
from critsweep.sims.samplers.rules import kernels
from critsweep.sims.samplers.rules.kernels import ALWAYS, NEVER, RUNS

# Nominal seconds: for a call, and for one site of all runs.
CALL_SECONDS = 25e-6
_SITE, _CASE, _POOL, _TRANSPOSED = 0.8e-9, 0.06e-9, 0.5e-9, 10e-9
_MOST_UPDATES = 1 << 26  # in one call of a kernel, which nothing can interrupt
_MOST_WORK, _MOST_STEPS = 240.0, 1000  # of a burn-in: nominal seconds, and steps for each L²
_RELUCTANCE, _APART_STEPS, _APART_SITES = 32, 4, 2048


class Population:
    """In continuous time, a step is the time in which the fastest change happens once."""

    def __init__(
        self,
        rule: Rule,
        parameters: dict[str, float],
        size: int,
        rng: np.random.Generator,
        layers: int = 2,
    ) -> None:
        """With all sites at once, the latest `layers` configurations are kept."""
        self.rule, self.size, self.rng, self.sites = rule, size, rng, rule.lattice.sites(size)
        tables = [cases.chances(parameters).clip(0).cumsum(axis=1) for cases in rule.cases]
        self.pace = 1.0 if rule.parallel else max(table.max() for table in tables) or 1.0
        self._tables = [table / self.pace for table in tables]
        plan, thresholds = _plan(self._tables)
        self.kernel, self.pools = kernels.advance_kernel(rule, plan), kernels.pools(thresholds)
        self.table = _neighbour_table(rule, size)
        self.layers = aligned_rows(
            np.int32, layers if rule.parallel else 1, self.sites, self.planes
        )
        self.layer, self.steps, self.work = 0, 0, 20 * CALL_SECONDS
        cases = sum(len(each.counts) for each in rule.cases) / rule.lattice.cell_sites
        self.step_work = self.sites * (_SITE + _CASE * cases + _POOL * len(thresholds))

    @property
    def planes(self) -> int:
        return self.rule.spin.q - 1

    @property
    def bits(self) -> np.ndarray:
        """[site, state after the first, word]"""
        return self.layers[self.layer]

    def place(self, states: np.ndarray) -> None:
        """From states[run, site]. Fewer runs than RUNS, a multiple of 32, are the first."""
        for plane in range(self.planes):
            rows = np.packbits(states.T.copy() == plane + 1, axis=1, bitorder="little")
            self.bits[:, plane, : len(states) // 32] = rows.view(np.int32)

    def randomise(self, runs: int = RUNS) -> None:
        self.place(self.rule.spin.random(self.rng, self.sites, runs).T)
        self.work += 2e-9 * runs * self.sites

    def advance(self, steps: int) -> None:
        most = max(1, _MOST_UPDATES // self.sites)
        for done in range(0, steps, most):
            count, seed = min(most, steps - done), self.rng.integers(-(2**31), 2**31, 2, np.int32)
            calls = count if self.rule.parallel else int(self.rng.poisson(count * self.sites))
            arrays = self.layers, self.table, self.pools, seed
            self.kernel(*arrays, self.sites, calls, self.layer, len(self.layers))
            self.layer = (self.layer + count) % len(self.layers)
        self.steps += steps
        self.work += CALL_SECONDS + steps * self.step_work

    def out_of_time(self, steps: int) -> bool:
        """Whether a burn-in must give up before so many more. A rule without noise may cycle."""
        endless = self.steps + steps > _MOST_STEPS * (100 + self.size**2)
        return endless or self.work + steps * self.step_work > _MOST_WORK

    def advance_apart(self, steps: int) -> None:
        """In continuous time, runs share the order in which sites are tried, and so are somewhat
        alike. Here the last steps are made of many attempts that each move few of the runs."""
        last = (
            0 if self.rule.parallel else min(steps, max(_APART_STEPS, _APART_SITES // self.sites))
        )
        self.advance(steps - last)
        if last:
            usual, (self.kernel, self.pools) = (self.kernel, self.pools), self._reluctant
            self.advance(_RELUCTANCE * last)
            (self.kernel, self.pools), self.steps = usual, self.steps - (_RELUCTANCE - 1) * last

    @cached_property
    def _reluctant(self) -> tuple[Kernel, np.ndarray]:
        plan, thresholds = _plan([table / _RELUCTANCE for table in self._tables])
        return kernels.advance_kernel(self.rule, plan), kernels.pools(thresholds)

    def gather(self, rows: np.ndarray, out: np.ndarray) -> None:
        """Write each run's bits of these rows of `layers` to its row of the words `out`."""
        words = -(-len(rows) // 32)
        offsets = np.zeros(32 * words, np.int32)
        offsets[: len(rows)] = rows * LANES
        buffer = np.empty((LANES, RUNS), np.int32)
        shape = words, len(out), out.strides[0] // 4
        kernels.transpose(self.layers, offsets, buffer, out[0], *shape)
        out[:, words - 1] &= np.uint32(2**32 - 1 >> -len(rows) % 32).view(np.int32)
        self.work += CALL_SECONDS + len(rows) * _TRANSPOSED

    def packed(self, runs: int = RUNS) -> np.ndarray:
        """The first runs' configurations."""
        sites, planes = self.layer * self.sites + np.arange(self.sites), []
        for plane in range(self.planes):
            planes.append(np.empty((runs, -(-self.sites // 32)), np.int32))
            self.gather(sites * self.planes + plane, planes[-1])
        rows = [each.view(np.uint8)[:, : packed_bytes((self.sites,), 2)] for each in planes]
        if len(rows) == 1:
            return rows[0]
        self.work += 1e-9 * runs * self.sites * self.planes
        each = (unpack(row, (self.sites,), 2) * np.uint8(n) for n, row in enumerate(rows, 1))
        return pack(reduce(np.add, each), self.rule.spin.q)

    def states(self, runs: int = RUNS) -> np.ndarray:
        return unpack(self.packed(runs), (self.sites,), self.rule.spin.q)


def _plan(tables: list[np.ndarray]) -> tuple[kernels.Plan, np.ndarray]:
    """Equal thresholds share a pool. They are numbered as they come, so that one kernel serves
    nearly all values of the parameters."""
    numbers = {0.0: NEVER, 1.0: ALWAYS}
    plan = tuple(
        tuple(
            tuple(numbers.setdefault(x, len(numbers) - 2) for x in row)
            for row in table.round(12).clip(0, 1).tolist()
        )
        for table in tables
    )
    return plan, np.array(list(numbers)[2:])


@lru_cache(8)
def _neighbour_table(rule: Rule, size: int) -> np.ndarray:
    lattice = rule.lattice
    each = [lattice.numbers(size, kernels.neighbours(rule, n)) for n in range(lattice.cell_sites)]
    table = np.zeros((len(each[0]), len(each), 1 + max(rows.shape[1] for rows in each)), np.int32)
    for index, rows in enumerate(each):
        table[:, index, 0] = index
        table[:, index, 1 : 1 + rows.shape[1]] = rows * (rule.spin.q - 1) * LANES
    return table
