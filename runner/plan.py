"""What a sweep will cost, worked out without running any of it."""

from dataclasses import dataclass
from pathlib import Path

from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner.config.schema import Sweep
from critsweep.runner.config.sweep import systems_of
from critsweep.runner.config.system import System
from critsweep.runner.errors import BadInput
from critsweep.runner.execution.machine import free_disk, gigabytes, usable_cpus, usable_memory
from critsweep.runner.methods import costs
from critsweep.runner.methods.papers.networks import Method, interval_methods
from critsweep.runner.store.chunks import motifs_for, sampling_seconds
from critsweep.sims.packing import packed_bytes

_DRIVER_BYTES = 3 << 29  # with Ray's own processes
_START_SECONDS = 18
_REPORT_SECONDS = 6  # for each system and method
_STEPS = 12  # different intervals that one search stores curves for
_SLOWING_DOWN = 4  # a sample near the transition, against the mean over a wide range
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
    previews: dict[str, list[str]]  # for each system of stored configurations, what was read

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
    previews = {system.name: lines for system in systems_of(sweep) if (lines := system.preview())}
    return Plan(found, max(1, min(sweep.resources.cpus or usable_cpus(), room)), previews)


def check_fits(plan: Plan, root: Path, *, local: bool) -> None:
    """Refuse a sweep that would run out of disk, or of this machine's memory if it runs here."""
    if plan.trials > _MOST_TRIALS:
        raise BadInput(f"seeds: {plan.trials:,} trials, where a sweep may have {_MOST_TRIALS:,}")
    free = free_disk(root)
    if plan.disk_bytes > free:  # what an earlier run stored need not be stored again
        free += sum(path.stat().st_size for path in root.glob("store/*/*.npz"))
    if plan.disk_bytes > free:
        worst = max(plan.costs, key=lambda cost: cost.disk_bytes)
        raise BadInput(
            f"{worst.fields}: the sweep needs {gigabytes(plan.disk_bytes)} of disk, and {root} "
            f"has {gigabytes(free)} free"
        )
    if local and plan.memory_bytes > usable_memory():
        worst = max(plan.costs, key=lambda cost: cost.worker_bytes)
        raise BadInput(
            f"{worst.fields}: one trial needs {gigabytes(plan.memory_bytes)} of memory, and this "
            f"machine has {gigabytes(usable_memory())}"
        )


def _costs(sweep: Sweep, system: System) -> list[Cost]:
    found = [_search_cost(sweep, system)] if ORDER_PARAMETER in sweep.methods else []
    for index, method in enumerate(interval_methods(sweep)):
        found.append(_interval_cost(sweep, system, method, pays_for_samples=index == 0))
    return found


def _search_cost(sweep: Sweep, system: System) -> Cost:
    lattice, sizes = system.lattice, system.entry.sizes or system.scan_sizes
    if system.entry.files:
        counts = {size: system.stored_samples(size, 0) for size in system.sizes}
        seconds = sum(sampling_seconds(lattice, size, count) for size, count in counts.items())
        samples = float(sum(counts.values()))
    else:
        pilots = _SLOWING_DOWN * sum(sampling_seconds(lattice, L, _PILOT_SAMPLES) for L in sizes)
        seconds = max(60 * sweep.cpu_minutes, pilots)
        samples = min(_MOST_MOTIF_SAMPLES, _PILOT_SAMPLES * seconds / pilots * len(sizes))
        if sweep.target_error:
            relative = sweep.target_error / max(map(abs, system.range))
            seconds = max(pilots, costs.seconds_to_reach(relative, seconds))
        seconds *= lattice.pace
    return Cost(
        system.name,
        ORDER_PARAMETER,
        trials=sweep.seeds,
        disk_bytes=int(samples * (2 * len(motifs_for(lattice, sizes[0]).names) + 8)),
        worker_bytes=costs.WORKER_BYTES + 64 * system.sites(sizes[-1]),
        cpu_seconds=seconds + costs.MOTIF_TRIAL_SECONDS * sweep.seeds,
        fields=f"cpu_minutes or {system.where}sizes",
    )


def _interval_cost(sweep: Sweep, system: System, method: Method, pays_for_samples: bool) -> Cost:
    anchors = len(system.anchors) if method.anchored else 1
    searches = anchors if method.searches and sweep.intervals == "optimal" else 0
    disk, memory, seconds = 0, 0, 0.0
    for size in system.sizes:
        points, sites = len(system.grid(size)), system.sites(size)
        count = system.stored_samples(size, sweep.samples)
        stored = count * (packed_bytes((sites,), system.lattice.states) + 8)
        if pays_for_samples:
            disk += stored
            seconds += points * sampling_seconds(system.lattice, size, count / points)
        curves = anchors + _STEPS * searches + len(system.scanned_anchors(size))
        disk += sweep.seeds * curves * 2 * costs.scored(points, count // points)
        each = costs.trial_seconds(method.name, sites, points, count // points, searches)
        seconds += sweep.seeds * each
        memory = max(memory, costs.trial_bytes(sites, stored, count))
    fields = f"samples, {system.where}sizes or {system.where}points"
    trials = sweep.seeds * len(system.sizes)
    return Cost(system.name, method.name, trials, disk, memory, seconds, fields)
