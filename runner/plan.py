"""What a sweep will cost, worked out without running any of it."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from critsweep.runner.config.sweep import Sweep
from critsweep.runner.errors import BadInput
from critsweep.runner.execution.machine import free_disk, gigabytes, usable_cpus, usable_memory
from critsweep.runner.methods.costs import SAMPLER_BYTES
from critsweep.runner.methods.method import Cost
from critsweep.sims.pace import slowness

_DRIVER_BYTES = 3 << 28  # with Ray's own processes
_START_SECONDS = 18
_REPORT_SECONDS, _REPORT_BYTES = 6, 2_000_000  # for each system and method
_MOST_TRIALS = 100_000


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
        return sum(cost.disk_bytes + _REPORT_BYTES for cost in self.costs)

    @property
    def memory_bytes(self) -> int:
        most = max(cost.worker_bytes for cost in self.costs)
        trainers = min(self.workers, max(1, math.ceil(sum(c.trainers for c in self.costs))))
        samplers = (self.workers - trainers) * min(most, SAMPLER_BYTES)
        return _DRIVER_BYTES + trainers * most + samplers

    @property
    def cpu_seconds(self) -> float:
        return sum(cost.cpu_seconds for cost in self.costs)

    @property
    def seconds(self) -> float:
        """On this machine, where `cpu_seconds` are nominal."""
        fixed = _START_SECONDS + _REPORT_SECONDS * len(self.costs)
        return slowness() * (fixed + self.cpu_seconds / self.workers)


def plan_of(sweep: Sweep) -> Plan:
    costs, resources = [], sweep.settings.resources
    for system in sweep.systems:
        for index, method in enumerate(sweep.methods):
            cost = replace(method.cost(system), system=system.name, method=method.name)
            if type(method) in map(type, sweep.methods[:index]):
                disk, seconds = cost.disk_bytes - cost.shared[0], cost.cpu_seconds - cost.shared[1]
                cost = replace(cost, disk_bytes=disk, cpu_seconds=seconds)
            costs.append(cost)
    room = (usable_memory() - _DRIVER_BYTES) // max(cost.worker_bytes for cost in costs)
    cpus = resources.cpus or usable_cpus() if resources.executor == "ray" else 1
    previews = {system.name: lines for system in sweep.systems if (lines := system.preview())}
    return Plan(costs, max(1, min(cpus, room)), previews)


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
