"""From the default method's records and stored files to its analysis."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from critsweep.analysis.estimate import Estimate, NoTransition, Several, Unanswerable
from critsweep.analysis.report.diagram import diagram_result
from critsweep.analysis.report.results import MethodResult
from critsweep.analysis.statistics.reweighting import Tally
from critsweep.analysis.transitions.boundary import Slice
from critsweep.analysis.transitions.learned import Learned, Training
from critsweep.analysis.transitions.several import line_result
from critsweep.analysis.transitions.transition import OrderParameter
from critsweep.runner.methods.order_parameter.curve_chunks import load_curves
from critsweep.runner.methods.order_parameter.long_chain import load_tallies
from critsweep.runner.methods.order_parameter.records import Cut, SearchRecord, SurveyRecord
from critsweep.runner.methods.order_parameter.series_search import compared, load_series
from critsweep.runner.store.chunks import load_ensemble
from critsweep.runner.store.files import Store
from critsweep.runner.store.record import SystemRecord

_FEATURES = ("motifs", "amplitudes", "observable")
_AS_THEY_ARE = {"range", "marginal", "given_grid", "left_out", "unsampled", "motifs", "observable"}
_AS_THEY_ARE |= {"ends", "ordered_below", "locking", "centre", "capped"}


def survey_result(
    name: str, record: SurveyRecord, system: SystemRecord, store: Store
) -> MethodResult:
    if not (across := record.across):
        return cut_result(name, record.cuts[0], system.control, system.sites, store)
    slices, results = [], []
    for cut in record.cuts:
        control = across.name if cut.sideways else system.control
        results.append(cut_result(name, cut, control, system.sites, store))
        slices.append(slice_of(cut, results[-1]))
    return diagram_result(slices, results, (across.name, system.control))


def slice_of(cut: Cut, result: MethodResult) -> Slice:
    assert cut.at is not None
    found = result.transitions, result.phases, result.no_transition
    return Slice(cut.at, cut.sideways, *found, cut.searches[0].range)


def cut_result(
    name: str, cut: Cut, control: str, sites: Mapping[int, int], store: Store
) -> MethodResult:
    return line_result([_learned(name, each, control, sites, store) for each in cut.searches])


def _learned(
    name: str, record: SearchRecord, control: str, sites: Mapping[int, int], store: Store
) -> Learned:
    files, order = (store.read(key, "weights", "response") for key in record.trials), record.order
    tallies: dict[int, list[Tally]] = defaultdict(list)
    for point in record.long_chains:
        tallies[point.size] += load_tallies(store, point.chunks)
    trained = bool(record.trials)
    coarse = [each[0] for each in load_curves(store, record.coarse, trained).values()]
    series = load_series(store, record.series, sites) if record.series else None
    return Learned(
        method=name,
        control=control,
        sites=sites,
        **record.model_dump(include=_AS_THEY_ARE),
        refusal=_refusal(record),
        trainings=[Training(**note | arrays) for note, arrays in files],
        order=OrderParameter(order.wavevectors, order.description) if order else None,
        structure_factor=np.array(order.shares if order else ()),
        scan=[load_ensemble(store, point, *_FEATURES) for point in record.scan],
        ensembles=[load_ensemble(store, point, *_FEATURES) for point in record.points],
        long_chains=dict(tallies),
        waves=[load_ensemble(store, point, "powers", "twists") for point in record.waves],
        coarse=compared(series) if series else coarse,
        series=series,
        curves=load_curves(store, record.curves, trained),
        shared_limit=Estimate(*record.shared_limit) if record.shared_limit else None,
    )


def _refusal(record: SearchRecord) -> Unanswerable | None:
    if not (refusal := record.refusal):
        return None
    if refusal.split is not None:
        return Several(refusal.split, refusal.reason)
    return (NoTransition if refusal.none else Unanswerable)(refusal.reason)
