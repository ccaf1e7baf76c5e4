"""The default method against known answers. Prints the tables of docs/method.md.

    python benchmarks/accuracy.py OUT [precision] [more] [coverage] [refusals] [ranges]

It takes a few CPU hours, and resumes from OUT/runs.jsonl. Jobs run without Ray or MLflow, which
do not affect the numbers.
"""

import argparse
import json
import shutil
import sys
import traceback
from concurrent.futures import as_completed
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from without_ray import process_pool, run_plain

from critsweep.analysis.estimate import Estimate
from critsweep.analysis.report.reference import known
from critsweep.runner.execution.machine import usable_cpus

DP, ISING = {"model": "bond-dp"}, {"model": "ising"}
POTTS = {q: {"model": "potts", "q": q} for q in (3, 4, 5, 7, 10)}
MORE = [{"model": "site-dp"}, {"model": "site-percolation"}]
MORE += [ISING | {"dimension": 3}, POTTS[3] | {"dimension": 3}]
SHUFFLED = f"{Path(__file__).resolve()}:ShuffledIsing"
REFUSALS = [ISING | {"range": [3, 4]}, ISING | {"field": 0.1}, {"model": SHUFFLED}]
RANGES = [ISING | {"range": r} for r in ([1, 4], [2.15, 9], [0.2, 2.4], [2.1, 2.5])]
RANGES += [DP | {"range": r} for r in ([0, 1], [0.6, 1], [0.1, 0.68])]


class ShuffledIsing:
    """Ising configurations from eight temperatures, dealt out with no regard to the label."""

    control, site_values, interchangeable, default_range = "T", (-1, 1), (0, 1), (1.0, 4.0)

    def shape(self, size):
        return size, size

    def check_control(self, value):
        pass

    def sample(self, size, control, count, rng):
        import critsweep

        seed = int(rng.integers(2**31))
        deck = [
            critsweep.sample("ising", size=size, at=at, count=count, seed=seed)
            for at in np.linspace(*self.default_range, 8)
        ]
        return rng.permutation(np.concatenate(deck))[:count]


def sweeps(seed):
    def each(systems, **settings):
        return [{"seed": seed, **settings, "systems": [system]} for system in systems]

    small = [each([DP, ISING, POTTS[3]], cpu_minutes=0.5, seed=seed + 1 + n) for n in range(40)]
    return {
        "precision": each([*reversed(POTTS.values()), ISING, DP]),
        "more": each(MORE),
        "ranges": [each([r], cpu_minutes=1, seed=seed + n)[0] for n, r in enumerate(RANGES, 100)],
        "refusals": each(REFUSALS),
        "coverage": [sweep for trio in small for sweep in trio],
    }


def run(sweep, root, workers):
    with process_pool(workers) if workers > 1 else nullcontext() as pool:
        record, (system,) = run_plain(sweep, root, pool)
    shutil.rmtree(root)
    (found,) = system.methods
    sizes = sorted({point["size"] for point in record.systems[0].methods[0].study["points"]})
    about = {"sweep": sweep, "name": system.name, "model": system.model, "sizes": sizes}
    return about | found.in_full()


def pull(row, quantity):
    exact = known(row["model"])
    if not (row[quantity] and exact and getattr(exact, quantity)):
        return np.nan
    return (row[quantity]["value"] - getattr(exact, quantity)) / row[quantity]["error"]


def describe(row):
    cells = [row["name"], row["sweep"]["systems"][0].get("range", ""), row["order"]]
    for quantity in ("critical_point", "nu"):
        cells += (
            [Estimate(**row[quantity]), f"{pull(row, quantity):+.1f}σ"]
            if row[quantity]
            else ["-"] * 2
        )
    if test := row.get("order_test"):
        cells.append(f"dip growth {Estimate(test['growth']['value'], test['growth']['error'])}")
    print(*cells, f"L = {row['sizes'][0]}-{row['sizes'][-1]}", *row["warnings"], sep=" | ")


def coverage(rows):
    for name in dict.fromkeys(row["name"] for row in rows):
        mine = [row for row in rows if row["name"] == name]
        cells = [name, f"{len(mine)} runs"]
        for quantity in ("critical_point", "nu"):
            pulls = np.array([pull(row, quantity) for row in mine])  # a refusal counts as a miss
            typical = np.median([row[quantity]["error"] for row in mine if row[quantity]])
            cells.append(
                f"{quantity}: σ {typical:.2g}, within 2σ {np.mean(np.abs(pulls) < 2):.0%}, "
                f"rms {np.sqrt(np.nanmean(pulls**2)):.2f}, mean {np.nanmean(pulls):+.2f}"
            )
        print(*cells, f"{sum(row['order'] == 'continuous' for row in mine)} continuous", sep=" | ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--jobs", type=int, default=usable_cpus(), help="sweeps at a time")
    parser.add_argument("--workers", type=int, default=1, help="processes for each sweep")
    options = parser.parse_args()
    tables = {k: v for k, v in sweeps(options.seed).items() if k in (options.tables or [k])}
    options.out.mkdir(parents=True, exist_ok=True)
    with (
        (options.out / "runs.jsonl").open("a+", buffering=1) as log,
        process_pool(options.jobs) as pool,
    ):
        log.seek(0)
        rows = list(map(json.loads, log))
        running = [
            pool.submit(run, sweep, options.out.resolve() / f"{name}-{n}", options.workers)
            for name, table in tables.items()
            for n, sweep in enumerate(table)
            if sweep not in [row["sweep"] for row in rows]
        ]
        for future in as_completed(running):
            if error := future.exception():
                traceback.print_exception(error)
            else:
                rows.append(future.result())
                print(json.dumps(rows[-1]), file=log)
    for name, table in tables.items():
        print(f"\n{name}")
        mine = [row for sweep in table for row in rows if row["sweep"] == sweep]
        if name == "coverage":
            coverage(mine)
        else:
            for row in mine:
                describe(row)
    sys.exit(any(future.exception() for future in running))


if __name__ == "__main__":
    main()
