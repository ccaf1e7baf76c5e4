"""What a sweep will cost, worked out without running any of it."""

import math
import shutil
from dataclasses import dataclass
from pathlib import Path

from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner import costs
from critsweep.runner.ensembles import motifs_for, sampling_seconds
from critsweep.runner.errors import BadInput
from critsweep.runner.machine import usable_cpus, usable_memory
from critsweep.runner.method import interval_methods
from critsweep.runner.schema import Sweep
from critsweep.runner.system import System, systems_of
from critsweep.sims.packing import packed_bytes

_DRIVER_BYTES = 3 << 29  # with Ray's own processes
_START_SECONDS = 25
_REPORT_SECONDS = 6  # for each system and method
_MOST_TRIALS = 100_000
_PILOT_SAMPLES, _MOST_MOTIF_SAMPLES = 3000, 10**7  # at one size, and for one system


@dataclass(frozen=True)
class Cost:
    system: str
    method: str
    trials: int
    disk_bytes: int
    worker_bytes: int
    cpu_seconds: float
    fields: str  # what to reduce if it does not fit


@dataclass(frozen=True)
class Plan:
    costs: list[Cost]
    workers: int  # on this machine: its CPUs, or as many as its memory can hold

    @property
    def trials(self) -> int:
        return sum(cost.trials for cost in self.costs)

    @property
    def disk_bytes(self) -> int:
        return sum(cost.disk_bytes for cost in self.costs)

    @property
    def memory_bytes(self) -> int:
        return _DRIVER_BYTES + self.workers * max(cost.worker_bytes for cost in self.costs)

    @property
    def cpu_seconds(self) -> float:
        return sum(cost.cpu_seconds for cost in self.costs)

    @property
    def seconds(self) -> float:
        return _START_SECONDS + _REPORT_SECONDS * len(self.costs) + self.cpu_seconds / self.workers


def plan_of(sweep: Sweep) -> Plan:
    found = [cost for system in systems_of(sweep) for cost in _costs(sweep, system)]
    room = (usable_memory() - _DRIVER_BYTES) // max(cost.worker_bytes for cost in found)
    return Plan(found, max(1, min(sweep.resources.cpus or usable_cpus(), room)))


def check_fits(plan: Plan, root: Path, *, local: bool) -> None:
    """Refuse a sweep that would run out of disk, or of this machine's memory if it runs here."""
    if plan.trials > _MOST_TRIALS:
        raise BadInput(f"seeds: {plan.trials:,} trials, where a sweep may have {_MOST_TRIALS:,}")
    nearest = next(folder for folder in (root, *root.parents) if folder.exists())
    free = shutil.disk_usage(nearest).free
    if plan.disk_bytes > free:  # what an earlier run stored need not be stored again
        free += sum(path.stat().st_size for path in root.glob("store/*/*.npz"))
    if plan.disk_bytes > free:
        worst = max(plan.costs, key=lambda cost: cost.disk_bytes)
        raise BadInput(
            f"{worst.fields}: the sweep needs {gigabytes(plan.disk_bytes)} of disk, and {nearest} "
            f"has {gigabytes(free)} free"
        )
    if local and plan.memory_bytes > usable_memory():
        worst = max(plan.costs, key=lambda cost: cost.worker_bytes)
        raise BadInput(
            f"{worst.fields}: one trial needs {gigabytes(plan.memory_bytes)} of memory, and this "
            f"machine has {gigabytes(usable_memory())}"
        )


def gigabytes(count: int) -> str:
    return f"{count / 1e9:,.2f} GB"


def _search_cost(sweep: Sweep, system: System) -> Cost:
    """An upper bound: the search stops early once it is precise enough."""
    lattice, sizes = system.lattice, system.entry.sizes or system.scan_sizes
    pilots = sum(sampling_seconds(lattice, size, _PILOT_SAMPLES) for size in sizes)
    seconds = max(60 * sweep.cpu_minutes, pilots) + costs.MOTIF_TRIAL_SECONDS * sweep.seeds
    samples = min(_MOST_MOTIF_SAMPLES, _PILOT_SAMPLES * seconds / pilots * len(sizes))
    motifs = len(motifs_for(lattice, sizes[0]).names)
    memory = costs.WORKER_BYTES + 64 * system.sites(sizes[-1])
    fields = f"cpu_minutes or {system.where}sizes"
    disk = int(samples * (4 * motifs + 8))
    return Cost(system.name, ORDER_PARAMETER, sweep.seeds, disk, memory, seconds, fields)


def _costs(sweep: Sweep, system: System) -> list[Cost]:
    lattice, entry = system.lattice, system.entry
    found = [_search_cost(sweep, system)] if ORDER_PARAMETER in sweep.methods else []
    sampled = False
    for method in interval_methods(sweep):
        anchors = len(system.anchors) if method.anchored else 1
        searches = anchors if method.searches and sweep.intervals == "optimal" else 0
        disk, memory, seconds = 0, 0, 0.0
        for size in system.sizes:
            shape, points = lattice.model.shape(size), entry.points + 2 * entry.refine
            probes = entry.histogram_test
            extra = 2 * probes.samples if probes and probes.size == size else 0
            stored = (points * sweep.samples + extra) * (packed_bytes(shape, lattice.states) + 8)
            if not sampled:
                disk += stored
                seconds += points * sampling_seconds(lattice, size, sweep.samples)
                seconds += sampling_seconds(lattice, size, extra)
            curves = sweep.seeds * (
                anchors * (1 + 12 * bool(searches)) + len(system.scanned_anchors(size))
            )
            disk += curves * min(points, 40) * sweep.samples * 2
            sites = math.prod(shape)
            seconds += sweep.seeds * costs.trial_seconds(
                method.name, sites, points, sweep.samples, searches
            )
            memory = max(memory, costs.trial_bytes(sites, stored, points * sweep.samples))
        sampled = True
        fields = f"samples, {system.where}sizes or {system.where}points"
        trials = sweep.seeds * len(system.sizes)
        found.append(Cost(system.name, method.name, trials, disk, memory, seconds, fields))
    return found
