"""A model with its parameters set, and the identity by which its samples are filed."""

import json
import math
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from critsweep.sims import protocol
from critsweep.sims.declared.lattices import Lattice
from critsweep.sims.features.motifs import Motifs, motifs_of
from critsweep.sims.pace import slowness, vector_penalty
from critsweep.sims.protocol import LatticeModel, NotEquilibrated, Samples, draw

_SITES_PER_CALL = 1 << 20  # of a user's observable


class BrokenModel(RuntimeError):
    """A model's own code failed. The message says where."""


def describe(error: BaseException, source: str) -> str:
    """An exception's type and message, and the last line of the file `source` that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == source]
    where = f" ({Path(source).name}, line {lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {error}{where}"


@dataclass(frozen=True)
class Observable:
    """A user's function of configurations."""

    name: str
    fingerprint: str
    load: Callable[[], Callable[[np.ndarray], Any]] = field(compare=False)
    source: str = field(compare=False)


@dataclass(frozen=True)
class Model:
    identity: str  # JSON: the model's name and parameters
    build: Callable[[], LatticeModel] = field(compare=False)  # it travels to the workers
    source: str = field(default="", compare=False)  # the file of a user's code
    version: int = 1  # of a built-in sampler
    observable: Observable | None = None

    @property
    def definition(self) -> LatticeModel:
        return self.build()

    @property
    def description(self) -> dict[str, Any]:
        return json.loads(self.identity)

    @property
    def control(self) -> str:
        return self.definition.control

    @property
    def states(self) -> int:
        """0 for continuous spins."""
        return len(self.definition.site_values)

    @property
    def spin_axes(self) -> tuple[int, ...]:
        return protocol.spin_axes(self.definition)

    @property
    def site_table(self) -> np.ndarray:
        return protocol.site_table(self.definition)

    @property
    def lattice(self) -> Lattice | None:
        if not hasattr(self.definition, "lattice"):
            return None
        size = next((size for size in range(12, 130) if allowed(self.shape, size)), None)
        return protocol.lattice_of(self.definition, size) if size else None

    def row_bytes(self, size: int) -> int:
        return protocol.row_bytes(self.definition, size)

    def values(self, size: int, packed: np.ndarray) -> np.ndarray:
        """The spins themselves, as [configuration, *shape, *spin_axes]."""
        return protocol.values_of(self.definition, size, packed)

    @property
    def pace(self) -> float:
        """Nominal seconds for one of `work`. A user's own model is timed by the clock."""
        machine = 1 / slowness() if self.source else vector_penalty()
        return getattr(self.definition, "pace", 1.0) * machine

    @property
    def absorbing(self) -> bool:
        return getattr(self.definition, "absorbing", False) is True and not self.source

    @property
    def periodic(self) -> bool:
        return getattr(self.definition, "open", False) is not True

    @property
    def disordered(self) -> bool:
        return protocol.is_disordered(self.definition)

    def shape(self, size: int) -> tuple[int, ...]:
        with self._blamed(f"shape() failed at L = {size}", ValueError):
            return tuple(map(int, self.definition.shape(size)))

    def sites(self, size: int) -> int:
        return math.prod(self.shape(size))

    def cell_axes(self, sizes: Iterable[int]) -> int:
        """How many axes say where a cell is. Those that follow do not grow with the size."""
        shapes = np.array([self.shape(size) for size in sizes if allowed(self.shape, size)])
        growing = np.flatnonzero(np.ptp(shapes, axis=0))
        return int(growing[-1]) + 1 if len(growing) else shapes.shape[1]

    def check_control(self, value: float) -> None:
        with self._blamed(f"check_control() failed at {self.control} = {value}", ValueError):
            self.definition.check_control(value)

    def motifs(self, size: int) -> Motifs:
        if not self.states:
            raise ValueError("continuous spins have no patterns to count")
        names = range(self.states) if self.spin_axes else self.definition.site_values
        return motifs_of(
            tuple(names), tuple(self.definition.interchangeable), len(self.shape(size))
        )

    def place(self, size: int, control: float) -> str:
        return f"L = {size}, {self.control} = {control:.12g}"

    def sample(
        self, size: int, control: float, count: int, rng: np.random.Generator, **which: int
    ) -> Samples:
        with self._blamed(f"sampling failed at {self.place(size, control)}", NotEquilibrated):
            return draw(self.definition, size, control, count, rng, **which)

    def observe(self, size: int, packed: np.ndarray) -> np.ndarray:
        """The length of the user's observable, for each configuration."""
        observable = self.observable
        assert observable
        step, found = max(1, _SITES_PER_CALL // self.sites(size)), []
        try:
            for rows in np.split(packed, range(step, len(packed), step)):
                values = np.abs(observable.load()(self.values(size, rows).astype(float)))
                if values.shape[:1] != (len(rows),) or not np.isfinite(values).all():
                    raise ValueError("it must give a finite number or row for each configuration")
                found.append(np.linalg.norm(values.reshape(len(rows), -1), axis=1))
        except (Exception, SystemExit) as error:  # anything at all can go wrong in a user's code
            why = describe(error, observable.source)
            raise BrokenModel(f"{observable.name}() failed at L = {size}: {why}") from error
        return np.concatenate(found)

    @contextmanager
    def _blamed(self, what: str, refusal: type[Exception]) -> Iterator[None]:
        try:
            yield
        except refusal:
            raise
        except (Exception, SystemExit) as error:  # anything at all can go wrong in a user's code
            raise BrokenModel(f"{what}: {describe(error, self.source)}") from error


def allowed(check: Callable[[Any], object], value: Any) -> bool:
    """Whether a model's `shape` or `check_control` accepts a value."""
    try:
        check(value)
    except ValueError:
        return False
    return True
