"""The quasi-stationary state: that of the runs which have not yet been absorbed.

A run that dies is replaced by a copy of a living one (Fleming and Viot). That biases averages by
about 1/RUNS, alike at every size at the critical point, so it moves neither that nor an exponent.
"""

import math

import numpy as np

from critsweep.sims.declared.absorbing import Activity
from critsweep.sims.declared.rule import Rule
from critsweep.sims.protocol import NotEquilibrated, Samples
from critsweep.sims.samplers.autocorrelation import integrated_time
from critsweep.sims.samplers.generated.tracing import LANES
from critsweep.sims.samplers.rules import kernels
from critsweep.sims.samplers.rules.kernels import COUNTED_SITES, RUNS
from critsweep.sims.samplers.rules.population import CALL_SECONDS, Population

_LENGTH, _LONGEST_TAU = 32, 2.0  # in records
_STEADY = 0.1  # of the activity's scatter, between the halves of a round
_MOST_DEATHS = 0.25  # between two records
_MOST_ROUNDS = 60
_COPY = 0.5e-9  # nominal seconds, for a row of a run


class Survivors(Population):
    """They are settled when made, and `stride` steps then pass between records."""

    def __init__(
        self,
        rule: Rule,
        parameters: dict[str, float],
        size: int,
        rng: np.random.Generator,
        activity: Activity,
    ) -> None:
        super().__init__(rule, parameters, size, rng)
        self.count, self.stride = kernels.count_kernel(rule, activity), 1
        self._counts = np.zeros((-(-self.sites // COUNTED_SITES), 8, LANES), np.int32)
        self.randomise()
        self.tau = self._settle()
        self.burn_in = self.steps

    def record(self) -> tuple[np.ndarray, float]:
        """Each run's share of active sites, and the rate at which they have been dying."""
        self.advance(self.stride)
        self.count(self.bits, self.table, self._counts, self.sites, len(self._counts))
        active = self._counts.view(np.uint8).sum(axis=0).T.ravel()
        living, dead = (np.flatnonzero(each).astype(np.int32) for each in (active, active == 0))
        if not len(living):
            raise NotEquilibrated("every run dies at once")
        parents, rows = (
            living[self.rng.integers(len(living), size=len(dead))],
            self.sites * self.planes,
        )
        kernels.copy_runs(self.bits, parents, dead, rows, len(dead))
        active[dead] = active[parents]
        self.work += 2 * CALL_SECONDS + 2 * self.step_work + _COPY * rows * len(dead)
        return active / self.sites, -math.log(len(living) / RUNS) * self.pace / self.stride

    def _settle(self) -> float:
        """τ in steps."""
        for _ in range(_MOST_ROUNDS):
            if self.out_of_time(_LENGTH * self.stride):
                break
            series, rates = map(
                np.array, zip(*(self.record() for _ in range(_LENGTH)), strict=True)
            )
            tau = integrated_time(series.T[None])
            drift = np.diff(series.reshape(2, -1).mean(axis=1)).item()
            hurried = rates[_LENGTH // 2 :].mean() * self.stride / self.pace > _MOST_DEATHS
            if abs(drift) <= _STEADY * series.std() and (hurried or tau <= _LONGEST_TAU):
                return tau * self.stride
            if not hurried:
                self.stride += self.stride if tau > 1.5 * _LONGEST_TAU else -(-self.stride // 2)
        raise NotEquilibrated("the activity could not be shown to settle")

    @property
    def notes(self) -> dict[str, float | str]:
        found = {"tau": self.tau, "burn_in": self.burn_in, "spacing": self.stride}
        return {"sampler": "quasi-stationary", **found, "work": self.work}

    def samples(self, count: int) -> Samples:
        length = -(-count // RUNS)
        chains, rows, shares = -(-count // length), [], []
        skipped = math.ceil(2 * self.tau / self.stride)
        for _ in range(length):
            shares.append([self.record()[0] for _ in range(skipped)][-1][:chains])
            rows.append(self.packed(chains))
        packed = np.stack(rows, axis=1).reshape(chains * length, -1)[:count]
        return Samples(packed, np.ravel(shares, "F")[:count], notes=self.notes | {"chains": chains})
