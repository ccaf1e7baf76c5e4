"""A continuous transition, from samples that are carried to where their ratios cross."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.scaling.curves import Curve, interpolated, smoothed
from critsweep.analysis.scaling.drift import DRIFTS
from critsweep.analysis.scaling.fixed_point import FixedPoint, fixed_point
from critsweep.analysis.scaling.ratios import Ratios
from critsweep.analysis.statistics.equilibrium import diagnosis
from critsweep.analysis.statistics.reweighting import Tally
from critsweep.analysis.transitions.thresholds import (
    CLEAR_GAIN,
    FEWEST_SIZES,
    VAGUEST_RATIO,
    WORST_MISFIT,
)

_MOST_STEPS, _ENOUGH_SIZES = 6, 6
_LINEAR = 0.05  # ln weights that scatter by less need no second fit

Chains = Mapping[int, Sequence[Any]]  # by size: tallies, curves or histograms


def ratios_of(size: int, chains: Sequence[Any], coupling: float) -> Ratios:
    tallied = isinstance(chains[0], Tally)
    return Ratios.of(size, chains, coupling) if tallied else interpolated(chains, coupling)


@dataclass(frozen=True)
class Critical:
    chains: Chains  # those that were used
    coupling: float  # at which the ratios were taken
    ratios: list[Ratios]
    fit: FixedPoint

    @property
    def answer(self) -> float:
        return self.coupling + self.fit.shift.value

    @property
    def reweighted(self) -> bool:
        return not isinstance(next(iter(self.chains.values()))[0], Curve)

    def is_thermal(self, control: str) -> bool:
        """Whether the coupling is the control's inverse."""
        return control == "T" and isinstance(next(iter(self.chains.values()))[0], Tally)

    def point(self, thermal: bool, limit: Estimate | None = None) -> Estimate:
        """`limit` is what other data say of ln ξ/L at infinite size."""
        fit = fixed_point(self.ratios, limit) if limit else self.fit
        coupling = fit.shift.linear(1, self.coupling)
        return coupling.inverse() if thermal else coupling

    def trimmed(self) -> Critical:
        """If the errors shrink without the smallest sizes, their corrections are no series yet.
        A drift, though, is no less real for being hard to see without them."""
        if self.fit.hinted:
            return self

        def vagueness(fit: FixedPoint) -> float:
            return np.cbrt(fit.shift.error * fit.inverse_nu.error * fit.beta_over_nu.error)

        starts = range(1, len(self.ratios) - _ENOUGH_SIZES + 1)
        fits = {0: self.fit} | {n: fixed_point(self.ratios[n:]) for n in starts}
        n = min(fits, key=lambda n: vagueness(fits[n]) * (CLEAR_GAIN if n else 1))
        chains = {r.size: self.chains[r.size] for r in self.ratios[n:]}
        return Critical(chains, self.coupling, self.ratios[n:], fits[n])

    def is_near(self) -> bool:
        return abs(self.fit.shift.value) < self.fit.shift.error

    def check(self) -> None:
        reached = all(any(each.reaches(self.answer) for each in c) for c in self.chains.values())
        if not (reached or self.is_near()):
            raise Unanswerable("the ratios cross too far from where they were sampled")
        if (misfit := self.fit.chi2 / self.fit.dof) > WORST_MISFIT:
            raise Unanswerable(f"the ratios follow no power law (χ²/dof is {misfit:.1f})")


def unsound(chains: Chains) -> dict[int, str]:
    """Sizes that are out of equilibrium, each with the reason."""
    reasons = {size: diagnosis(t.symptoms for t in tallies) for size, tallies in chains.items()}
    return {size: why for size, why in reasons.items() if why}


def locate(chains: Chains, start: float | None = None) -> Critical:
    """Fit, reweight to the answer and fit again, for as long as the chains reach that far."""
    chains = {size: chains[size] for size in sorted(chains.keys() - unsound(chains).keys())}
    if len(chains) < FEWEST_SIZES:
        raise Unanswerable("too few sizes are in equilibrium")
    longest = max(chains[max(chains)], key=lambda tally: tally.count)
    found = fit_at(chains, longest.coupling if start is None else start)
    for _ in range(_MOST_STEPS):
        if abs(found.fit.shift.value) * longest.spread < _LINEAR:
            break
        try:
            nearer = fit_at(chains, found.answer)
        except Unanswerable:
            break
        if len(nearer.chains) < len(found.chains) and found.is_near():
            break  # no size is given up for a step within the error
        found = nearer
    return found


def judged(critical: Critical, chains: Chains, warnings: list[str]) -> Critical:
    """The fit that is reported, from the first one that these chains gave."""
    reasons = unsound(chains)
    for size in sorted(chains.keys() - critical.chains.keys()):
        why = reasons.get(size, "its samples say too little of the critical point")
        warnings.append(f"L = {size} is left out of the ratios: {why}.")
    critical = critical.trimmed()
    critical.check()
    warnings += [DRIFTS] * critical.fit.drifts
    return critical


def fit_at(chains: Chains, coupling: float) -> Critical:
    near = {size: [t for t in tallies if t.reaches(coupling)] for size, tallies in chains.items()}
    ratios = [ratios_of(size, tallies, coupling) for size, tallies in near.items() if tallies]
    ratios = [r for r in ratios if np.all((r.errors > 0) & (r.errors < VAGUEST_RATIO))]
    if len(ratios) < FEWEST_SIZES:
        raise Unanswerable("too few sizes have ratios that change clearly with the control")
    try:
        if not isinstance(near[ratios[0].size][0], Tally):  # which are sampled until precise
            ratios = smoothed(ratios)
        fit = fixed_point(ratios)
    except np.linalg.LinAlgError:
        raise Unanswerable("the ratios' noise is degenerate") from None
    return Critical({r.size: near[r.size] for r in ratios}, coupling, ratios, fit)
