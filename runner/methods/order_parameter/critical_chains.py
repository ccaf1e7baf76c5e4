"""Long chains at the best guess of the critical point, on sizes that grow with the time spent."""

import math
from dataclasses import replace

import numpy as np

from critsweep.analysis.estimate import Unanswerable
from critsweep.analysis.statistics.reweighting import Tally, coupling
from critsweep.analysis.transitions.critical import locate, unsound
from critsweep.analysis.transitions.search import Guess
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.allocation import GROWTH, fill, longest_pilot
from critsweep.runner.methods.order_parameter.long_chain import LongChain, load_tallies
from critsweep.runner.methods.order_parameter.places import Place, Places
from critsweep.runner.store.chunks import Chunk, keys_of, tidy
from critsweep.runner.store.files import Store
from critsweep.sims.features.fourier import Modes
from critsweep.sims.model import allowed

_FEWEST_SAMPLES, _FEWEST_SPINS = 1024, 1 << 21  # in one job
# Of the time spent, what one more size's first chain may take. Where corrections to scaling remain
# large, a larger size is worth far more than longer chains.
_REMAINING, _FIRST_CHAIN_SHARES = (0, 0.4), (0.01, 0.15)
_ENOUGH_SIZES, _NEEDED_SHARE = 5, 0.3  # with fewer, a first chain may take this of the budget
_NEW_SIZES = 2  # in a round; a larger one would be narrower than the guess is good
_MOST_ROUNDS = 40


class CriticalChains(Places):
    ledger = "long-costs"

    def __init__(self, system: System, store: Store, modes: Modes, trial: str) -> None:
        super().__init__(system, store, modes)
        self.trial = trial
        self.latest: dict[int, Place] = {}  # where each size is sampled now
        self._tallies: dict[Place, tuple[int, list[Tally]]] = {}  # each after its number of jobs

    def following(self, place: Place) -> Chunk:
        index, (size, control) = len(self.chunks.get(place, ())), place
        first = max(_FEWEST_SAMPLES, _FEWEST_SPINS // self.model.sites(size))
        count = self.lengthened(place, first)
        where = self.model, self.seed, size, control, index
        return LongChain(*where, count, self.keep, optional=True, trial=self.trial)

    def run(self, guess: Guess, sizes: list[int], larger: list[int], budget: float) -> Stage[None]:
        """Start on `sizes`, and add `larger` ones in turn."""
        thermal, target = self.model.control == "T", self.system.settings.target_error
        yield from self._move(guess, sizes)
        for _ in range(_MOST_ROUNDS):
            try:
                found = locate(self._tallied())
            except Unanswerable:  # more samples may yet make the fit work
                found = None
            if found:
                guess = replace(guess, point=coupling(found.answer, thermal))
                yield from self._move(guess, list(self.latest))
                if target and found.point(thermal).error < 0.9 * target:
                    return
            goal = min(budget, GROWTH * self.spent)
            for size in [size for size in larger if size not in self.latest][:_NEW_SIZES]:
                if not found or self.left_out or unsound(self._tallied()):
                    break
                share = np.interp(found.fit.remaining, _REMAINING, _FIRST_CHAIN_SHARES)
                room = share * goal if len(self.latest) >= _ENOUGH_SIZES else _NEEDED_SHARE * budget
                if self._first_work(size) > min(room, longest_pilot(budget)):
                    break
                yield from self._move(guess, [size])
            places = list(self.latest.values())
            work = np.array([self.work(self.of(size)) for size in self.latest])
            # Dearer samples get more of the time, and fewer of the draws.
            shares = np.sqrt(work / [sum(c.count for c in self.of(L)) for L in self.latest])
            if not (chunks := fill(self, places, work, shares, goal - self.spent)):
                return
            yield from self.make(chunks)
            if goal == budget and self.spent > 0.95 * budget:
                return

    def _move(self, guess: Guess, sizes: list[int]) -> Stage[None]:
        """Begin a chain at the guess for each size that has none near it."""
        new = []
        for size in sizes:
            step = guess.step(size)
            control = tidy((math.floor(guess.point / step) + 0.5) * step)
            near = size in self.latest and abs(self.latest[size][1] - guess.point) < step
            if not near and allowed(self.model.check_control, control):
                new.append((size, control))
        yield from self.make([self.extend(place) for place in new if place not in self.refused])
        self.latest |= {place[0]: place for place in new if place in self.chunks}
        self.latest = {size: at for size, at in self.latest.items() if at in self.chunks}

    def _tallied(self) -> dict[int, list[Tally]]:
        found: dict[int, list[Tally]] = {size: [] for size in self.latest}
        for place, chunks in self.chunks.items():
            count, known = self._tallies.get(place, (0, []))
            known = load_tallies(self.store, keys_of(chunks[count:]), known)
            self._tallies[place] = len(chunks), known
            found.get(place[0], []).extend(known)
        return found

    def _first_work(self, size: int) -> float:
        first = self.of(known := max(self.latest))[0]
        samples = self.following((size, math.nan)).count / first.count
        return self.scaled(self.work([first]), known, size) * samples
