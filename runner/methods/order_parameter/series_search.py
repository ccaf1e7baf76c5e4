"""The default method on time series, where the order parameter is given."""

from collections.abc import Iterable, Mapping

from critsweep.analysis.scaling.curves import Curve
from critsweep.analysis.transitions.bracket import bracket, far_apart
from critsweep.analysis.transitions.series import Run, TimeSeries
from critsweep.runner.config.series_system import SeriesSystem
from critsweep.runner.config.system import System
from critsweep.runner.execution.jobs import Stage
from critsweep.runner.methods.order_parameter.ratio_search import StoredRatioSearch, check_enough
from critsweep.runner.methods.order_parameter.records import Order, Refusal, SearchRecord
from critsweep.runner.store.chunks import point_of
from critsweep.runner.store.files import Store
from critsweep.runner.store.record import Point


class SeriesSearch(StoredRatioSearch):
    def __init__(self, system: System, store: Store) -> None:
        super().__init__(system, store)
        self.points: list[Point] = []
        self.centre: float | None = None

    def _search(self) -> Stage[None]:
        system = self.system
        assert isinstance(system, SeriesSystem)
        check_enough(system.sizes)
        yield (chunks := system.every_chunk())
        self.points = [point_of([chunk]) for chunk in chunks]
        sites = {size: system.model.sites(size) for size in system.sizes}
        found = bracket(*compared(load_series(self.store, self.points, sites)), sites)
        self.ordered_below, self.centre = found.ordered_below, found.centre

    def _order(self) -> Order:
        return Order(wavevectors=[], description="order in the given parameter", shares=[])

    def _record(self, refusal: Refusal | None) -> SearchRecord:
        more = {"series": self.points, "centre": self.centre}
        return super()._record(refusal).model_copy(update=more)


def load_series(store: Store, points: Iterable[Point], sites: Mapping[int, int]) -> TimeSeries:
    files = [
        store.read(key, "sums", "order", "energies") for point in points for key in point.chunks
    ]
    runs = [Run(n["size"], n["control"], n.get("realisation"), **arrays) for n, arrays in files]
    series = TimeSeries.of(runs, sites)
    if dropped := [note["burn_in"] for note, _ in files if note["burn_in"]]:
        series.notes.append(
            f"Runs that began out of equilibrium ({len(dropped)}) lost up to {max(dropped):,} rows."
        )
    return series


def compared(series: TimeSeries) -> tuple[Curve, Curve]:
    small, large = far_apart(series.runs)
    return series.curve(small), series.curve(large)
