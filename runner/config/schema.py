"""The keys of a sweep file. `docs/sweeps.md` describes each."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from critsweep.models.methods import ORDER_PARAMETER
from critsweep.sims.stored import Files
from critsweep.sims.stored.series import Series

FEWEST_SAMPLES = 16  # an error needs this many blocks


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number, not yes or no")
    return value


def _spelt_out(value: Any) -> Any:
    """YAML reads 1e3 as text."""
    return (
        float(value)
        if isinstance(value, str) and re.fullmatch(r"[\d.]+[eE]\+?\d+", value)
        else value
    )


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError("the first value must be below the second")
    return pair


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(map(repr, values))) < len(values):
        raise ValueError("a value is listed twice")
    return values


def _single(spans: dict[str, Any]) -> dict[str, Any]:
    if len(spans) != 1:
        raise ValueError("name one parameter and its range, as in {D: [0, 2]}")
    return spans


Whole = Annotated[int, BeforeValidator(_spelt_out), BeforeValidator(_not_a_flag)]
Real = Annotated[
    float, BeforeValidator(_not_a_flag), Field(allow_inf_nan=False, ge=-1e100, le=1e100)
]
Size = Annotated[Whole, Field(ge=2, le=4096)]
Span = Annotated[tuple[Real, Real], AfterValidator(_ascending)]
Sizes = Annotated[
    list[Size], Field(min_length=1), AfterValidator(_distinct), AfterValidator(sorted)
]
Controls = Annotated[list[Real], Field(min_length=1, max_length=100), AfterValidator(_distinct)]
Samples = Annotated[Whole, Field(ge=FEWEST_SAMPLES, le=10**9)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class AnchorScan(Section):
    anchors: Controls
    sizes: Sizes | None = None


class HistogramTest(Section):
    size: Size
    samples: Samples = 100_000


class SystemEntry(Section):
    model_config = ConfigDict(extra="allow")  # the model's own parameters, checked by the model

    model: Any = None  # a name, a file or a declaration; from Python, a class or an instance too
    files: Files | None = None
    series: Series | None = None
    observable: Any = None  # `file.py:function`; from Python, a function too
    symmetry: Literal["permute", "rotate", "none"] | None = None
    name: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    range: Span | None = None
    across: Annotated[dict[str, Span], AfterValidator(_single)] | None = None
    sizes: Sizes | None = None
    points: Annotated[Whole, Field(ge=5, le=10_001)] = 101
    refine: Annotated[Whole, Field(ge=0, le=20)] = 4
    first_interval: Span | None = None
    anchors: Controls | None = None
    anchor_scan: AnchorScan | None = None
    histogram_test: HistogramTest | None = None

    @property
    def label(self) -> str:
        """The name, or one made of the model and its parameters."""
        parameters = [f"{key}{value}" for key, value in sorted((self.model_extra or {}).items())]
        source = self.model or ("series" if self.series else "files")
        model = "declared" if isinstance(source, dict) else str(source)
        model = re.sub(r"^(.*/)?(.*)\.ya?ml$", r"\2", model).rpartition(":")[2]
        return self.name or "-".join([model, *parameters])


class Resources(Section):
    executor: Literal["ray", "in-process"] = "ray"
    address: str | None = None
    cpus: Annotated[Whole, Field(ge=1)] | None = None
    trials_per_gpu: Annotated[Whole, Field(ge=1, le=64)] = 4


class Tracking(Section):
    uri: str | None = None
    experiment: Annotated[str, Field(min_length=1, max_length=200)] = "critsweep"


class Settings(Section):
    systems: Annotated[list[SystemEntry], Field(min_length=1, max_length=1000)]
    seed: Annotated[Whole, Field(ge=0)] = 0
    methods: Annotated[list[Any], Field(min_length=1), AfterValidator(_distinct)] = [
        ORDER_PARAMETER
    ]
    seeds: Annotated[Whole, Field(ge=1, le=10_000)] = 3
    samples: Samples = 1000
    intervals: Literal["first", "optimal"] = "optimal"
    cpu_minutes: Annotated[Real, Field(gt=0, le=10**6)] = 8
    target_error: Annotated[Real, Field(gt=0)] | None = None
    resources: Resources = Resources()
    tracking: Tracking = Tracking()

    def public(self) -> dict[str, Any]:
        """As stored and shown: less the tracking address, which may hold a password."""
        return self.model_dump(mode="json", exclude={"tracking": {"uri"}}, exclude_none=True)

    def same_work(self, stored: dict[str, Any]) -> bool:
        """Whether stored settings ask for the same results, wherever they were computed."""
        anywhere = {"resources": Resources(), "tracking": Tracking()}
        ours, theirs = (s.model_copy(update=anywhere) for s in (self, Settings(**stored)))
        return ours.public() == theirs.public()
