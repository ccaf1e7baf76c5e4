"""A user's class, named as `file.py:Class`."""

import sys
import types
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from critsweep.runner.errors import BadInput, describe
from critsweep.runner.store.files import digest


@dataclass(frozen=True)
class Plugin:
    """It carries the file's source, so every worker runs the very code that named the work."""

    attribute: str
    source: bytes = field(repr=False)
    path: Path = field(compare=False)

    @property
    def fingerprint(self) -> str:
        return digest(self.attribute, self.source.hex())

    def load(self) -> Any:
        return getattr(_module(self.source, self.path), self.attribute)


def names_plugin(reference: str) -> bool:
    return ".py:" in reference or reference.endswith(".py")


def read_plugin(reference: str, base: Path, field_name: str) -> Plugin:
    file, _, attribute = reference.rpartition(":")
    if not file.endswith(".py"):
        raise BadInput(f"{field_name}: name the class too, as in {reference}:MyClass")
    try:
        plugin = Plugin(attribute, (base / file).read_bytes(), (base / file).resolve())
        plugin.load()
    except (Exception, SystemExit) as error:  # anything at all can go wrong in the user's code
        cause = describe(error, str((base / file).resolve()))
        raise BadInput(f"{field_name}: cannot load {reference}: {cause}") from error
    return plugin


@cache
def _module(source: bytes, path: Path) -> types.ModuleType:
    module = types.ModuleType(f"critsweep_plugin_{digest(source.hex())}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and numba's cache look it up there
    exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
    return module
