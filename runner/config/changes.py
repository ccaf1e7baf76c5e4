"""The ways in which a folder's sweep may change without losing a result."""

from dataclasses import replace
from typing import Any

from critsweep.models.methods import ORDER_PARAMETER
from critsweep.runner.config.schema import Sweep
from critsweep.runner.config.sweep import systems_of

# Changing these costs no result: they say where to work.
_FREE = {"resources", "tracking", "systems"}


def conflict(old: Sweep, new: Sweep) -> str | None:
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
