"""Declared models beside their peers, in CPU time on one thread, through `critsweep.sample`.

python benchmarks/declared.py [j1j2] [ising] [vectors] [update] [special] [compiling] [L ...]

An independent sample costs 2τ, with τ the slower of the energy's and the order parameter's. For
pyalps it is the energy's alone. Our times include burn-in and pilots; the peers' do not.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from ratios import at_least
from samplers import critical, spinmc

import critsweep
from critsweep.runner.config.models import model_of
from critsweep.sims.catalogue import DECLARATIONS
from critsweep.sims.declared.model import Declared
from critsweep.sims.samplers.autocorrelation import integrated_time
from critsweep.sims.samplers.replicas import Replicas
from critsweep.sims.spin_models import Ising, Potts

SIZES = [int(word) for word in sys.argv[1:] if word.isdigit()]
Measure = Callable[[np.ndarray], list[np.ndarray]]


def ours(measure: Measure, model: str, size: int, at: float, count: int, **more: Any) -> float:
    """Seconds for an independent sample. A smaller call first loads the kernels."""
    critsweep.sample(model, size=size, at=at, count=500, **more)
    begin = time.process_time()
    spins = critsweep.sample(model, size=size, at=at, count=count, seed=1, **more)
    seconds = time.process_time() - begin
    return seconds / count * 2 * integrated_time(np.array(measure(spins))[:, None])


def bonds(spins: np.ndarray, *steps: tuple[int, ...]) -> np.ndarray:
    axes = tuple(range(1, 1 + len(steps[0])))
    products = (spins * np.roll(spins, step, axes) for step in steps)
    return sum(each.reshape(len(spins), -1).sum(1, dtype=float) for each in products)


def magnetisation(spins: np.ndarray) -> np.ndarray:
    return abs(spins.reshape(len(spins), -1).sum(1, dtype=float))


def stripes(spins: np.ndarray) -> list[np.ndarray]:
    signs = np.int8((-1) ** np.arange(spins.shape[1]))
    order = np.hypot(magnetisation(spins * signs), magnetisation(spins * signs[:, None]))
    return [bonds(spins, (1, 1), (1, -1)) - bonds(spins, (1, 0), (0, 1)), order]


def triangular(spins: np.ndarray) -> list[np.ndarray]:
    return [bonds(spins, (1, 0), (0, 1), (1, -1)), magnetisation(spins)]


def honeycomb(spins: np.ndarray) -> list[np.ndarray]:
    a, b = spins[..., 0], spins[..., 1]
    energy = (a * (b + np.roll(b, 1, 1) + np.roll(b, 1, 2))).sum((1, 2), dtype=float)
    return [energy, magnetisation(spins)]


def vectors(spins: np.ndarray) -> list[np.ndarray]:
    total = spins.reshape(len(spins), -1, spins.shape[-1]).sum(1, dtype=float)
    steps = map(tuple, np.eye(spins.ndim - 2, dtype=int))
    return [bonds(spins, *steps), np.linalg.norm(total, axis=1)]


def mcising(lattice: str, size: int, at: float, second: float = 0.0) -> float:
    """Seconds for 2τ of its best algorithm, from a run of some 250 τ or more."""
    from mcising._core import IsingSimulation

    costs = []
    for algorithm in ["metropolis"] if second else ["swendsen_wang", "wolff"]:
        chain = IsingSimulation(size, 1.0, second, 0.0, 0.0, 1, algorithm, lattice)
        stride, tau = max(1, size**2 // 16 * bool(second)), math.inf
        while tau > 8:
            chain.sweep(100 * stride, temperature=at)
            series, seconds = np.empty((2, 1, 2000)), 0.0
            for step in range(2000):
                begin = time.process_time()
                chain.sweep(stride, temperature=at)
                seconds += time.process_time() - begin
                spins = np.array(chain.get_spins())[None]
                order = stripes(spins)[1] if second else magnetisation(spins)
                series[:, 0, step] = chain.energy(), order[0]
            tau, stride = integrated_time(series), 3 * stride
        costs.append(seconds / 2000 * 2 * tau)
    return min(costs)


def compare(target: float, label: str, theirs: float, mine: float) -> None:
    at_least(target, label, 1e3 * theirs, 1e3 * mine, "ms")


def j1j2() -> None:
    for size in SIZES or (24, 40, 56):
        pair = mcising("square", size, 2.082, -1.0), ours(stripes, "j1j2", size, 2.082, 10_000)
        compare(10, f"J1-J2, L = {size}: mcising / ours", *pair)


def ising() -> None:
    for lattice, measure, at in (
        ("triangular", triangular, 3.641),
        ("honeycomb", honeycomb, 1.5187),
    ):
        for size in SIZES or (28, 56, 100):
            mine = ours(measure, "ising", size, at, 6000, lattice=lattice)
            compare(
                4, f"{lattice} Ising, L = {size}: mcising / ours", mcising(lattice, size, at), mine
            )


def vector_spins() -> None:
    cases = ("XY", "square lattice", 0.893, 1), ("Heisenberg", "simple cubic lattice", 1.443, 4)
    for model, lattice, at, smaller in cases:
        for size in (each // smaller for each in SIZES or (52, 84)):
            settings = f'LATTICE="{lattice}"\nMODEL="{model}"'
            theirs = spinmc(settings, size, at, "cluster", 15_000)
            mine = ours(vectors, model.lower(), size, at, 4000)
            compare(5, f"{model}, L = {size}: pyalps / ours", theirs, mine)


THREE_SITES = {
    "lattice": "square",
    "spin": [-1, 0, 1],
    "energy": [
        {"neighbours": 1, "term": "-a * b"},
        {"sites": [[0, 0], [1, 0], [0, 1]], "term": "-0.3 * a * b * c"},
    ],
}


def timed(call: Callable[[], object]) -> float:
    begin = time.process_time()
    call()
    return time.process_time() - begin


def update() -> None:
    from mcising._core import IsingSimulation

    for size in SIZES or (32, 64, 128):
        sweeps = 20_000_000 // size**2
        chain = IsingSimulation(size, 1.0, 0.0, 0.0, 0.0, 1, "metropolis", "square")
        chain.sweep(200, temperature=2.269)
        replicas = Replicas(Declared(THREE_SITES).hamiltonian, size, np.random.default_rng(0))
        replicas.sweep(200, 1 / 2.2)
        theirs = timed(lambda: chain.sweep(sweeps, temperature=2.269))  # noqa: B023
        mine = timed(lambda: replicas.sweep(sweeps, 1 / 2.2)) / 16  # noqa: B023
        label = f"Three states and three sites, L = {size}, an update: mcising's Ising / ours"
        at_least(2, label, *(1e9 * each / (sweeps * size**2) for each in (theirs, mine)), "ns")


def special() -> None:
    """Each of the ferromagnets' own kernels must be worth keeping."""
    cases = (
        (Ising(sampler="swendsen-wang"), "clusters", 64, 2 * critical(2)),
        (Ising(sampler="wolff"), "clusters", 64, 2 * critical(2)),
        (Potts(3, sampler="wolff"), "clusters", 32, critical(3)),
        (Ising(sampler="glauber"), "metropolis", 32, 3.0),
        (Potts(10, sampler="multibondic"), "flat-histogram", 16, critical(10)),
    )
    for model, sampler, size, at in cases:
        costs = []
        for each in (Declared(model.declaration, sampler=sampler), model):
            each.sample(size if each is model else 8, at, 500, np.random.default_rng(1))
            begin = time.process_time()
            samples = each.sample(size, at, 2000, np.random.default_rng(1))
            costs.append((time.process_time() - begin) / 1000 * samples.notes["stored_tau"])
        case = f"{model.sampler}, q = {len(model.site_values)}, L = {size}"
        compare(2, f"{case}: the general {sampler} / its own", *costs)


def compiling() -> None:
    """A first call in a new process, with an empty cache of generated kernels, and a second."""
    script = (
        "import critsweep, sys, time; critsweep.sample; begin = time.process_time(); "
        "critsweep.sample(sys.argv[1], size=6, at=float(sys.argv[2]), count=1); "
        "print(time.process_time() - begin)"
    )
    for name in DECLARATIONS:
        at = min(2, 0.75 * model_of(name, {}).definition.default_range[1])  # may be a probability
        command = [sys.executable, "-c", script, name, str(at)]
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"XDG_CACHE_HOME": folder}
            first, second = (float(subprocess.check_output(command, env=environment)) for _ in "12")
        at_least(1, f"{name}: 10 s / a first call (a second takes {second:.2f} s)", 10, first)


if __name__ == "__main__":
    parts = {"j1j2": j1j2, "ising": ising, "vectors": vector_spins, "update": update}
    parts |= {"special": special, "compiling": compiling}
    for name in [word for word in sys.argv[1:] if not word.isdigit()] or parts:
        parts[name]()
