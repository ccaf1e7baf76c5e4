"""Time series: accuracy on mcising's, reweighting beside pymbar, and 10⁸ rows.

python benchmarks/series.py OUT [accuracy] [pymbar] [long] [SEED ...]
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import resource
import sys
import time
from pathlib import Path

import h5py
import numpy as np
from ratios import at_least, at_most
from without_ray import run_plain

from critsweep.analysis.scaling.histograms import Histograms
from critsweep.analysis.statistics.autocorrelation import jackknife
from critsweep.analysis.statistics.series import Reduction
from critsweep.analysis.transitions.table import fit_table

OUT = Path(sys.argv[1])
SEEDS = [int(word) for word in sys.argv[2:] if word.isdigit()] or [1]
SIZES, TEMPERATURES, ROWS = (12, 16, 24, 32, 48), np.linspace(2.2, 2.4, 11).round(3), 10_000
EXACT = {"critical_point": 2.269185, "nu": 1, "beta_over_nu": 1 / 8}


def simulated(seed):
    """Each size's file, as mcising saves it."""
    import mcising

    for size in SIZES:
        if not (path := OUT / f"{seed}/ising_{size}.h5").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            config = mcising.SimulationConfig(
                lattice=mcising.LatticeConfig(size=size),
                algorithm=mcising.Algorithm.SWENDSEN_WANG,
                temperatures=tuple(TEMPERATURES.tolist()),
                **{"n_sweeps": ROWS, "measurement_interval": 1, "store_configs": False},
                seed=1000 * seed + size,
            )
            mcising.save_hdf5(mcising.Simulation(config).run(show_progress=False), path)
        with h5py.File(path) as file:
            groups = sorted((float(key[2:]), file[key]) for key in file if key.startswith("T="))
            yield size, [(t, g["magnetization"][:], g["energy"][:]) for t, g in groups]


def analysed(root, **series):
    sweep = {"systems": [{"series": {"dimension": 2, **series}}]}
    return run_plain(sweep, root)[1][0].methods[0]


def accuracy():
    for seed in SEEDS:
        rows = []
        for size, runs in simulated(seed):
            for temperature, m, _ in runs:
                value, variance = jackknife(m**2, lambda m2, m4: 1 - m4 / m2**2 / 3, 2)
                rows.append((size, temperature, value, variance.item() ** 0.5))
        table = fit_table(np.array(rows), dimensionless=True).critical_point
        files = {"files": str(OUT / f"{seed}/ising_{{L}}.h5"), "order_parameter": "magnetization"}
        for name, more in (("without energies", {}), ("with energies", {"energy": "energy"})):
            found = analysed(OUT / f"{seed}/{name}", **files, **more)
            cells = [
                f"{x} ({(x.value - exact) / x.error:+.1f}σ)"
                for key, exact in EXACT.items()
                if (x := getattr(found.only, key))
            ]
            print(f"seed {seed}, {name}", found.order, *cells, *found.warnings, sep=" | ")
        error = found.critical_point.error
        at_most(0.5, f"The error of T_c, against fit's {table}", error, table.error, "")


def pymbar():
    from pymbar import MBAR

    targets = np.linspace(2.21, 2.39, 7)
    for size, runs in simulated(SEEDS[0]):
        began = time.process_time()
        sums = []
        for _, m, energy in runs:
            (reduction := Reduction()).add(abs(m), energy)
            sums.append(reduction.finished()[1]["sums"])
        joined = Histograms(size, TEMPERATURES, sums, size**2, thermal=True, weighted=False)
        ours = np.array([joined.means(temperature)[0] for temperature in targets])
        middle = time.process_time()
        square, energy = (np.concatenate([run[n] for run in runs]) for n in (1, 2))
        energy -= energy.mean()  # without this, its default tolerance may never be met
        mbar = MBAR(np.outer(size**2 / TEMPERATURES, energy), [ROWS] * len(runs), 50, 1e-7)
        reduced = np.outer(size**2 / targets, energy)
        theirs = mbar.compute_expectations(square**2, reduced, compute_uncertainty=False)["mu"]
        label = (
            f"L = {size}, ⟨m²⟩ differs by {abs(ours[:, 0] / theirs - 1).max():.0e}: pymbar / ours"
        )
        at_least(5, label, time.process_time() - middle, middle - began)


def long():
    """The rows are resampled from short runs, so only the time and the memory mean anything."""
    rng, each = np.random.default_rng(0), 10**8 // (len(SIZES) * len(TEMPERATURES)) + 1
    for size, runs in simulated(SEEDS[0]):
        (OUT / f"long/L{size}").mkdir(parents=True, exist_ok=True)
        for temperature, *columns in runs:
            rows = np.float32(np.transpose(columns))[rng.integers(ROWS, size=each)]
            np.save(OUT / f"long/L{size}/T{temperature}.npy", rows)
    began, files = time.process_time(), str(OUT / "long/L{L}/T{x}.npy")
    analysed(OUT / f"long/{time.time()}", files=files, order_parameter=1, energy=2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"10⁸ rows: {time.process_time() - began:.0f} s, and {peak:.2f} GB at the peak")


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "pymbar": pymbar, "long": long}
    for name in [word for word in sys.argv[2:] if word in parts] or parts:
        parts[name]()
