"""How often the errors of `critsweep fit` hold, and what it finds on public tables.

python benchmarks/fit_tables.py --synthetic 200
python benchmarks/fit_tables.py --mixed 200       # a third BKT, logarithmic or without a transition
python benchmarks/fit_tables.py --tables FOLDER    # with ising-square/ and site-percolation/
"""

import argparse
import json
import resource
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from commands import CRITSWEEP

# A scaling function, and the power of L in front of it.
SHAPES = {
    "step": (lambda u: 0.3 + 0.3 * np.tanh(u + 0.6), 0.0),
    "ratio": (lambda u: 0.2 + np.logaddexp(0, 2 * u) ** 0.7 + 0.3 / np.hypot(1, u - 1), 0.0),
    "order": (lambda u: (u + np.hypot(u, 1)) ** 0.5 / np.hypot(u, 1.5) ** 0.3, -0.3),
    "peak": (lambda u: (1 + (u + 0.7) ** 2) ** -0.8 * (1.5 - np.tanh(u)), 1.7),
    "dip": (lambda u: -1 / (1 + 0.5 * (u - 0.4) ** 2), 0.6),
    "signed": (lambda u: (u + 0.4) / (1 + u**2) ** 1.2, 0.9),
}


def synthetic(seed: int) -> tuple[np.ndarray, dict]:
    """A random table, and the truth about it."""
    rng = np.random.default_rng(seed)
    shape = str(rng.choice(list(SHAPES)))
    function, power = SHAPES[shape]
    corrected, errors, shared_grid = seed % 2 == 1, seed % 4 < 2, rng.random() < 0.35
    count, point, nu = rng.choice([3, 4, 5, 7]), rng.uniform(0.3, 3), rng.uniform(0.6, 1.4)
    sizes = (rng.choice([8, 16]) * (2 if count < 5 else 1.5) ** np.arange(count)).round()
    omega, reach, noise = rng.uniform(0.8, 2), rng.choice([1.5, 3, 8]), 10 ** rng.uniform(-3, -1.8)
    shift, height, bend = corrected * rng.normal(size=3) * [0.1, 0.05, 0.3]
    width, correlation = 0.06 * point * rng.choice([-1, 1]), 0.9 * (rng.random() < 0.15)
    rows, points = [], rng.integers(11, 28)
    for size in sizes:
        zoom = (size / 8) ** (1 / nu)
        span = reach * width / ((sizes[1] / 8) ** (1 / nu) if shared_grid else zoom)
        offset = 0.1 if shared_grid else rng.normal(0, 0.1)
        x = np.sort(point + span * (np.linspace(-1, 1, points * (1 + shared_grid)) + offset))
        t, fading = (x - point) / point, (size / 8) ** -omega
        u = t * (1 + bend * t) * point / width * zoom
        value = size**power * function(u + shift * fading) * (1 + height * fading / np.hypot(1, u))
        error = noise * np.hypot(value, 0.3 * size**power) * (0.4 + 1 / np.hypot(1, u))
        lags = np.abs(np.subtract.outer(*[np.arange(len(x))] * 2))
        draws = np.linalg.cholesky(correlation**lags) @ rng.normal(size=len(x))
        stated = error if errors else error * np.nan
        rows.append(np.column_stack([np.full(len(x), size), x, value + error * draws, stated]))
    truth = {"point": point, "nu": nu, "dimensionless": power == 0, "shape": shape, "sizes": count}
    kind = {"corrections": corrected, "errors": errors, "correlated": correlation > 0}
    return np.vstack(rows), truth | kind


