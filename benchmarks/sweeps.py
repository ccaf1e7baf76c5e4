"""Whole sweeps through the command line: time, memory, overhead, the plan, and a second run.

    python benchmarks/sweeps.py [SWEEP...] [--keep DIR]

A sweep is a preset, a file, or a model's name for the sweep that names nothing else.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from commands import usage
from plain_workers import compute_plain
from ratios import at_most

import critsweep
from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner.store import Store
from critsweep.sims.registry import MODELS


def own_seconds(sweep, root, workers):
    """What the method itself costs: its jobs' CPU time, shared among the workers, and its choices
    of where to sample, which a replay over the full store repeats. All else is overhead."""
    started = time.monotonic()
    compute_plain(sweep, root)
    steering = time.monotonic() - started
    store = Store(root)
    chunks = (store.note(f"ensembles/{path.stem}") for path in root.glob("store/ensembles/*.npz"))
    methods = (found for system in critsweep.Results(root).systems for found in system["methods"])
    # The default method's trials are so short that they all run on one worker.
    training = sum(
        m["cpu_seconds"] / (1 if m["method"] == ORDER_PARAMETER else workers) for m in methods
    )
    return steering + training + sum(note["seconds"] for note in chunks) / workers


def measure(name, folder):
    root, sweep = folder / Path(name).stem, name
    if name in MODELS:
        sweep = root.with_suffix(".yaml")
        sweep.write_text(json.dumps({"systems": [{"model": name}]}))
    if root.exists():
        raise SystemExit(f"{root} exists, and a resumed run would look too fast")
    plan, (seconds, gigabytes) = critsweep.plan(sweep), usage("run", sweep, "--out", root)
    print(
        f"{root.name}: {seconds:.0f} s and {gigabytes:.1f} GB; "
        f"planned {plan.seconds:.0f} s and {plan.memory_bytes / 1e9:.1f} GB"
    )
    at_most(2, "  the longer of plan and run / the shorter", *sorted([plan.seconds, seconds])[::-1])
    at_most(1, "  plan / 1 s", usage("plan", sweep).seconds, 1)
    at_most(1, "  run again / 5 s", usage("run", sweep, "--out", root).seconds, 5)
    overhead = seconds - own_seconds(sweep, root, plan.workers)
    if name in MODELS:
        at_most(0.15, "  Ray, Tune, MLflow, analysis, report / wall time", overhead, seconds)
    else:
        print(f"  Ray, Tune, MLflow, analysis, report and idling: {overhead:.0f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", nargs="*", default=["quickstart", "bond-dp", "ising", "potts"])
    parser.add_argument("--keep", type=Path, help="where to leave the output folders")
    options = parser.parse_args()
    at_most(1, "--help / 1 s", usage("--help").seconds, 1)
    with tempfile.TemporaryDirectory() as scratch:
        out = options.keep or Path(scratch)
        out.mkdir(parents=True, exist_ok=True)
        for each in options.sweeps:
            measure(each, out)
