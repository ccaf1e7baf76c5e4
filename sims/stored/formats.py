"""Opening a file by its suffix, and finding the arrays in it."""

import csv
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from critsweep.sims.stored.binary import NO_PICKLES, Sliced, Zipped, header
from critsweep.sims.stored.errors import BadData, some
from critsweep.sims.stored.source import Source
from critsweep.sims.stored.text import Text

_HDF5 = {".h5", ".hdf5", ".hdf", ".he5"}
_PICKLES = {".pkl", ".pickle", ".pt", ".pth", ".joblib"}
_DAMAGE = (OSError, EOFError, ValueError, csv.Error, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
# Keeps a compressed chunk that spans many samples from being inflated again for each slice.
_CHUNK_CACHE = {"rdcc_nbytes": 128 << 20, "rdcc_nslots": 10_007}


@dataclass(frozen=True)
class Opened:
    """An open file. One that holds a single unnamed array has the key ''."""

    name: str
    all_keys: Callable[[], list[str]]
    find: Callable[[str], Source | None]
    mcising: dict[str, Any] = field(default_factory=dict)  # its settings for the lattice

    def source(self, key: str, option: str = "key") -> Source:
        found = self.find(key)
        if found is None:
            raise self.no_key(key, option)
        return found

    def no_key(self, key: str, option: str) -> BadData:
        keys = self.all_keys()
        if keys == [""]:
            return BadData(f"{self.name}: only .npz and HDF5 files have keys; drop `{option}`")
        problem = f"nothing matches '{key}'." if key else "which array is meant?"
        return BadData(f"{self.name}: {problem} Set `{option}`; it holds {some(keys) or 'none'}")


@contextmanager
def opened(base: Path, name: str, **text_options: Any) -> Iterator[Opened]:
    """Whatever goes wrong with the file while it is open is reported with its name."""
    with named_errors(name), ExitStack() as stack:
        yield _open(base / name, name, stack, text_options)


@contextmanager
def named_errors(name: str) -> Iterator[None]:
    try:
        yield
    except BadData:
        raise
    except _DAMAGE as error:
        raise BadData(f"{name}: cannot be read: {error}") from None


def _open(path: Path, name: str, stack: ExitStack, text_options: dict[str, Any]) -> Opened:
    suffix = path.suffix.lower()
    if _PICKLES & {part.lower() for part in path.suffixes[-2:]}:
        raise BadData(f"{name}: {NO_PICKLES}")
    if suffix in _HDF5:
        return _hdf5(path, name, stack)
    if suffix == ".npz":
        archive = stack.enter_context(zipfile.ZipFile(path))
        members = {m.removesuffix(".npy"): m for m in archive.namelist() if m.endswith(".npy")}
        return Opened(
            name,
            lambda: list(members),
            lambda k: Zipped(f"{name}[{k}]", archive, members[k]) if k in members else None,
        )
    only: Source
    if suffix == ".npy":
        with path.open("rb") as file:
            header(name, file)
        only = Sliced(name, np.load(path, mmap_mode="r", allow_pickle=False))
    else:
        only = Text(path, name, **text_options)
    return Opened(name, lambda: [""], {"": only}.get)


def _hdf5(path: Path, name: str, stack: ExitStack) -> Opened:
    import h5py  # slow to import, and most sweeps have no use for it

    file = stack.enter_context(h5py.File(path, "r", **_CHUNK_CACHE))

    def keys() -> list[str]:
        found: list[str] = []
        file.visititems(lambda k, item: found.append(k) if isinstance(item, h5py.Dataset) else None)
        return found

    def find(key: str) -> Source | None:
        if key and isinstance(dataset := file.get(key), h5py.Dataset):
            return Sliced(f"{name}[{key}]", dataset)
        parent, _, attribute = key.rpartition("/")
        owner = file.get(parent or "/")
        if attribute and owner is not None and attribute in owner.attrs:
            return Sliced(f"{name}[{key}]", np.asarray(owner.attrs[attribute]))
        return None

    settings = {}
    if any(key.startswith("T=") for key in file) and "metadata" in file:
        settings = json.loads(file["metadata"].attrs.get("config_json", "{}"))
    return Opened(name, keys, find, settings.get("lattice", {}))
