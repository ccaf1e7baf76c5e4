"""Stored directed percolation histories at p_c, beside dprs, in CPU time on one thread.

Packed is how a sweep stores them, and unpacked how `critsweep.sample` returns them.
"""

import time
from types import SimpleNamespace

import numpy as np
from dprs import sim
from ratios import at_least

import critsweep
from critsweep.analysis.report.reference import known
from critsweep.sims.directed_percolation import BondDP

P_C = known({"model": "bond-dp"}).critical_point


def theirs(rows, width, seed):
    sides = (sim.BoundaryCondition.Floating,) * 2
    return sim.dk(
        SimpleNamespace(
            growth_model=sim.GrowthModel.DomanyKinzel,
            growth_scheme=sim.GrowthScheme.Staggered,
            dim=sim.Dimension.D1,
            **{"n_x": width, "n_y": 1, "n_z": 1},
            **{
                "p_1": P_C,
                "p_2": P_C * (2 - P_C),
                "p_conj": 0.0,
                "p_nbr": 0.0,
                "p_diag": 0.0,
                "u_x": 0.0,
            },
            n_iterations=rows - 1,
            sample_period=1,
            random_seed=seed + 1,
            initial_condition=sim.InitialCondition.Randomized,
            p_initial=1.0,
            **{f"topology_{axis}": sim.Topology.Periodic for axis in "xyz"},
            **{f"bcs_{axis}": sides for axis in "xyz"},
            **{f"bc_values_{axis}": (False, False) for axis in "xyz"},
            do_edge_buffering=True,
            processing=sim.Processing.Serial,
            n_threads=1,
        )
    )


def seconds(work, count):
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append((time.process_time() - started) / count)
    return min(times)


def ratios(size):
    model, rng = BondDP(), np.random.default_rng(0)
    rows, width = model.shape(size)
    count = max(2, 10**6 // (rows * max(width, 32)))
    many = 50 * count
    peer = seconds(lambda: [theirs(rows, width, seed) for seed in range(count)], count)
    for form, work in (
        ("packed", lambda: model.sample(size, P_C, many, rng)),
        ("unpacked", lambda: critsweep.sample("bond-dp", size=size, at=P_C, count=many)),
    ):
        label, mine = f"DP, L = {size}, {form}: dprs / ours", seconds(work, many)
        at_least(60 if size == 64 else 30, label, 1e6 * peer, 1e6 * mine, "µs")


if __name__ == "__main__":
    for size in (8, 10, 16, 50, 64, 100, 256):
        ratios(size)
