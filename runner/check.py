"""A conformance test for a lattice model: shapes, seeding, equilibration and speed."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from critsweep.analysis.statistics.autocorrelation import standard_error
from critsweep.runner.config.models import Lattice
from critsweep.runner.config.system import ladder_of
from critsweep.runner.errors import BadInput
from critsweep.runner.store.chunks import motifs_for
from critsweep.sims.protocol import draw
from critsweep.sims.samplers.autocorrelation import integrated_time

_COUNT, _CONTROLS, _CHAINS = 256, 9, 24
_SIGMAS = 5  # dozens of comparisons are made, and none should fail by chance
_LONGEST_TAU = 16  # samples; the first chunk of an ensemble has only 256
_SLOWEST = 2e-5  # seconds a stored site


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    message: str


def check_lattice(lattice: Lattice) -> Iterator[Check]:
    if not (sizes := ladder_of(lattice.model)):
        raise BadInput("model: shape() accepts none of the usual sizes, such as 12, 16, 24 and 32")
    size, controls = sizes[0], np.linspace(*lattice.model.default_range, _CONTROLS).tolist()
    try:
        for control in (controls[0], controls[-1]):
            lattice.model.check_control(control)
            draw(lattice.model, size, control, 3, np.random.default_rng(0))
        yield Check("shapes", True, f"L = {size} gives {tuple(lattice.model.shape(size))}")
    except Exception as error:  # anything at all can go wrong in the user's code
        yield Check("shapes", False, f"{type(error).__name__}: {error}")
        return
    yield _seeding(lattice, size, controls)
    started = time.process_time()
    chains = [_series(lattice, size, control, _COUNT, seed=1) for control in controls]
    each = (time.process_time() - started) / (_COUNT * len(controls))
    yield _equilibration(lattice, size, controls, chains)
    tau = max(integrated_time(chain.T[:, None]) for chain in chains)
    message = f"the longest autocorrelation time is {tau:.1f} samples"
    advice = "" if tau < _LONGEST_TAU else ". Run more updates between stored configurations"
    yield Check("spacing", not advice, message + advice)
    fast = each < _SLOWEST * math.prod(lattice.model.shape(size))
    advice = "" if fast else ". That is too slow for a useful error: compile the loops with numba"
    yield Check("speed", fast, f"{1 / max(each, 1e-9):,.0f} configurations a second{advice}")


def _seeding(lattice: Lattice, size: int, controls: list[float]) -> Check:
    first, again, other = (
        [
            draw(lattice.model, size, x, 8, np.random.default_rng(seed)).packed
            for x in controls[1::3]
        ]
        for seed in (1, 1, 2)
    )
    if not np.array_equal(first, again):
        return Check(
            "seeding", False, "one seed gave two results. Draw only from the `rng` argument"
        )
    if np.array_equal(first, other):
        return Check("seeding", False, "two seeds gave one result. Draw from the `rng` argument")
    return Check("seeding", True, "the samples follow from the seed")


def _equilibration(
    lattice: Lattice, size: int, controls: list[float], chains: list[np.ndarray]
) -> Check:
    """The first configuration of a chain must look like the later ones."""
    for control, chain in zip(controls, chains, strict=True):
        starts = np.concatenate([_series(lattice, size, control, 1, 2 + n) for n in range(_CHAINS)])
        late = chain[len(chain) // 2 :]
        spread = np.maximum(starts.var(axis=0, ddof=1), late.var(axis=0)) / _CHAINS
        noise = np.sqrt(spread + np.square([standard_error(column) for column in late.T]))
        # A single defect in a frozen lattice is no drift.
        gaps = np.abs(starts.mean(axis=0) - late.mean(axis=0)) / (noise + 0.25)
        if gaps.max() > _SIGMAS:
            return Check(
                "equilibration",
                False,
                f"at {lattice.model.control} = {control:g}, first and later configurations differ "
                f"by {gaps.max():.0f} standard errors. Lengthen the burn-in",
            )
    return Check("equilibration", True, f"first and later configurations agree at L = {size}")


def _series(lattice: Lattice, size: int, control: float, count: int, seed: int) -> np.ndarray:
    samples = draw(lattice.model, size, control, count, np.random.default_rng(seed))
    shape = tuple(lattice.model.shape(size))
    return motifs_for(lattice, size).count(samples.packed, shape).astype(float)
