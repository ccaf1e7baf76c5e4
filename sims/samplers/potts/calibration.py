"""Pilot runs: burn a chain in, measure its autocorrelation, and see that its two starts agree."""

import math
from dataclasses import dataclass

import numpy as np

from critsweep.sims.packing import unpack
from critsweep.sims.samplers.autocorrelation import integrated_time
from critsweep.sims.samplers.potts.chain import Chain, Record

_RECORDS = 256  # in a round, over all replicas
_LEAST_LENGTH = 32  # records of one replica in a round
_LONGEST_TAU = 3.5  # in records: so a round spans at least 70 τ in all
_AGREEMENT = 4.0  # standard errors


@dataclass(frozen=True)
class Pilot:
    """A chain in equilibrium."""

    chain: Chain
    tau: float  # in updates
    update_work: float  # nominal seconds for one update of one replica
    record: Record  # the last round

    @property
    def spacing(self) -> int:
        return round(2 * self.tau)

    @property
    def sample_work(self) -> float:
        return self.spacing * self.update_work

    def extremes(self) -> np.ndarray:
        """The configurations of least and greatest energy: starts that a slow chain keeps apart."""
        system, energy = self.chain.system, self.record.series[0].ravel()
        rows = self.record.packed.reshape(len(energy), -1)[[energy.argmin(), energy.argmax()]]
        return unpack(rows, (system.sites,), system.q)


def calibrate(
    chain: Chain, count: int, budget: float, stride: int = 1, longest: float = math.inf
) -> Pilot | None:
    """Run rounds, each with twice the last one's stride, until one looks like equilibrium.

    Earlier rounds are the burn-in. Gives up before a round that would take the chain's work
    past `budget`, or the stride past `longest`.
    """
    length = max(_RECORDS // chain.replicas, _LEAST_LENGTH)
    chain.run(1, stride * length // 4)
    round_work = 4 * chain.work
    while chain.work + round_work <= budget and stride <= longest:
        before = chain.work
        record = chain.run(length, stride, store=chain.replicas == 2)
        round_work = chain.work - before
        series = record.series
        tau = integrated_time(series)
        # A round that only just passes may have been lucky, so it is confirmed by another.
        # A long call earns a better τ still, for a few per cent of its cost.
        records = max(min(count // 8, 16 * _RECORDS), 2 * _RECORDS if tau > _LONGEST_TAU / 3 else 0)
        extra = records // chain.replicas - length
        if tau <= _LONGEST_TAU and extra > 0:
            series = np.concatenate([series, chain.run(extra, stride).series], axis=2)
            tau = integrated_time(series)
        if tau <= _LONGEST_TAU * math.sqrt(series.shape[2] / length) and _settled(series, tau):
            return Pilot(
                chain, tau * stride, round_work / (chain.replicas * length * stride), record
            )
        stride, round_work = 2 * stride, 2 * round_work
    return None


def _settled(series: np.ndarray, tau: float) -> bool:
    """Whether the means agree between the two starts, and between early and late."""
    error = series.std((1, 2)) * math.sqrt(8 * tau / series[0].size)
    half = series.shape[2] // 2
    pairs = (series[:, ::2], series[:, 1::2]), (series[..., :half], series[..., half:])
    gaps = np.abs([one.mean((1, 2)) - other.mean((1, 2)) for one, other in pairs])
    return bool(np.all((gaps <= _AGREEMENT * error) | (np.ptp(series, (1, 2)) == 0)))
