"""The spin samplers beside their peers, in CPU time on one thread.

python benchmarks/samplers.py [ising] [potts] [costs]

`ising` needs mcising and `potts` needs pyalps; critsweep depends on neither.
"""

import importlib.util
import math
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from critsweep.sims.autocorrelation import integrated_time
from critsweep.sims.spin_models import Ising, Potts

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


def pyalps(q: int, size: int, update: str, sweeps: int) -> float:
    """Seconds for 2τ updates of spinmc, with τ from its own binning of the energy."""
    spec = importlib.util.find_spec("pyalps")
    assert spec is not None and spec.origin is not None
    package = Path(spec.origin).parent

    def run(sweeps: int) -> tuple[float, str]:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "job").write_text(
                f'LATTICE="square lattice"\nMODEL="Potts"\nq={q}\nJ=1\nUPDATE="{update}"\n'
                f'LATTICE_LIBRARY="{next(package.rglob("lattices.xml"))}"\nSEED=1\n'
                f"THERMALIZATION={sweeps // 20}\nSWEEPS={sweeps}\n{{L={size}; T={critical(q)}}}\n"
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
            return seconds, Path(folder, "job.task1.out.xml").read_text()

    seconds, result = run(sweeps)
    energy = re.search(r'name="Energy">\s*<COUNT>(\d+).*?<AUTOCORR[^>]*>([^<]+)', result, re.DOTALL)
    assert energy is not None
    # It overruns the sweeps asked for, and leaves the ½ out of τ.
    updates, tau = int(energy[1]) + sweeps // 20, float(energy[2]) + 0.5
    return seconds / updates * 2 * tau


def ising() -> None:
    print(f"Ising, seconds for {COUNT} stored samples\n   L      T     ours  mcising   ratio")
    spread = np.linspace(1.02, 4.02, 11)
    rows = [(64, t) for t in (*spread, 2 * critical(2))]
    rows += [(size, t) for size in (10, 100) for t in (1.5, 2 * critical(2), 3.5)]
    seconds = []
    for size, t in rows:
        mine, theirs = COUNT * ours(Ising(), size, t, COUNT)[0], COUNT * mcising(size, t)
        seconds.append((mine, theirs))
        print(f"{size:4} {t:6.3f} {mine:8.3f} {theirs:8.3f} {theirs / mine:7.1f}", flush=True)
    mine, theirs = np.sum(seconds[: len(spread)], axis=0)
    print(f"  64 summed {mine:8.3f} {theirs:8.3f} {theirs / mine:7.1f}")


def independent(q: int, size: int) -> float:
    """Seconds for 2τ of the chain at T_c, from the τ of a long call's stored series."""
    seconds, notes = ours(Potts(q), size, critical(q), 4000)
    return seconds * 2 * notes["stored_tau"]


def potts() -> None:
    print("Potts at T_c, ms an independent sample\n q    L     ours   pyalps   ratio")
    for q, size, sweeps in ((3, 64, 20_000), (10, 20, 150_000)):
        mine = 1e3 * independent(q, size)
        theirs = 1e3 * min(pyalps(q, size, update, sweeps) for update in ("local", "cluster"))
        print(f"{q:2} {size:4} {mine:8.3f} {theirs:8.3f} {theirs / mine:7.1f}", flush=True)


def costs() -> None:
    print("Potts at T_c, ms an independent sample")
    for q in (2, 3, 4, 5, 7, 10):
        sizes = (8, 16, 32, 64, 128) if q <= 4 else (8, 16, 32, 64 if q == 5 else 48)
        cells = [f"L = {size}: {1e3 * independent(q, size):.2g}" for size in sizes]
        print(f"q = {q}", *cells, sep="; ", flush=True)


if __name__ == "__main__":
    parts = {"ising": ising, "potts": potts, "costs": costs}
    for name in sys.argv[1:] or parts:
        parts[name]()
