"""The output folder: whose it is, who is writing to it, and how far they have got."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner.errors import BadInput
from critsweep.runner.schema import Sweep
from critsweep.runner.store import FORMAT, PARTIAL, read_json, write_json
from critsweep.runner.systems import systems_of

SWEEP, RECORD, PROGRESS, RESULT = "sweep.json", "record.json", "progress.json", "result.json"
REPORT, LOG, _LOCK = "report.html", "run.log", ".lock"

# Changing these costs no result: they say where to work.
_FREE = {"resources", "tracking", "systems"}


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
            if conflict := _conflict(Sweep.model_validate(owner["sweep"]), sweep):
                raise BadInput(
                    f"{conflict}. {root} holds another sweep's results, which can be added to but "
                    "not replaced. Choose another folder with --out."
                )
        for leftover in root.rglob(f".*{PARTIAL}*"):
            leftover.unlink()
        write_json(root / SWEEP, {"format": FORMAT, "id": folder_id, "sweep": public(sweep)})
        yield folder_id


def _conflict(old: Sweep, new: Sweep) -> str | None:
    """The first field in which `new` would drop or alter a result of `old`."""
    pairs = [(key, value, getattr(new, key)) for key, value in old if key not in _FREE]
    current = {system.name: system for system in systems_of(new)}
    for entry in old.systems:
        if (after := current.get(entry.label)) is None:
            return f"systems: '{entry.label}' is no longer listed"
        # Compared with defaults filled in. The old model's file may be gone, so the new one serves.
        before = replace(after, entry=entry)
        for key in {**dict(entry), **dict(after.entry)}:
            was, now = (getattr(s, key, getattr(s.entry, key, None)) for s in (before, after))
            if key == "range" and entry.files:  # whose default follows the files
                was, now = entry.range, after.entry.range
            if key == "sizes" and old.methods == [ORDER_PARAMETER]:  # which chooses its own
                was, now = entry.sizes or (), after.entry.sizes or ()
            pairs.append((after.where + key, was, now))
    for field, was, now in pairs:
        if not _extends(field.rpartition(".")[2], was, now):
            return f"{field}: was {was}, and is now {now}"
    return None


def _extends(key: str, was: Any, now: Any) -> bool:
    match key:
        case "seeds" | "cpu_minutes":
            return now >= was
        case "methods" | "sizes" | "anchors":
            return set(was) <= set(now)
        case "target_error":
            return was is None or (now is not None and now <= was)
        case "intervals":
            return was in ("first", now)
        case "anchor_scan" | "histogram_test":
            return was in (None, now)
    return was == now


def finished(root: Path, owner: dict[str, Any]) -> bool:
    """Whether the results are those of the sweep last started here."""
    written = (root / RESULT).exists() and (root / RECORD).exists()
    return written and read_json(root / RECORD)["sweep"] == owner["sweep"]
