"""Files are the truth: work is named by a hash of what determines it, and done if its file is."""

import hashlib
import json
import os
import struct
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

FORMAT = 1
PARTIAL = ".partial"


def digest(*identity: Any) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:24]


def stream(*identity: Any) -> np.random.Generator:
    """Random numbers that depend on nothing else: not on the worker, the order or a retry."""
    return np.random.default_rng(np.random.SeedSequence(int(digest(*identity), 16)))


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary name, and rename it to `path` once it is wholly on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomically(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


@dataclass(frozen=True)
class Store:
    """Named arrays with a JSON note, one .npz file a key. A key reads `kind/hash`."""

    root: Path

    def path(self, key: str) -> Path:
        return self.root / "store" / f"{key}.npz"

    def has(self, key: str) -> bool:
        # A zip file's index comes last, so a truncated file fails this and is made again.
        return zipfile.is_zipfile(self.path(key))

    def listing(self) -> list[tuple[str, int, int]]:
        """Changes if any file is added, lost, cut short or written again."""
        found = ((path.name, path.stat()) for path in self.root.glob("store/*/*.npz"))
        return sorted((name, stat.st_size, stat.st_mtime_ns) for name, stat in found)

    def save(self, key: str, note: Any, **arrays: Any) -> None:
        with atomically(self.path(key)) as temporary, temporary.open("wb") as file:
            np.savez(file, note=json.dumps(note).encode(), **arrays)

    def read(self, key: str, *names: str) -> tuple[Any, dict[str, np.ndarray]]:
        """The note, and those of the named arrays that the file holds."""
        with np.load(self.path(key)) as file:
            return json.loads(file["note"].item()), {n: file[n] for n in names if n in file}

    def note(self, key: str) -> Any:
        return self.read(key)[0]

    def load(self, key: str, *names: str) -> dict[str, np.ndarray]:
        return self.read(key, *names)[1]

    def mapper(self, key: str, name: str) -> Callable[[], np.ndarray]:
        """What maps a stored array into memory. Each map holds a file open, so keep none."""
        with self.path(key).open("rb") as file:
            # np.load cannot map inside an archive. A member's header ends with two lengths.
            file.seek(zipfile.ZipFile(file).getinfo(f"{name}.npy").header_offset + 26)
            file.seek(sum(struct.unpack("<HH", file.read(4))), os.SEEK_CUR)
            np.lib.format.read_magic(file)
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
            order: Any = "F" if fortran else "C"
            return partial(np.memmap, self.path(key), dtype, "r", file.tell(), shape, order)
