"""The default method against known answers. Prints the tables of docs/method.md.

    python benchmarks/accuracy.py OUT [default] [short] [refusals] [coverage]

It takes about two CPU hours, and resumes from OUT/runs.jsonl. Jobs run without Ray or MLflow,
which do not affect the numbers.
"""

import argparse
import json
import math
import shutil
import sys
import traceback
from concurrent.futures import as_completed
from pathlib import Path

import numpy as np
from without_ray import process_pool, run_plain

from critsweep.analysis.estimate import Estimate
from critsweep.runner.execution.machine import usable_cpus

QUANTITIES = ("critical_point", "nu", "beta_over_nu")
ISING, POTTS, CUBIC_ISING = (1, 1 / 8), (5 / 6, 2 / 15), (0.629971, 0.518149)


def ising(**more):
    return {"model": "ising", **more}


def potts(q, **more):
    return {"model": "potts", "q": q, **more}, 1 / math.log(1 + math.sqrt(q))


# The system, then its critical point, ν and β/ν as far as they are known.
KNOWN = {
    "Bond DP": ({"model": "bond-dp"}, 0.644700185, 1.096854),
    "Ising": (ising(), 2.269185, *ISING),
    "Potts 3": (*potts(3), *POTTS),
    "Potts 10": potts(10),
    "Antiferromagnet": (ising(coupling=-1), 2.269185, *ISING),
    "J1-J2, g = 1": ({"model": "j1j2"}, 2.082, 0.84, 1 / 8),
    "Baxter-Wu": ({"model": "baxter-wu"}, 2.269185, 2 / 3, 1 / 8),
    "Ashkin-Teller, K₄ = K/2": ({"model": "ashkin-teller"}, 3.001777, 0.807, 1 / 8),
    "Blume-Capel, D = 1.9": ({"model": "blume-capel", "D": 1.9}, 0.7652, *ISING),
    "Cubic Heisenberg": ({"model": "heisenberg"}, 1.442995, 0.71164, 0.51892),
    "Triangular AF Potts 3": (potts(3, lattice="triangular", coupling=-1)[0], 0.62731),
    "Potts 5": potts(5),
    # The rest played no part in finding the order or in setting its thresholds.
    "Triangular Ising": (ising(lattice="triangular"), 3.640957, *ISING),
    "Honeycomb Ising": (ising(lattice="honeycomb"), 1.518651, *ISING),
    "Cubic Ising": (ising(dimension=3), 4.511523, *CUBIC_ISING),
    "Antiferromagnet, h = 2": (ising(coupling=-1, field=2), 1.894118, *ISING),
    "Hard hexagons": ({"model": "hard-hexagons"}, 2.406059, *POTTS),
    "Cubic XY": ({"model": "xy", "lattice": "cubic"}, 2.201844, 0.67169, 0.51905),
    "Potts 4": potts(4),
    "Site DP": ({"model": "site-dp"}, 0.70548522, 1.096854),
    "Site percolation": ({"model": "site-percolation"}, 0.59274605, 4 / 3),
}
NO_SINGLE_POWER_LAW = {
    "Ising, T from 3 to 4": ising(range=[3, 4]),
    "Ising, field 0.1": ising(field=0.1),
    "Ising, field 0.002": ising(field=0.002),
    "Ising chain": ising(lattice="chain"),
    "Triangular antiferromagnet": ising(lattice="triangular", coupling=-1),
    "Square XY": {"model": "xy"},
    "6-state clock": {"model": "clock"},
    "Ashkin-Teller, K₄ = 2K": {"model": "ashkin-teller", "K4": 2},
    "Square Heisenberg": {"model": "heisenberg", "lattice": "square"},
}
REPEATED = ["Bond DP", "Ising", "Potts 3", "Antiferromagnet"]
REPEATED += ["Triangular Ising", "Honeycomb Ising", "Cubic Ising", "Site DP"]


def sweeps(seed, repeats):
    def each(names, **settings):
        systems = {name: known[0] for name, known in KNOWN.items()} | NO_SINGLE_POWER_LAW
        return [{"seed": seed, **settings, "systems": [systems[n] | {"name": n}]} for n in names]

    small = [each(REPEATED, cpu_minutes=0.2, seed=seed + 1 + n) for n in range(repeats)]
    return {
        "short": each(KNOWN, cpu_minutes=0.5),
        "refusals": each(NO_SINGLE_POWER_LAW, cpu_minutes=0.5),
        "default": each(list(KNOWN)[:3]),
        "coverage": [sweep for one_seed in small for sweep in one_seed],
    }


def run(sweep, root):
    record, (system,) = run_plain(sweep, root)
    shutil.rmtree(root)
    sizes = sorted({point["size"] for point in record.systems[0].methods[0].study["points"]})
    return {"sweep": sweep, "name": system.name, "sizes": sizes} | system.methods[0].in_full()


def pull(row, quantity):
    exact = dict(zip(QUANTITIES, KNOWN.get(row["name"], ())[1:], strict=False)).get(quantity)
    return (
        (row[quantity]["value"] - exact) / row[quantity]["error"]
        if row[quantity] and exact
        else np.nan
    )


def describe(row):
    order = row["order_parameter"] and row["order_parameter"]["description"]
    cells = [row["name"], f"{row['sizes'][0]}–{row['sizes'][-1]}", order or "", row["order"]]
    for quantity in QUANTITIES:
        cells += (
            [Estimate(**row[quantity]), f"{pull(row, quantity):+.1f}σ"]
            if row[quantity]
            else ["", ""]
        )
    print(*cells, *row["warnings"], sep=" | ")


def coverage(rows):
    for name in [*REPEATED, "All"]:
        mine = [row for row in rows if name in (row["name"], "All")]
        cells = [name, f"{len(mine)} runs"]
        for quantity in QUANTITIES[:2] if mine else ():
            pulls = np.array([pull(row, quantity) for row in mine])  # a refusal counts as a miss
            within, rms = np.sum(np.abs(pulls) < 2), np.sqrt(np.nanmean(pulls**2))
            cells.append(
                f"{quantity}: within 2σ {within}, mean {np.nanmean(pulls):+.2f}, rms {rms:.2f}, "
                f"worst {np.nanmax(np.abs(pulls)):.1f}"
            )
        print(*cells, f"{sum(row['order'] == 'continuous' for row in mine)} continuous", sep=" | ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--repeats", type=int, default=13, help="of each system, for coverage")
    parser.add_argument("--jobs", type=int, default=usable_cpus(), help="sweeps at a time")
    options = parser.parse_args()
    every = sweeps(options.seed, options.repeats)
    tables = {name: every[name] for name in options.tables or every}
    options.out.mkdir(parents=True, exist_ok=True)
    with (
        (options.out / "runs.jsonl").open("a+", buffering=1) as log,
        process_pool(options.jobs) as pool,
    ):
        log.seek(0)
        rows = list(map(json.loads, log))
        running = [
            pool.submit(run, sweep, options.out.resolve() / f"{name}-{n}")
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
