"""A hash of what an object does, where there is no file. Pickles differ in each process."""

import copyreg
import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Mapping
from functools import cached_property
from operator import methodcaller
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from critsweep.runner.store.files import digest

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def is_installed(value: Any) -> bool:
    """Whether a module, class or function comes from a package, and not from the user."""
    name = value.__name__ if isinstance(value, ModuleType) else value.__module__ or "builtins"
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    packaged = file.startswith(_LIBRARIES) or "site-packages" in file
    ours = name.partition(".")[0] == "critsweep"
    return name != "__main__" and (packaged or ours or name in sys.builtin_module_names)


def fingerprint(value: Any, within: tuple[int, ...] = ()) -> str:
    """It follows the code, the data and the globals that are used, but not lines or file names."""
    if id(value) in within:
        return "itself"

    def of(*parts: Any) -> str:
        return digest([fingerprint(part, (*within, id(value))) for part in parts])

    match value:
        case None | bool() | int() | float() | complex() | str():
            return repr(value)
        case bytes():
            return hashlib.sha256(value).hexdigest()
        case list() | tuple():
            return of(*value)
        case set() | frozenset():
            return digest(sorted(map(of, value)))
        case Mapping():
            return of(*value.items())
        case ModuleType() | FunctionType() | type() if is_installed(value):
            return value.__name__
        case ModuleType():
            return of(Path(value.__file__).read_bytes() if value.__file__ else value.__name__)
        case CodeType():
            return of(value.co_code, value.co_consts, value.co_names)
        case FunctionType():
            used = {name: value.__globals__.get(name) for name in _globals_used(value.__code__)}
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return of(value.__code__, value.__defaults__, value.__kwdefaults__, cells, used)
        case type():
            members = {k: v for k, v in vars(value).items() if _is_behaviour(k)}
            return of(value.__name__, value.__bases__, members)
    if isinstance(value, property | cached_property | staticmethod | classmethod):
        return of(*(getattr(value, name, None) for name in ("fget", "func", "__func__")))
    if inspect.isfunction(wrapped := getattr(value, "__wrapped__", None)):  # by numba or a cache
        return of(wrapped)
    if inspect.ismemberdescriptor(value):
        return value.__name__
    reduced = copyreg.dispatch_table.get(type(value), methodcaller("__reduce_ex__", 4))(value)
    return (
        of(reduced)
        if isinstance(reduced, str)
        else of(*reduced[:3], *map(list, filter(None, reduced[3:5])))
    )


def _is_behaviour(name: str) -> bool:
    """Not Python's own bookkeeping."""
    special = name.startswith(("__", "_abc_"))
    return not special or name in ("__init__", "__post_init__", "__call__", "__getattr__")


def _globals_used(code: CodeType) -> list[str]:
    inner = [
        name
        for each in code.co_consts
        if isinstance(each, CodeType)
        for name in _globals_used(each)
    ]
    return [op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"] + inner
