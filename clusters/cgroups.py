"""The limits that a container, a Slurm job or a login session puts on this process."""

import math
from collections.abc import Iterator
from pathlib import Path

PROC = Path("/proc/self")


def memory_limit() -> float:
    """In bytes; infinite if there is none."""
    names = ("memory.max", "memory.limit_in_bytes")  # versions 2 and 1
    found = (word for group in _groups("memory") for word in _read(group, *names))
    return min((int(word) for word in found if word.isdigit()), default=math.inf)


def cpu_limit() -> float:
    """In CPUs' worth of time; infinite if there is none."""
    names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    found = filter(None, (_read(group, *names) for group in _groups("cpu")))
    shares = (int(quota) / int(period) for quota, period in found if quota.isdigit())
    return min(shares, default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of all around it, since each one binds."""
    own: dict[str, Path] = {}  # by controller, which version 2 leaves empty
    for line in _lines(PROC / "cgroup"):
        _, controllers, path = line.split(":", 2)
        own |= dict.fromkeys(controllers.split(","), Path(path))
    for line in _lines(PROC / "mountinfo"):
        _, _, _, root, mount, *_, kind, _, options = line.split(" ")
        if kind == "cgroup2" or (kind == "cgroup" and controller in options.split(",")):
            group = own.get("" if kind == "cgroup2" else controller, Path(root))
            # A container mounts only its own branch.
            inner = group.relative_to(root) if group.is_relative_to(root) else Path()
            yield from (mount / folder for folder in (inner, *inner.parents))


def _read(group: Path, *names: str) -> list[str]:
    return [word for name in names for line in _lines(group / name) for word in line.split()]


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(errors="surrogateescape").splitlines()
    except OSError:  # another system than Linux, or the other version's file
        return []
