"""A NetCDF file's variables as arrays, as far as a cut file holds them."""

import math
import re
import struct
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from types import ModuleType
from typing import Any

import numpy as np

from keelwatch.errors import KeelwatchError, ReadError
from keelwatch.logs.recording import check_size
from keelwatch.logs.table.text import check_inflated
from keelwatch.logs.vehicle.assembly import LONGEST_ARRAY
from keelwatch.logs.vehicle.binary import checked_size
from keelwatch.support.extras import require
from keelwatch.support.types import Floats
from keelwatch.support.words import count, listing

HDF5 = b"\x89HDF\r\n\x1a\n"
_END_OF_FILE = {0: 40, 1: 44, 2: 28, 3: 28}
"""Where each version of HDF5's superblock gives the file's size."""
_HEAP, _HEAP_OBJECT = rb"GCOL\x01", struct.Struct("<H6xQ")
_MOST_MISSING = 2**28
"""Bytes that are made up for a cut file. A header that claims more is taken for damaged."""
_ONE_AT_A_TIME = Lock()
"""The C library is not thread-safe."""


@dataclass(frozen=True)
class Variable:
    """One numeric variable, without its dimensions of length 1."""

    dimensions: tuple[str, ...]
    values: Floats
    attributes: dict[str, Any]

    def text(self, attribute: str) -> str:
        """An attribute's words, or nothing."""
        return " ".join(str(self.attributes.get(attribute, "")).split())


def variables(path: Path, notes: list[str]) -> dict[str, Variable]:
    """The numeric variables of up to two dimensions, unpacked and with NaN for fill values. Groups add `name/`."""
    library = require("netCDF4", extra="gliders", purpose="Reading NetCDF")
    checked_size(path)
    data = path.read_bytes()
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            found, failed, missing = _attempt(library, path, data)
            if 0 < missing <= _MOST_MISSING:
                # What comes out the same whether the lost bytes are all zeros or all ones does not depend on them.
                found, failed, _ = _attempt(library, path, data + bytes(missing))
                other = _attempt(library, path, data + b"\xff" * missing)[0]
                found = {name: _agreed(found[name], other[name]) for name in found if name in other}
                notes.append("The file is cut short. The values that it still holds were read.")
        except KeelwatchError, MemoryError:
            raise
        except Exception as error:  # the library's own, and those of decoding a damaged name
            raise ReadError(
                f"{path.name} is a NetCDF file that is damaged, or cut before the end of its index ({error}). "
                "Fetch it again, or make it again from the glider's own files."
            ) from error
    if failed:
        notes.append(f"Left out {count(len(failed), 'damaged variable')}: {listing(failed, 4)}.")
    return found


def _attempt(library: ModuleType, path: Path, data: bytes) -> tuple[dict[str, Variable], list[str], int]:
    """The variables, the names of those that could not be read, and at most how many bytes the file lacks."""
    if data.startswith(HDF5) and (at := _END_OF_FILE.get(data[8])):
        missing = int.from_bytes(data[at : at + 8], "little") - len(data)
        if 0 < missing <= _MOST_MISSING:
            return {}, [], missing
        _check_heaps(data)
    found, failed = {}, []
    # From memory, because the library fetches a path that looks like a URL, and reads zeros past the end of a file.
    with library.Dataset("log.nc", memory=data) as dataset:
        dataset.set_auto_maskandscale(False)
        every = dict(_walk(dataset, ""))
        shapes = {name: each.shape for name, each in every.items()}
        sizes = {name: math.prod(shape) for name, shape in shapes.items()}
        wanted = [name for name, each in every.items() if _is_signal(each.dtype, shapes[name])]
        check_size(path.name, len(wanted), samples := sum(sizes[name] for name in wanted))
        check_inflated(path, 8 * samples)
        for name in wanted:
            try:
                found[name] = _unpacked(every[name], shapes[name], library.default_fillvals)
            except RuntimeError, OSError, AttributeError, IndexError, TypeError, ValueError:
                failed.append(name)
    return found, failed, 8 * sum(sizes.values()) if failed and not data.startswith(HDF5) else 0


def _check_heaps(data: bytes) -> None:
    """HDF5's global heaps have no checksum, and its library loops for ever over one whose sizes do not add up."""
    for heap in re.finditer(_HEAP, data):
        at, end = heap.start() + 16, heap.start() + int.from_bytes(data[heap.start() + 8 : heap.start() + 16], "little")
        while at + _HEAP_OBJECT.size <= end <= len(data):
            index, size = _HEAP_OBJECT.unpack_from(data, at)
            step = _HEAP_OBJECT.size + -(-size // 8) * 8 if index else size  # object 0 is the free space
            if not _HEAP_OBJECT.size <= step <= end - at:
                raise ValueError(f"a broken heap at byte {at:,}")
            at += step


def _walk(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    yield from ((prefix + name, variable) for name, variable in group.variables.items())
    for name, inner in group.groups.items():
        yield from _walk(inner, f"{prefix}{name}/")


def _is_signal(dtype: Any, shape: tuple[int, ...]) -> bool:
    """Text, spectra and images are not."""
    long = [size for size in shape if size != 1]
    small = len(long) < 2 or (len(long) == 2 and min(long) <= LONGEST_ARRAY)
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu" and small


def _unpacked(variable: Any, shape: tuple[int, ...], default_fills: dict[str, Any]) -> Variable:
    """A value outside `valid_range` is kept: it is what a failing sensor gives."""
    raw, attributes = np.asarray(variable[...]), variable.__dict__
    usual_fill = default_fills[raw.dtype.str[1:]] if raw.itemsize > 1 else []
    absent = np.isinf(raw)
    for fill in (attributes.get("_FillValue", usual_fill), attributes.get("missing_value", [])):
        for value in () if isinstance(fill, str) else np.ravel(fill).astype(raw.dtype):
            absent |= raw == value
    if attributes.get("_Unsigned") == "true" and raw.dtype.kind == "i":
        raw = raw.view(raw.dtype.str.replace("i", "u"))
    values = raw.astype(float, copy=False)
    if "scale_factor" in attributes or "add_offset" in attributes:
        values = values * float(attributes.get("scale_factor", 1)) + float(attributes.get("add_offset", 0))
    dimensions = tuple(name for name, size in zip(variable.dimensions, shape, strict=True) if size != 1)
    return Variable(dimensions, (np.where(absent, np.nan, values) if absent.any() else values).squeeze(), attributes)


def _agreed(one: Variable, other: Variable) -> Variable:
    return replace(one, values=np.where(one.values == other.values, one.values, np.nan))
