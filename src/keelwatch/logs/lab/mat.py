"""MATLAB files, up to version 7."""

import math
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.mission import join_tables
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording, check_size, name_key
from keelwatch.logs.table.clock import find_clock
from keelwatch.logs.table.columns import Table
from keelwatch.support.types import Floats
from keelwatch.support.words import listing

_RATE_NAMES = ("fs", "samplerate", "samplingrate", "samplingfrequency")
_Vectors = dict[int, dict[str, Floats]]
"""Vectors by length, then by name."""


def read(path: Path, options: ReadOptions) -> Recording:
    """Read the numeric arrays. Those of one length share the clock that stands beside them, or a rate such as `fs`."""
    notes: list[str] = []
    variables = _load(path, notes)
    rates = (value for name, value in variables.items() if name_key(name) in _RATE_NAMES)
    stated = next((rate for rate in rates if isinstance(rate, int | float) and 0 < rate < math.inf), None)
    if stated and (options.rate is None or options.clocks is not None):
        # Like a remembered rate, it gives way to a clock.
        options = replace(options, rate=float(stated), clocks=options.clocks or {})
    tables: list[tuple[str, Table]] = []
    skipped: list[str] = []
    for length, vectors in sorted(_gather(variables, "", tables, skipped, options).items(), reverse=True):
        table = Table(path.name, list(vectors), list(vectors.values()))
        # A rate is that of the longest arrays. Shorter ones with no clock are settings or results.
        if tables:
            skipped += vectors
        else:
            tables.append((f"{length} rows", table))
    if skipped:
        notes.append(
            f"Left out, as they are not numeric arrays with a clock: {listing(skipped)}. "
            "MATLAB's tables and timeseries must be saved as plain arrays or structs."
        )
    return join_tables([(label, replace(table, name=path.name)) for label, table in tables], path.name, options, notes)


def _load(path: Path, notes: list[str]) -> dict[str, Any]:
    """The variables, one at a time, so that a cut file gives up those before the cut."""
    from scipy.io import loadmat, matlab

    variables: dict[str, Any] = {}
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            version = matlab.matfile_version(file)[0]
            if version == 2:
                raise ValueError("version 7.3 is HDF5")
            parts = [part for _, part in matlab.varmats_from_mat(file)] if version else [file]
        except Exception as error:  # SciPy lets through whatever a damaged file causes
            raise ReadError(f"Cannot read {path} as a MAT file: {error}. Save it in MATLAB with -v7.") from error
        sizes = []
        for part in parts:
            with suppress(Exception):
                sizes += [math.prod(shape) for _, shape, _ in matlab.whosmat(part)]
        check_size(path.name, len(sizes), sum(sizes))
        for number, part in enumerate(parts, 1):
            try:
                variables |= loadmat(part, simplify_cells=True)
            except MemoryError:
                raise
            except Exception:
                notes.append(f"Variable {number} is cut or damaged, and is lost with any that followed the cut.")
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _gather(
    struct: Mapping[str, Any], prefix: str, tables: list[tuple[str, Table]], skipped: list[str], options: ReadOptions
) -> _Vectors:
    """Add a struct's vectors to `tables` where they have a clock. Returns the others, for the struct around it."""
    found: _Vectors = {}
    for field, value in struct.items():
        name = prefix + field
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = _from_struct_array(value)
        if isinstance(value, dict):
            for length, vectors in _gather(value, f"{name}.", tables, skipped, options).items():
                found.setdefault(length, {}).update(vectors)
        elif type(value) is np.ndarray and value.dtype.kind in "fiub" and value.ndim in (1, 2) and value.size > 1:
            matrix = value.reshape(len(value), -1)
            matrix = matrix.T if matrix.shape[0] >= matrix.shape[1] else matrix
            check_size(name, len(matrix))
            names = [f"{name}[{i}]" for i in range(len(matrix))] if value.ndim == 2 else [name]
            found.setdefault(matrix.shape[1], {}).update(zip(names, matrix.astype(float, order="C"), strict=True))
        elif not isinstance(value, str | int | float):
            skipped.append(value["s0"][0].decode() if field == "None" else name)
    for length, vectors in list(found.items()):
        local = {name.removeprefix(prefix): values for name, values in vectors.items()}
        named = [name for name in local if name_key(options.time or "") in (name_key(name), name_key(prefix + name))]
        if clock := named[0] if named else find_clock(local, dict.fromkeys(local, "")):
            title = options.time if named and options.time else clock
            headers = [title if name == clock else prefix + name for name in local]
            tables.append(
                (prefix.rstrip(".") or f"{length} rows", Table("", headers, list(found.pop(length).values())))
            )
    return found


def _from_struct_array(items: list[dict[str, Any]]) -> dict[str, Any]:
    """One struct for each sample becomes a vector for each field. Otherwise each is named by its label or place."""
    if all(isinstance(value, int | float | str) for item in items for value in item.values()):
        return {field: np.array([item.get(field, np.nan) for item in items]) for field in items[0]}
    labels = [item["label"] if isinstance(item.get("label"), str) else str(i) for i, item in enumerate(items)]
    return dict(zip(labels if len(set(labels)) == len(items) else map(str, range(len(items))), items, strict=True))
