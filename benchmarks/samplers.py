"""The spin samplers beside their peers, in CPU time on one thread.

python benchmarks/samplers.py [ising] [potts] [costs]

Ising times are for 10,000 stored samples, and Potts times for one independent sample.
"""

import importlib.util
import math
import re
import resource
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
from ratios import at_least

from critsweep.sims.samplers.autocorrelation import integrated_time
from critsweep.sims.spin_models import SAMPLERS, Ising, Potts

COUNT = 10_000


def critical(q: int) -> float:
    return 1 / math.log(1 + math.sqrt(q))


def ours(model: Ising | Potts, size: int, temperature: float, count: int) -> tuple[float, dict]:
    """Seconds a sample, with burn-in and pilots, but without compilation or the one-off survey."""
    model.sample(size, temperature, 64, np.random.default_rng(0))
    begin = time.process_time()
    notes = model.sample(size, temperature, count, np.random.default_rng(1)).notes
    return (time.process_time() - begin) / count, dict(notes)


def mcising(size: int, temperature: float) -> float:
    """Seconds a stored sample for its best algorithm, 2τ apart. Burn-in and pilots are free."""
    from mcising._core import IsingSimulation

    costs = []
    for algorithm in ("metropolis", "swendsen_wang", "wolff"):
        chain = IsingSimulation(size, 1.0, 0, 0, 0, 1, algorithm)
        chain.set_spins(np.ones((size, size), np.int8))
        stride, tau = 1, math.inf
        while tau > 10 and stride < 1000:
            chain.sweep(100 * stride, temperature=temperature)
            series = np.empty((2, 1, 1000))
            for step in range(1000):
                chain.sweep(stride, temperature=temperature)
                series[:, 0, step] = chain.energy(), abs(chain.magnetization())
            tau = integrated_time(series)
            spacing, stride = round(2 * tau * stride), 4 * stride
        begin = time.process_time()
        for _ in range(100):
            chain.sweep(spacing, temperature=temperature)
            chain.get_spins()
        costs.append((time.process_time() - begin) / 100)
    return min(costs)


def spinmc(model: str, size: int, temperature: float, update: str, sweeps: int) -> float:
    """Seconds for 2τ updates of spinmc, less its start-up. τ is from its binning of the energy."""
    spec = importlib.util.find_spec("pyalps")
    assert spec is not None and spec.origin is not None
    package = Path(spec.origin).parent

    def run(sweeps: int) -> tuple[float, int, float]:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "job").write_text(
                f'{model}\nJ=1\nUPDATE="{update}"\n'
                f'LATTICE_LIBRARY="{next(package.rglob("lattices.xml"))}"\nSEED=1\n'
                f"THERMALIZATION={sweeps // 20}\nSWEEPS={sweeps}\n{{L={size}; T={temperature}}}\n"
            )
            begin = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
            for command in ("parameter2xml job", "spinmc --Tmin 1 --Tmax 1 --write-xml job.in.xml"):
                program, *arguments = command.split()
                subprocess.run(
                    [package / "bin" / program, *arguments],
                    cwd=folder,
                    env={"ALPS_XML_PATH": str(package / "xml")},
                    check=True,
                    capture_output=True,
                )
            seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - begin
            result = Path(folder, "job.task1.out.xml").read_text()
        energy = re.search(r'name="Energy">\s*<COUNT>(\d+).*?<AUTOCORR[^>]*>([^<]+)', result, re.S)
        assert energy is not None
        # It overruns the sweeps asked for, and leaves the ½ out of τ.
        return seconds, int(energy[1]) + sweeps // 20, float(energy[2]) + 0.5

    short, fewer, _ = run(100)
    long, more, tau = run(max(sweeps, 5 * fewer))
    return (long - short) / (more - fewer) * 2 * tau


def ising() -> None:
    def seconds(size: int, temperature: float, target: float = 1) -> tuple[float, float]:
        pair = (
            COUNT * mcising(size, temperature),
            COUNT * ours(Ising(), size, temperature, COUNT)[0],
        )
        at_least(target, f"Ising, L = {size}, T = {temperature:.3f}: mcising / ours", *pair)
        return pair

    seconds(64, 2 * critical(2), target=2)
    summed = np.sum([seconds(64, t) for t in np.linspace(1.02, 4.02, 11)], axis=0)
    at_least(5, "Ising, L = 64, those 11 summed: mcising / ours", *summed)
    for size, temperature in product((10, 50, 100, 256), (1.02, 1.5, 2 * critical(2), 4.02)):
        seconds(size, temperature)


def independent(q: int, size: int) -> float:
    """Seconds for 2τ of the chain at T_c, from the τ of a long call's stored series."""
    seconds, notes = ours(Potts(q), size, critical(q), 4000)
    return seconds * 2 * notes["stored_tau"]


def potts() -> None:
    """pyalps has only q = 3, 4 and 10. `costs` has our times for the others."""
    cases = (3, 64, 20_000), (10, 20, 150_000), (3, 10, 400_000), (4, 50, 30_000), (3, 100, 10_000)
    for q, size, sweeps in cases:
        model = f'LATTICE="square lattice"\nMODEL="Potts"\nq={q}'
        theirs = min(
            spinmc(model, size, critical(q), each, sweeps) for each in ("local", "cluster")
        )
        label = f"Potts {q}, L = {size}, T_c: pyalps / ours"
        at_least(10, label, 1e3 * theirs, 1e3 * independent(q, size), "ms")


def costs() -> None:
    print("Potts at T_c, ms an independent sample")
    for q in (2, 3, 4, 5, 6, 7, 10):
        sizes = (8, 16, 32, 64, 128) if q <= 4 else (8, 16, 32, 64 if q == 5 else 48)
        cells = [f"L = {size}: {1e3 * independent(q, size):.2g}" for size in sizes]
        print(f"q = {q}", *cells, sep="; ", flush=True)


if __name__ == "__main__":
    parts = {"ising": ising, "potts": potts, "costs": costs}
    for sampler in SAMPLERS:  # compile every kernel that `auto` might take
        Ising(sampler=sampler).sample(8, 2.3, 64, np.random.default_rng(0))
    for name in sys.argv[1:] or ("ising", "potts"):
        parts[name]()
