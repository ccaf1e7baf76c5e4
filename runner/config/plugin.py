"""A user's class or function: named as `file.py:Class`, or passed from Python."""

import inspect
import sys
import types
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from critsweep.runner.config.fingerprint import fingerprint, is_installed
from critsweep.runner.errors import BadInput
from critsweep.runner.store.files import digest
from critsweep.sims.model import describe


@dataclass(frozen=True)
class Plugin:
    """It carries the code, so every worker runs the very code that named the work."""

    name: str
    fingerprint: str
    source: str = field(compare=False)  # the file's path
    code: bytes = field(compare=False, repr=False)  # the file's text

    def load(self) -> Any:
        return getattr(_module(self.code, self.source), self.name)


@dataclass(frozen=True)
class Passed(Plugin):
    """A class, an instance or a function, whose `code` is its pickle."""

    # Unpickling a class in the process that defined it would rebind its methods' globals.
    original: Any = field(default=None, compare=False, repr=False)

    def load(self) -> Any:
        return _unpickled(self.code) if self.original is None else self.original

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"original": None}


def names_plugin(reference: object) -> bool:
    return not isinstance(reference, str) or ".py:" in reference or reference.endswith(".py")


def plugin_of(reference: Any, base: Path, where: str) -> Plugin:
    if isinstance(reference, Plugin):
        return reference
    if not isinstance(reference, str):
        return _passed(reference, where)
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py"):
        raise BadInput(f"{where}: name the class or function too, as in {reference}:MyClass")
    path = (base / file).resolve()
    try:
        code = path.read_bytes()
        plugin = Plugin(name, digest(name, code.hex()), str(path), code)
        plugin.load()
    except (Exception, SystemExit) as error:  # anything at all can go wrong in the user's code
        raise BadInput(f"{where}: cannot load {reference}: {describe(error, str(path))}") from error
    return plugin


def _passed(original: Any, where: str) -> Passed:
    import cloudpickle

    kind: Any = original if isinstance(original, type | types.FunctionType) else type(original)
    if kind.__module__ == "builtins":
        raise BadInput(f"{where}: expected a name, a class or an instance (got {original!r:.80})")
    if not is_installed(kind) and kind.__module__ in sys.modules:
        cloudpickle.register_pickle_by_value(sys.modules[kind.__module__])
    methods = [method for _, method in inspect.getmembers(kind, inspect.isfunction)]
    files = [m.__code__.co_filename for m in methods if m.__name__ in ("sample", "layers")]
    try:
        code = cloudpickle.dumps(original)
        return Passed(kind.__name__, fingerprint(original), "".join(files[:1]), code, original)
    except Exception as error:
        raise BadInput(f"{where}: {kind.__name__} cannot be sent to workers: {error}") from error


@cache
def _module(code: bytes, source: str) -> types.ModuleType:
    module = types.ModuleType(f"critsweep_plugin_{digest(code.hex())}")
    module.__file__ = source
    sys.modules[module.__name__] = module  # dataclasses and numba's cache look it up there
    exec(compile(code, source, "exec", dont_inherit=True), module.__dict__)
    return module


@cache
def _unpickled(code: bytes) -> Any:
    import cloudpickle

    return cloudpickle.loads(code)
