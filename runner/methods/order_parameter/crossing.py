"""A window for each size, which follows the ratios' crossing as the sizes and the samples grow."""

import math
from contextlib import suppress

import numpy as np

from critsweep.analysis.estimate import Estimate, Unanswerable
from critsweep.analysis.scaling.curves import Curve, interpolated
from critsweep.analysis.transitions.bracket import crossing, far_apart
from critsweep.analysis.transitions.critical import fit_at
from critsweep.analysis.transitions.thresholds import CURVE_WINDOW, FEWEST_SIZES
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.allocation import GROWTH, longest_pilot, pieces
from critsweep.runner.methods.order_parameter.windows import Window, Windows
from critsweep.runner.store.chunks import tidy
from critsweep.sims.model import allowed

_MOST_ROUNDS, _MOST_MOVES = 100, 12
# Of the time spent, what one more size's first job may take: with enough sizes, and without.
_ENOUGH_SIZES, _SHARE, _NEEDED_SHARE = 5, 0.03, 0.1
_OUTSIDE = "the ratios do not cross within the range"


class Crossing(Windows):
    def follow(
        self, centre: float, coarse: list[Curve], sizes: list[int], first: int, budget: float
    ) -> Stage[None]:
        """Start on the `first` sizes, and add the others in turn."""
        self.centre, self.coarse, self.budget = centre, coarse, budget
        moves, target = 0, self.system.settings.target_error
        yield from self._move(sizes[:first])
        for _ in range(_MOST_ROUNDS):
            shift, reach = self._shift(), self.latest[max(self.latest)].reach
            # Noise alone must not make the windows wander.
            step = shift.value**3 / (shift.value**2 + shift.error**2)
            if shift.error > reach:
                step = math.copysign(max(0, abs(shift.value) - 2 * shift.error), step)
            self.centre += float(np.clip(step, -2 * reach, 2 * reach))
            if not self.system.range[0] - reach < self.centre < self.system.range[1] + reach:
                raise Unanswerable(_OUTSIDE)
            if (moves := moves + (moving := abs(step) > reach)) > _MOST_MOVES:
                raise Unanswerable("the ratios' crossing keeps moving as sizes and samples grow")
            yield from self._move(list(self.latest))
            if moving:
                continue
            if self.spent > 0.95 * budget or (target and shift.error < 0.9 * target):
                return
            goal = min(budget, GROWTH * self.spent)
            size = next((size for size in sizes if size > max(self.latest)), None)
            share = _SHARE if len(self.latest) >= _ENOUGH_SIZES else _NEEDED_SHARE
            room = min(share * goal, (budget - self.spent) / 3, longest_pilot(budget))
            if size and not self.left_out and self._first_work(size) < room:
                yield from self._move([size])
            elif not (yield from self._spend(goal - self.spent)):
                return

    def _near(self) -> dict[int, list[Curve]]:
        curves = self.curves(job for size in self.latest for job in self.of(size))
        near = {L: [c for c in each if c.reaches(self.centre)] for L, each in curves.items()}
        return {size: each for size, each in near.items() if each}

    def _shift(self) -> Estimate:
        """From the centre to the crossing."""
        if len(near := self._near()) < FEWEST_SIZES:
            why = "".join(f". At L = {size}, {why}" for size, why in self.left_out.items())
            raise Unanswerable(f"too few sizes change smoothly near {self.centre:.4g}{why}")
        with suppress(Unanswerable):
            found = fit_at(near, self.centre)
            # A fit that is vaguer than the window is wide steers worse than a plain crossing.
            sharp = found.fit.shift.error < self.latest[max(near)].reach
            if sharp and max(found.chains) == max(near) and len(found.chains) > FEWEST_SIZES:
                return found.fit.shift
        sizes = [size for size in near if size >= far_apart(near)[0]]
        shift = crossing([interpolated(near[size], self.centre) for size in sizes])
        if not math.isfinite(shift.value):
            raise Unanswerable(f"the ratios have no value near {self.centre:.4g}")
        return shift

    def _reach(self, size: int) -> float:
        """The same for each size in its scaling variable, so that interpolation errs alike."""
        curves = [*self.coarse, *(c for each in self.curves(self._all()).values() for c in each)]
        rows = np.array(
            [(c.size, c.steepness(self.centre), c.count / len(c.controls)) for c in curves]
        )
        x, y, counts = np.log(rows[rows[:, 1] > 0]).T
        x -= math.log(size)
        # A power law through the nearest sizes, and mostly through their longest runs.
        weights = np.exp(counts / 2 - 2 * abs(x))
        power = np.clip(np.polyfit(x, y, 1, w=weights)[0], 0.2, 4) if np.ptp(x) else 1
        steepness = math.exp(np.average(y - power * x, weights=weights**2))
        reach = 2 ** (round(8 * math.log2(CURVE_WINDOW / steepness)) / 8)
        for _ in range(8):
            if all(allowed(self.model.check_control, self.centre + n * reach) for n in (-1.1, 1.1)):
                return reach
            reach /= 2
        raise Unanswerable(_OUTSIDE)

    def _all(self) -> list:
        return [job for jobs in self.chunks.values() for job in jobs]

    def _move(self, sizes: list[int]) -> Stage[None]:
        """Centre each size's window. It is sampled at once only if no older one will serve."""
        # Precise runs need a cubic, and a glass is tempered through many temperatures anyway.
        # Otherwise more realisations are worth more than more control values.
        steps = (-0.7, 0, 0.7) if self.modes else (-1, -0.5, 0, 0.5, 1)
        for _ in range(3):
            near, new = self._near(), []
            for size in (size for size in sizes if size not in self.left_out):
                reach, old = self._reach(size), self.latest.get(size)
                middle = round(32 * self.centre / reach) * reach / 32
                controls = tuple(tidy(middle + x * reach) for x in steps)
                window = Window(size, controls, old.patience if old else 1)
                if size not in near:
                    new.append(window)
                elif old and (
                    abs(old.centre - middle) > old.reach / 3
                    or not 0.85 < window.reach / old.reach < 1.18
                ):
                    self.latest[size] = window
            if not new:
                return
            yield from self.run({window: self.jobs(window) for window in new}, self.budget)

    def _first_work(self, size: int) -> float:
        before, last = sorted(self.latest)[-FEWEST_SIZES::2]
        work = self.unit_work(last)
        power = math.log(work / self.unit_work(before), last / before)
        return max(self.scaled(work, last, size), work * (size / last) ** power)

    def _spend(self, allowance: float) -> Stage[bool]:
        """Dearer samples get more of the time, and fewer of the draws. Was anything affordable?"""
        if allowance <= 0:
            return False
        units = np.array(list(map(self.unit_work, self.latest)))
        useful = (
            [job for job in self.of(size) if job.controls[0] < self.centre < job.controls[-1]]
            for size in self.latest
        )
        work, shares = np.array(list(map(self.work, useful))), np.sqrt(units) / np.sqrt(units).sum()
        behind = (shares * (work.sum() + allowance) - work).clip(0)
        efforts = np.floor(behind * allowance / behind.sum() / units + 0.25)
        # An absorbing rule's control values are jobs of their own already.
        split = len(self.latest[max(self.latest)].controls) if self.model.absorbing else 1
        jobs = {
            window: [
                job
                for part in pieces(int(effort), unit / split, allowance)
                for job in self.jobs(window, part, part * unit)
            ]
            for window, effort, unit in zip(self.latest.values(), efforts, units, strict=True)
        }
        yield from self.run(jobs, self.budget)
        return any(jobs.values())
