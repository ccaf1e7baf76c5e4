"""Arrays in .npy, .npz and HDF5 files, read a slice at a time."""

import math
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.lib.recfunctions import structured_to_unstructured

from critsweep.sims.stored.errors import BadData
from critsweep.sims.stored.source import Block, rows_at_once

LARGEST_UNSTREAMED = 1 << 30
NO_PICKLES = "pickles are never loaded, as they can run code; save plain arrays of numbers"


def _check_type(name: str, dtype: np.dtype) -> None:
    if dtype.hasobject:
        raise BadData(f"{name}: holds Python objects; {NO_PICKLES}")
    if any(dtype[name].kind not in "biuf" for name in dtype.names or ()):
        raise BadData(f"{name}: holds {dtype}, where every field must be one real number")
    if dtype.kind not in "biuf" and not dtype.names:
        raise BadData(f"{name}: holds {dtype}, not real numbers")


def _plain(data: Any) -> np.ndarray:
    return structured_to_unstructured(data, float) if data.dtype.names else np.asarray(data)


def header(name: str, file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, Fortran order and type of a .npy stream, which is left at its first value."""
    old = npy.read_magic(file) == (1, 0)
    shape, fortran, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    _check_type(name, dtype)
    return shape, fortran, dtype


@dataclass(frozen=True)
class Sliced:
    """Anything that is indexed like an array: a memory map or an HDF5 dataset."""

    name: str
    array: Any

    def __post_init__(self) -> None:
        _check_type(self.name, self.array.dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return (0,) if self.array.shape is None else self.array.shape

    @property
    def names(self) -> list[str]:
        """Of a record's fields, which are read as columns."""
        return list(self.array.dtype.names or ())

    def blocks(self, lead: int, stride: int = 1) -> Iterator[Block]:
        if lead == 0:
            yield Block(_plain(self.array[...])[None], self.name, None)
            return
        length, span = self.shape[lead - 1], stride * rows_at_once(self.shape[lead:])
        for done, outer in enumerate(np.ndindex(self.shape[: lead - 1])):
            for start in range(0, length, span):
                part = slice(start, min(start + span, length), stride)
                rows = range(done * length + 1, (done + 1) * length + 1)[part]
                yield Block(_plain(self.array[(*outer, part)]), self.name, rows)


class Zipped:
    """A member of a .npz file. NumPy would load it whole; this decompresses it as it goes."""

    def __init__(self, name: str, archive: zipfile.ZipFile, member: str) -> None:
        self.name, self._archive, self._member = name, archive, member
        with archive.open(member) as file:
            self.shape, self._fortran, self._dtype = header(name, file)
            self._start = file.tell()
        self.names = list(self._dtype.names or ())

    def blocks(self, lead: int, stride: int = 1) -> Iterator[Block]:
        count, sample = math.prod(self.shape[:lead]), self.shape[lead:]
        each = math.prod(sample) * self._dtype.itemsize
        with self._archive.open(self._member) as file:
            if self._fortran or lead == 0:
                if count * each > LARGEST_UNSTREAMED:
                    raise BadData(
                        f"{self.name}: an array in Fortran order cannot stream from a .npz file, "
                        "and this is over the limit of 1 GiB. Save it as .npy, or in C order."
                    )
                whole = npy.read_array(file, allow_pickle=False)
                yield from Sliced(self.name, whole).blocks(lead, stride)
                return
            step = rows_at_once(sample) if stride == 1 else 1
            for start in range(0, count, step * stride):
                rows = range(start + 1, min(start + step, count) + 1)
                file.seek(self._start + start * each)  # only ever forwards
                data = np.frombuffer(file.read(len(rows) * each), self._dtype)
                yield Block(_plain(data.reshape(len(rows), *sample)), self.name, rows)