def awkward(seed: int) -> tuple[np.ndarray, dict]:
    """A table with a BKT transition, with none, or with logarithms."""
    rng = np.random.default_rng(seed)
    law, point = ("bkt", "none", "logarithm")[seed // 3 % 3], rng.uniform(0.5, 3)
    sizes = (16 * rng.choice([1.5, 2]) ** np.arange(rng.integers(4, 7))).round()
    noise, power = 10 ** rng.uniform(-3.5, -2.3), rng.choice([0, 0, 1.75])
    b, nu, log, rows = rng.uniform(1, 2.2), rng.uniform(0.6, 1.2), rng.uniform(0.4, 1), []
    steep, points = rng.uniform(0.7, 2), rng.integers(15, 30)
    for size in sizes:
        if law == "logarithm":
            u = np.linspace(-2, 2, points)
            x = point * (1 + u / size ** (1 / nu) / np.log(size) ** log)
            value = 0.35 - 0.3 * np.tanh(u - 0.5)
        else:
            x = point * np.linspace(0.8, 1.8, points)
            inside = (
                -b / (x / point - 1).clip(1e-9) ** 0.5
                if law == "bkt"
                else -4 * b * (point / x - 0.3)
            )
            value = 0.66 / (1 + (size * np.exp(inside) / 2) ** steep)
        error = noise * np.hypot(value, 0.2) * size**power
        rows.append([0 * x + size, x, value * size**power + rng.normal(0, error), error])
    truth = {
        "point": point if law != "none" else np.nan,
        "nu": nu if law == "logarithm" else np.nan,
    }
    return np.hstack(rows).T, truth | {"dimensionless": power == 0, "law": law}


def mixed(count: int, first: int) -> None:
    """A third are awkward. A number where none exists counts as wrong."""
    from critsweep.analysis.transitions.table import fit_table

    records = []
    for seed in range(first, first + count):
        rows, truth = (synthetic if seed % 3 else awkward)(seed)
        found = fit_table(rows, truth["dimensionless"])
        pairs = (found.critical_point, truth["point"]), (found.nu, truth["nu"])
        wrong = any(e and not abs(e.value - exact) < 4 * e.error for e, exact in pairs)
        wrong |= found.order == "none" and truth.get("law") != "none"
        records.append((truth.get("law", "power"), found.order, wrong))
        if wrong:
            print(seed, truth, found.order, found.critical_point, found.nu)
    table = pd.DataFrame(records, columns=["law", "order", "wrong"])
    print(table.groupby(["law", "order"]).wrong.agg(["size", "sum"]))


def coverage(count: int, first: int) -> None:
    from critsweep.analysis.transitions.table import fit_table

    records = []
    for seed in range(first, first + count):
        rows, truth = synthetic(seed)
        found = fit_table(rows, truth["dimensionless"])
        for name, estimate in (("point", found.critical_point), ("nu", found.nu)):
            pull = abs(estimate.value - truth[name]) / estimate.error if estimate else np.nan
            records.append(truth | {"quantity": name, "pull": pull})
    shares = {f"{k}σ": lambda pull, k=k: (pull.dropna() < k).mean() for k in (1, 2, 3)}
    for groups in (["corrections", "errors"], ["sizes"], ["correlated"], []):
        pulls = pd.DataFrame(records).groupby(["quantity", *groups]).pull
        print(
            pulls.agg(tables="size", answered="count", **shares, worst="max").round(2), end="\n\n"
        )


def public(folder: Path) -> None:
    ising, percolation = (np.log(1 + 2**0.5) / 2, 1.0), (0.59274605, 4 / 3)
    cases = [
        ("Ising B", [folder / "ising-square/ising-square-B.dat", "--dimensionless"], ising),
        ("Ising M", [folder / "ising-square/ising-square-M.dat"], ising),
        ("Ising X", [folder / "ising-square/ising-square-X.dat"], ising),
        ("percolation", sorted(folder.glob("site-percolation/*.dat")), percolation),
        ("percolation, L ≥ 128", sorted(folder.glob("site-percolation/*L???.dat")), percolation),
    ]
    for name, arguments, exact in cases:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [CRITSWEEP, "fit", *arguments, "--json"]
        found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        print(f"{name}: {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before:.2f} CPU s")
        for key, truth in zip(("critical_point", "nu"), exact, strict=True):
            value, error = found[key]["value"], found[key]["error"]
            print(f"  {key} {value:.7f} ± {error:.7f}, {(value - truth) / error:+.1f}σ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--synthetic", type=int, metavar="COUNT")
    parser.add_argument("--mixed", type=int, metavar="COUNT")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--tables", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    if options.synthetic:
        coverage(options.synthetic, options.seed)
    if options.mixed:
        mixed(options.mixed, options.seed)
    if options.tables:
        public(options.tables)
