"""The ways in which a folder's sweep may change without losing a result."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from critsweep.runner.config.models import defaults
from critsweep.runner.config.schema import Settings, SystemEntry
from critsweep.runner.config.sweep import Sweep
from critsweep.runner.config.system import System

_FREE = {"resources", "tracking", "systems"}  # the first two only say where to work


def conflict(old: Settings, new: Sweep) -> str | None:
    """The first field in which `new` would drop or alter a result of `old`."""
    pairs = [(key, was, getattr(new.settings, key)) for key, was in old if key not in _FREE]
    changes = [pair for pair in pairs if not _extends(*pair)]
    systems = {system.name: system for system in new.systems}
    chosen = all(method.chooses_sizes for method in new.methods if method.name in old.methods)
    chosen &= set(old.methods) <= {method.name for method in new.methods}
    for entry in old.systems:
        if (system := systems.get(entry.label)) is None:
            return f"systems: '{entry.label}' is no longer listed"
        changes += [(system.where + key, *rest) for key, *rest in _changes(entry, system, chosen)]
    return "{}: was {}, and is now {}".format(*changes[0]) if changes else None


def _changes(old: SystemEntry, after: System, chosen_sizes: bool) -> Iterator[Any]:
    # Compared with defaults filled in. The old model's file may be gone, so the new one serves.
    before, new = replace(after, entry=old), after.entry
    for key in [key for key in SystemEntry.model_fields if key != "name"]:
        filled = after.adaptive and key in ("range", "first_interval", "anchors", "sizes")
        was, now = (getattr(s if filled else s.entry, key) for s in (before, after))
        if key == "sizes" and not after.adaptive:  # by default, all that the files hold
            was, now = was or ("all" if now else ()), after.sizes
        elif key == "sizes" and chosen_sizes:
            was, now = old.sizes or (), new.sizes or ()
        if not _extends(key, was, now):
            yield key, was, now
    unset, earlier, later = defaults(after.model.definition), old.model_extra, new.model_extra
    assert earlier is not None and later is not None
    for key in earlier | later:
        if (was := earlier.get(key, unset.get(key))) != (now := later.get(key, unset.get(key))):
            yield key, was, now


def _extends(key: str, was: Any, now: Any) -> bool:
    match key:
        case "seeds" | "cpu_minutes":
            return now >= was
        case "methods" | "sizes" | "anchors":
            return set(was or ()) <= set(now or ())
        case "target_error":
            return was is None or (now is not None and now <= was)
        case "intervals":
            return was in ("first", now)
        case "anchor_scan" | "histogram_test" | "observable":
            return was in (None, now)
    return was == now
