"""A conformance test for a model: shapes, seeding, equilibration and speed."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from critsweep.analysis.statistics.autocorrelation import start_bias
from critsweep.runner.errors import BadInput, check_each
from critsweep.runner.execution.watch import traced
from critsweep.sims.declared.declaration import Declaration
from critsweep.sims.declared.disorder import generic
from critsweep.sims.declared.rule_model import DeclaredRule
from critsweep.sims.declared.summary import neighbour_counts, symmetries_found
from critsweep.sims.features.census import census, vector_census
from critsweep.sims.model import BrokenModel, Model
from critsweep.sims.packing import unpack
from critsweep.sims.protocol import NotEquilibrated, declaration_of
from critsweep.sims.samplers.autocorrelation import integrated_time
from critsweep.sims.sizes import ladder

_COUNT, _CONTROLS, _CHAINS = 256, 9, 24
_SIGMAS = 5  # dozens of comparisons are made, and none should fail by chance
_LONGEST_TAU = 16  # samples; the first chunk of an ensemble has only 256
_SLOWEST = 2e-5  # seconds a stored site


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    message: str


def check_model(model: Model) -> list[Check]:
    if not (sizes := ladder(model, fewest_sites=64 if model.disordered else 128)):
        raise BadInput("model: shape() accepts none of the usual sizes, such as 12, 16, 24 and 32")
    controls = np.linspace(
        *model.definition.default_range, _CONTROLS + 2 * model.absorbing
    ).tolist()
    controls = controls[1:-1] if model.absorbing else controls  # at an end, no run may survive
    check_each("model: default_range", model.check_control, controls)
    try:
        return list(_checks(model, sizes[0], controls))
    except BrokenModel as error:
        return [Check("shapes", False, str(error))]
    except NotEquilibrated as error:
        return [Check("equilibration", False, str(error))]


def _description(model: Model, size: int, control: float) -> Iterator[Check]:
    hamiltonian = (declared := declaration_of(model.definition)) and declared.at(control)[0]
    if lattice := model.lattice:
        shells = {term.shell for term in hamiltonian.terms} if hamiltonian else set()
        yield Check("neighbours", True, neighbour_counts(lattice, shells - {0} or {1}))
    if hamiltonian:
        yield Check("symmetries", True, symmetries_found(generic(hamiltonian), size))
    if isinstance(definition := model.definition, DeclaredRule):
        state = "an absorbing state" if model.absorbing else "a stationary state"
        time = "all sites at once" if definition.rule.parallel else "continuous time"
        yield Check("rule", True, f"{time}, with {state}")
    if isinstance(definition, Declaration) and (unused := definition.unused):
        yield Check("parameters", False, f"nothing uses {', '.join(unused)}. Use it, or remove it")
    if model.disordered and model.source:
        yield Check("disorder", True, "`sample` takes a `realisation`")


def _checks(model: Model, size: int, controls: list[float]) -> Iterator[Check]:
    samplers: dict[str, list[float]] = {}

    def series(control: float, count: int, seed: int) -> np.ndarray:
        with traced(model.place(size, control), model.source):
            samples = model.sample(size, control, count, np.random.default_rng(seed))
        if count == _COUNT and "sampler" in samples.notes:
            samplers.setdefault(str(samples.notes["sampler"]), []).append(control)
        spins = unpack(samples.packed, model.shape(size), model.states)
        if not model.states:
            return vector_census(spins.reshape(count, *model.shape(size), -1))
        return census(spins, model.states, model.definition.interchangeable).astype(float)

    first, again, other = ([series(x, 8, seed) for x in controls[1::3]] for seed in (1, 1, 2))
    yield Check("shapes", True, f"L = {size} gives {model.shape(size) + model.spin_axes}")
    yield from _description(model, size, controls[3])
    if not np.array_equal(first, again):
        yield Check(
            "seeding", False, "one seed gave two results. Draw only from the `rng` argument"
        )
    elif np.array_equal(first, other):
        yield Check("seeding", False, "two seeds gave one result. Draw from the `rng` argument")
    else:
        yield Check("seeding", True, "the samples follow from the seed")

    started = time.process_time()
    chains = {control: series(control, _COUNT, seed=1) for control in controls}
    each = (time.process_time() - started) / (_COUNT * len(controls))
    if samplers:
        places = {name: ", ".join(f"{x:.3g}" for x in where) for name, where in samplers.items()}
        chosen = (f"{name} at {model.control} = {where}" for name, where in places.items())
        yield Check("sampler", True, "; ".join(chosen))
    starts = {x: np.concatenate([series(x, 1, 2 + n) for n in range(_CHAINS)]) for x in controls}
    gap, worst = max((start_bias(starts[x], chains[x]), x) for x in controls)
    message = f"first and later configurations agree at L = {size}"
    if gap > _SIGMAS:
        message = (
            f"at {model.control} = {worst:g}, first and later configurations differ by {gap:.0f} "
            "standard errors. Lengthen the burn-in"
        )
    yield Check("equilibration", gap <= _SIGMAS, message)

    tau = max(integrated_time(chain.T[:, None]) for chain in chains.values())
    advice = "" if tau < _LONGEST_TAU else ". Run more updates between stored configurations"
    yield Check(
        "spacing", not advice, f"the longest autocorrelation time is {tau:.1f} samples{advice}"
    )
    fast = each < _SLOWEST * model.sites(size)
    advice = "" if fast else ". That is too slow for a useful error: compile the loops with numba"
    yield Check("speed", fast, f"{1 / max(each, 1e-9):,.0f} configurations a second{advice}")
