"""What users call from Python. The command line is a thin layer over it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from critsweep.runner import folder
from critsweep.runner.ensembles import ensemble
from critsweep.runner.errors import BadInput
from critsweep.runner.lattice import lattice_of
from critsweep.runner.machine import usable_memory
from critsweep.runner.plan import Plan, check_fits, gigabytes, plan_of
from critsweep.runner.results import Results
from critsweep.runner.store import read_json
from critsweep.runner.sweep_file import SweepSource, load_sweep
from critsweep.runner.system import check_each
from critsweep.sims.packing import unpack

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Status:
    state: str  # running, stopped or finished
    chunks: int
    trials: int
    stage: str | None = None  # these three describe a run that has not finished
    fraction: float | None = None
    seconds_left: float | None = None


def run(sweep: SweepSource, out: Folder | None = None, *, quiet: bool = False) -> Results:
    """Run a sweep (a preset's name, a YAML file or a mapping), or resume it, in the folder `out`."""
    from critsweep.runner.pipeline import run_sweep

    checked, root = load_sweep(sweep), _root(sweep, out)
    planned = plan_of(checked)
    check_fits(planned, root, local=checked.resources.address is None)
    run_sweep(checked, planned, root, quiet)
    return Results(root)


def plan(sweep: SweepSource, out: Folder | None = None) -> Plan:
    """Check a sweep, and estimate its trials, disk, memory and time."""
    checked = load_sweep(sweep)
    planned = plan_of(checked)
    check_fits(planned, _root(sweep, out), local=checked.resources.address is None)
    return planned


def report(out: Folder, *, quiet: bool = False) -> Results:
    """Redo the analysis and the report from what is stored."""
    from critsweep.runner.pipeline import redo_report

    root = _absolute(out)
    redo_report(root, quiet)
    return Results(root)


def status(out: Folder) -> Status:
    root = _absolute(out)
    owner = folder.read_owner(root)
    chunks, trials = (len(list(root.glob(f"store/{k}/*.npz"))) for k in ("ensembles", "trials"))
    running = folder.in_use(root)
    if not running and folder.finished(root, owner):
        return Status("finished", chunks, trials)
    progress = read_json(root / folder.PROGRESS) if (root / folder.PROGRESS).exists() else {}
    return Status("running" if running else "stopped", chunks, trials, **progress)


def ui(out: Folder, port: int = 5000) -> int:
    """Serve the MLflow UI on loopback until interrupted. Returns the server's exit status."""
    from critsweep.runner.tracking import serve_ui

    return serve_ui(_absolute(out), port)


def sample(
    model: str, *, size: int, at: float, count: int, seed: int = 0, **parameters: Any
) -> np.ndarray:
    """Unpacked configurations, one per leading index: those that a sweep with this seed stores."""
    lattice = lattice_of(model, parameters)
    check_each("size", lattice.model.shape, [size])
    check_each("at", lattice.model.check_control, [at])
    if count < 1 or seed < 0:
        raise BadInput("count: must be at least 1" if count < 1 else "seed: must not be negative")
    shape, values = lattice.model.shape(size), lattice.model.site_values
    values_type = np.result_type(np.int8, *map(np.min_scalar_type, (min(values), -max(values))))
    needed = count * int(np.prod(shape, dtype=object)) * values_type.itemsize
    if needed > usable_memory() // 2:
        raise BadInput(f"count or size: {gigabytes(needed)} is over half of this machine's memory")
    configurations, start = np.empty((count, *shape), values_type), 0
    for chunk in ensemble(lattice, seed, size, at, count):
        states = unpack(chunk.draw()[0]["packed"], shape, lattice.states)
        configurations[start : start + chunk.count] = np.array(values, values_type)[states]
        start += chunk.count
    return configurations


def _absolute(out: Folder) -> Path:
    return Path(out).expanduser().resolve()


def _root(sweep: SweepSource, out: Folder | None) -> Path:
    name = "sweep" if isinstance(sweep, Mapping) else Path(sweep).stem
    return _absolute(Path("results", name) if out is None else out)
