"""The default method."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner.config.system import System
from critsweep.runner.errors import BadInput
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods import costs
from critsweep.runner.methods.method import Cost, Method
from critsweep.runner.store.chunks import load_ensemble, sampling_seconds
from critsweep.runner.store.files import Store
from critsweep.runner.store.record import Point, Record, StudyRecord, SystemRecord
from critsweep.sims.sizes import scan_sizes

if TYPE_CHECKING:
    from critsweep.analysis.report.results import MethodResult
    from critsweep.analysis.statistics.reweighting import Tally

_FEATURES = ("motifs", "amplitudes", "observable")
_SLOWING_DOWN = 4  # a sample near the transition, against the mean over a wide range
_PILOT_SAMPLES, _MOST_SAMPLES = 3000, 10**7  # at one size, and for one system


class Refusal(Record):
    reason: str
    none: bool  # the range holds no transition


class Order(Record):
    wavevectors: list[list[float]]
    description: str
    shares: list[list[float]]  # the structure factor at the ordered end, along two axes


class SearchRecord(StudyRecord):
    scan: list[Point]
    trials: list[str]
    motifs: list[str]
    refusal: Refusal | None
    left_out: dict[int, str] = Field(default_factory=dict)  # sizes, each with the reason
    unsampled: list[float] = Field(default_factory=list)  # control values of the scan
    order: Order | None = None  # if a symmetry breaks
    observable: str = ""  # the user's own
    marginal: bool  # the model is known to have logarithmic corrections
    given_grid: bool  # the control values are those of stored configurations

    def sizes(self) -> set[int]:
        return super().sizes() | {point.size for point in self.scan}


class OrderParameter(Method):
    name = ORDER_PARAMETER
    Record = SearchRecord
    version = 2
    tests_order = chooses_sizes = True

    def cost(self, system: System) -> Cost:
        model, settings = system.model, system.settings
        sizes = system.entry.sizes or scan_sizes(model) if system.adaptive else system.sizes
        if not sizes:
            raise BadInput(f"{system.where}sizes: the model accepts no usual one, so list some")
        if system.adaptive:
            pilots = _SLOWING_DOWN * sum(sampling_seconds(model, L, _PILOT_SAMPLES) for L in sizes)
            seconds = max(60 * settings.cpu_minutes, pilots)
            samples = min(_MOST_SAMPLES, _PILOT_SAMPLES * seconds / pilots * len(sizes))
            if settings.target_error:
                relative = settings.target_error / max(map(abs, system.range))
                seconds = max(pilots, costs.seconds_to_reach(relative, seconds))
        else:
            samples = sum(map(system.stored_samples, sizes))
            seconds = sum(sampling_seconds(model, L, system.stored_samples(L)) for L in sizes)
        return Cost(
            trials=settings.seeds,
            disk_bytes=int(samples * (8 * max(model.states, 6) + 8)),
            cpu_seconds=seconds * model.pace + costs.MOTIF_TRIAL_SECONDS * settings.seeds,
            worker_bytes=costs.WORKER_BYTES + 64 * model.sites(sizes[-1]),
            fields=f"cpu_minutes or {system.where}sizes",
        )

    def study(self, system: System, store: Store) -> Stage[SearchRecord]:
        from critsweep.runner.methods.order_parameter.adaptive_search import AdaptiveSearch
        from critsweep.runner.methods.order_parameter.stored_search import StoredSearch

        return (AdaptiveSearch if system.adaptive else StoredSearch)(system, store).run()

    @staticmethod
    def analyse(
        name: str, record: SearchRecord, system: SystemRecord, store: Store
    ) -> "MethodResult":
        from critsweep.analysis.estimate import NoTransition, Unanswerable
        from critsweep.analysis.transitions import transition
        from critsweep.analysis.transitions.learned import Learned, Training
        from critsweep.analysis.transitions.locating import learned_result
        from critsweep.runner.methods.order_parameter.long_chain import load_tally

        files = (store.read(key, "weights", "response") for key in record.trials)
        kind = NoTransition if record.refusal and record.refusal.none else Unanswerable
        order = record.order
        tallies: dict[int, list[Tally]] = defaultdict(list)
        for point in record.long_chains:
            tallies[point.size] += [load_tally(store, key) for key in point.chunks]
        learned = Learned(
            method=name,
            control=system.control,
            range=system.range,
            sites=system.sites,
            **record.model_dump(
                include={"marginal", "given_grid", "left_out", "unsampled", "motifs", "observable"}
            ),
            refusal=kind(record.refusal.reason) if record.refusal else None,
            trainings=[Training(**note | arrays) for note, arrays in files],
            order=transition.OrderParameter(order.wavevectors, order.description)
            if order
            else None,
            structure_factor=np.array(order.shares if order else ()),
            scan=[load_ensemble(store, point, *_FEATURES) for point in record.scan],
            ensembles=[load_ensemble(store, point, *_FEATURES) for point in record.points],
            long_chains=dict(tallies),
        )
        return learned_result(learned)
