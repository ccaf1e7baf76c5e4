"""What the default method's studies leave for the analysis."""

from pydantic import Field

from critsweep.runner.store.record import Point, Record, StudyRecord
from critsweep.sims.features.fourier import Modes


class Refusal(Record):
    reason: str
    none: bool  # the range holds no transition
    split: float | None = None  # it holds some on each side of this


class Order(Record):
    wavevectors: list[list[float]]
    description: str
    shares: list[list[float]]  # the structure factor at the ordered end, along two axes
    modes: Modes | None = None  # that it is learned from


class SearchRecord(Record):
    """One order parameter, over one range."""

    range: tuple[float, float]
    scan: list[Point]
    points: list[Point]  # around each size's peak
    gallery: list[str]
    trials: list[str]
    motifs: list[str]
    refusal: Refusal | None
    left_out: dict[int, str] = Field(default_factory=dict)  # sizes, each with the reason
    unsampled: list[float] = Field(default_factory=list)  # control values of the scan
    ends: list[str] = Field(default_factory=list)  # the order at each end of the range, if any
    order: Order | None = None  # if a symmetry breaks
    ordered_below: bool = True
    locking: int | None = None  # the number of directions that a planar order takes, or 0 for all
    long_chains: list[Point] = Field(default_factory=list)  # reduced to tallies
    waves: list[Point] = Field(default_factory=list)  # in and around a critical phase
    coarse: list[Point] = Field(default_factory=list)  # ratios across the range, on two sizes
    curves: list[Point] = Field(default_factory=list)  # and around their crossing
    series: list[Point] = Field(default_factory=list)  # the user's own
    centre: float | None = None  # of that crossing
    shared_limit: tuple[float, float] | None = None  # of ln ξ/L, from other cuts, with its error
    observable: str = ""  # the user's own
    capped: bool = False  # no larger size could be tried
    marginal: bool  # the model is known to have logarithmic corrections
    given_grid: bool  # the control values are those of stored configurations


class Cut(Record):
    """A line through the phase diagram. Without `across`, there is one."""

    at: float | None = None  # the parameter that is held
    sideways: bool = False  # the control is held, and the second parameter varies
    searches: list[SearchRecord]


class Across(Record):
    name: str
    range: tuple[float, float]


class SurveyRecord(StudyRecord):
    cuts: list[Cut]
    across: Across | None = None

    def sampled(self) -> list[Point]:
        searches = [search for cut in self.cuts for search in cut.searches]
        stages = (
            (s.points, s.long_chains, s.waves, s.coarse, s.curves, s.series) for s in searches
        )
        return [point for each in stages for stage in each for point in stage]

    def sizes(self) -> set[int]:
        scans = (search.scan for cut in self.cuts for search in cut.searches)
        return super().sizes() | {point.size for scan in scans for point in scan}
