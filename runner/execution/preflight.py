"""What every worker checks before its first job: the output folder, and the packages' versions."""

import os
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from critsweep.runner.errors import RunFailed
from critsweep.runner.store.files import PARTIAL, Store
from critsweep.runner.store.versions import versions

_NFS_SECONDS = 90  # a client may remember for 60 s that a file did not exist


@dataclass(frozen=True)
class Preflight:
    """What the driver sees. Only it can have made `marker`, so a namesake folder does not pass."""

    marker: Path
    versions: dict[str, str]

    def check(self) -> str:
        """Raise unless this process sees the same. Returns where it runs, for the log."""
        host, root = socket.gethostname(), self.marker.parent
        if not os.access(self.marker, os.R_OK) or not os.access(root, os.W_OK):
            raise RunFailed(
                f"the worker on {host} cannot see or write {root}. "
                "Choose an --out folder on a file system that all nodes share."
            )
        here = versions()
        for name, version in self.versions.items():
            # Ray compares Python's version itself, and only the driver uses MLflow.
            if name not in ("python", "mlflow") and here.get(name) != version:
                raise RunFailed(
                    f"the worker on {host} has {name} {here.get(name, 'missing')}, and the driver "
                    f"has {version}. Use the same environment on all nodes."
                )
        return f"{host}, process {os.getpid()}"


@contextmanager
def preflight(root: Path) -> Iterator[Preflight]:
    marker = root / f".{uuid.uuid4().hex}{PARTIAL}"  # the next run clears it, if this one is killed
    marker.touch()
    try:
        yield Preflight(marker, versions())
    finally:
        marker.unlink(missing_ok=True)


def await_file(store: Store, key: str) -> None:
    """Return once the driver sees the file that a worker has just stored."""
    deadline = time.monotonic() + _NFS_SECONDS
    while not store.has(key):
        if time.monotonic() > deadline:
            raise RunFailed(f"a worker stored {store.path(key)}, but it cannot be read from here")
        for folder in store.path(key).parents[:3]:
            if folder.exists():
                os.scandir(folder).close()  # opening a folder makes NFS ask the server again
        time.sleep(0.05)
