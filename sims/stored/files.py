"""The `files:` section of a sweep."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from critsweep.sims.declared.reading import read_lattice
from critsweep.sims.stored.layout import ANY, AXIS
from critsweep.sims.stored.sites import HIGHEST, LOWEST
from critsweep.sims.stored.template import placeholders

Name = Annotated[str, Field(min_length=1)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
SiteValue = Annotated[int, Field(ge=LOWEST, le=HIGHEST)]


class Files(BaseModel):
    """Where the configurations are, and what their files leave unsaid."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    configurations: Name
    key: Name | None = None
    controls: Annotated[tuple[Finite, ...], Field(min_length=1)] | Name | None = None
    controls_key: Name | None = None
    control: Annotated[Name, Field(max_length=40)] | None = None
    invert: bool = False
    shape: Annotated[tuple[str, ...], Field(min_length=1, max_length=4)] | None = None
    values: Annotated[tuple[SiteValue, ...], Field(min_length=2, max_length=256)] | None = None
    packed: Literal["big", "little"] | None = None
    spin: Literal["angle", "scalar", "xy", "heisenberg"] | None = None  # if it is continuous
    lattice: Any = None
    open: bool = False
    transposed: bool = False
    decimal: Literal[".", ","] = "."
    skip_rows: Annotated[int, Field(ge=0)] = 0

    @field_validator("controls", mode="wrap")
    @classmethod
    def _path_or_numbers(cls, controls: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate((controls,) if type(controls) in (int, float) else controls)
        except ValidationError:  # which would complain once for each member of the union
            raise ValueError("expected a path, or a list of finite numbers") from None

    @field_validator("lattice")
    @classmethod
    def _readable(cls, lattice: Any) -> Any:
        return None if lattice is None or not read_lattice(lattice) else lattice

    @property
    def names(self) -> set[str]:
        return placeholders(self.configurations) | placeholders(self.key or "")

    @property
    def components(self) -> int:
        """Of a continuous spin, once it is read."""
        return {None: 0, "scalar": 1, "angle": 2, "xy": 2, "heisenberg": 3}[self.spin]

    @property
    def spin_axes(self) -> tuple[str, ...]:
        """Those that are stored after the sites'."""
        return (str(self.components),) if self.spin in ("xy", "heisenberg") else ()

    @property
    def pattern(self) -> tuple[str, ...] | None:
        if self.shape or self.lattice is None:
            return self.shape
        lattice = read_lattice(self.lattice)
        return ("L",) * lattice.dimension + (str(lattice.cell_sites),) * (lattice.cell_sites > 1)

    @field_validator("shape")
    @classmethod
    def _axes(cls, shape: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if shape is None:
            return None
        shape = tuple(axis.replace(" ", "") for axis in shape)
        for axis in shape:
            if not (axis == ANY or AXIS.fullmatch(axis) or re.fullmatch(r"[1-9]\d*", axis)):
                raise ValueError(f"'{axis}' is not an axis; write L, 2L, L+1, a number or {ANY}")
        if shape.count(ANY) > 1 or not any("L" in axis for axis in shape):
            raise ValueError(f"at least one axis must be in terms of L, and at most one {ANY}")
        return shape

    @field_validator("values")
    @classmethod
    def _distinct(cls, values: tuple[int, ...] | None) -> tuple[int, ...] | None:
        if values and len(set(values)) < len(values):
            raise ValueError("a value is listed twice")
        return values and tuple(sorted(values))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        known, listed = self.names, isinstance(self.controls, tuple)
        if self.spin and (self.values or self.packed):
            raise ValueError("`spin` is for continuous spins, which have no `values` or `packed`")
        if self.shape and self.lattice is not None:
            raise ValueError("`lattice` already gives the `shape`; drop one of the two")
        if "x" in known and (self.controls or self.controls_key):
            raise ValueError("{x} already gives the control value; drop `controls`/`controls_key`")
        if listed and self.controls_key:
            raise ValueError("`controls` is a list, so there is no file for `controls_key`")
        for template in (self.controls, self.controls_key):
            if isinstance(template, str) and (unknown := placeholders(template) - known):
                raise ValueError(
                    f"{{{unknown.pop()}}} is in '{template}' but not in `configurations` or `key`"
                )
        if self.packed and self.values and len(self.values) != 2:
            raise ValueError("`packed` holds one bit a site, so `values` must list two")
        return self
