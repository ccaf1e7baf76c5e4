"""The output folder: whose it is, who is writing to it, and how far they have got."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from critsweep.runner.config.changes import conflict
from critsweep.runner.config.schema import Sweep
from critsweep.runner.errors import BadInput
from critsweep.runner.store.files import FORMAT, PARTIAL, read_json, write_json

SWEEP, RECORD, PROGRESS, RESULT = "sweep.json", "record.json", "progress.json", "result.json"
REPORT, ESTIMATES, FIGURES = "report.html", "estimates.csv", "figures"
LOG, _LOCK = "run.log", ".lock"


def public(sweep: Sweep) -> dict[str, Any]:
    """The sweep as it is stored and shown, less the tracking address, which may hold a password."""
    return sweep.model_dump(mode="json", exclude={"tracking": {"uri"}}, exclude_none=True)


def read_owner(root: Path) -> dict[str, Any]:
    """The sweep that a folder belongs to, and the folder's id."""
    try:
        owner = read_json(root / SWEEP)
        version = owner["format"]
    except (OSError, ValueError, KeyError, TypeError):
        raise BadInput(f"{root} is not a critsweep output folder") from None
    if version > FORMAT:
        raise BadInput(f"{root} was written by a newer critsweep. Upgrade to open it.")
    return owner


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """The operating system holds the lock, so a killed run cannot leave a stale one."""
    try:
        held = FileLock(root / _LOCK).acquire(timeout=0.5)  # `status` takes it for an instant
    except Timeout:
        raise BadInput(f"another run is writing to {root}") from None
    with held:
        yield


def in_use(root: Path) -> bool:
    try:
        with locked(root):
            return False
    except BadInput:
        return True


@contextmanager
def claimed(root: Path, sweep: Sweep) -> Iterator[str]:
    """Take a folder for a sweep, unless that would overwrite something. Yields the folder's id."""
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"--out: cannot use {root}: {error.strerror}") from None
    if (
        any(not path.name.startswith(".") for path in root.iterdir())
        and not (root / SWEEP).exists()
    ):
        raise BadInput(f"--out: {root} already holds other files. Choose a new or empty folder.")
    with locked(root):
        folder_id = uuid.uuid4().hex
        if (root / SWEEP).exists():
            owner = read_owner(root)
            folder_id = owner["id"]
            if reason := conflict(Sweep.model_validate(owner["sweep"]), sweep):
                raise BadInput(
                    f"{reason}. {root} holds another sweep's results, which can be added to but "
                    "not replaced. Choose another folder with --out."
                )
        for leftover in root.rglob(f".*{PARTIAL}*"):
            leftover.unlink()
        write_json(root / SWEEP, {"format": FORMAT, "id": folder_id, "sweep": public(sweep)})
        yield folder_id


def finished(root: Path, owner: dict[str, Any]) -> bool:
    """Whether the results are those of the sweep last started here."""
    written = (root / RESULT).exists() and (root / RECORD).exists()
    return written and read_json(root / RECORD)["sweep"] == owner["sweep"]
