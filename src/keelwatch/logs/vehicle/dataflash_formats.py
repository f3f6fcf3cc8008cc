"""The layouts and units that a DataFlash log declares for its own records."""

import re
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keelwatch.logs.vehicle.binary import Bytes, Field, records, text
from keelwatch.support.types import Ints

HEADER = 3
"""Two marker bytes and the record's type."""
FMT, FMT_SIZE = 128, 89
"""The type of the records that declare the others."""

_TYPES = {
    "b": "i1", "B": "u1", "M": "u1", "h": "<i2", "H": "<u2", "i": "<i4", "I": "<u4", "q": "<i8", "Q": "<u8",
    "g": "<f2", "f": "<f4", "d": "<f8", "c": "<i2", "C": "<u2", "e": "<i4", "E": "<u4", "L": "<i4",
    "n": "S4", "N": "S16", "Z": "S64", "a": "V64",
}  # fmt: skip
SCALES = {"c": 0.01, "C": 0.01, "e": 0.01, "E": 0.01, "L": 1e-7}
_PREFIXES = {1e-1: "d", 1e-2: "c", 1e-3: "m", 1e-6: "u", 1e-9: "n"}
_UNIT_NAMES = {"UNKNOWN": "", "instance": "", "degheading": "deg", "deglatitude": "deg", "deglongitude": "deg"}
_INSTANCE_NAMES = ("Instance", "Inst", "I", "C", "IMU")
"""For logs whose units are lost: what a record's first field is called when it is an instance."""
_SENTINELS = {r"(RCOU|RCO\d|RCIN|RCI2)\.C\d+": (0,), r"BAT\.RemPct": (255,)}


@dataclass(frozen=True)
class Format:
    """One type of record."""

    name: str
    size: int
    codes: str
    columns: tuple[str, ...]

    @property
    def dtype(self) -> np.dtype[np.void]:
        """A whole record, with its header."""
        return np.dtype([("", f"V{HEADER}"), *zip(self.columns, map(_TYPES.__getitem__, self.codes), strict=True)])

    def place(self, column: str) -> tuple[str, int]:
        """A column's type and its offset in the record."""
        index = self.columns.index(column)
        return _TYPES[self.codes[index]], record_size(self.codes[:index])

    @property
    def timed(self) -> bool:
        """Whether it starts with the microseconds since boot."""
        return (self.columns[0], self.codes[0]) == ("TimeUS", "Q")

    def rows(self, buffer: Bytes, starts: Ints) -> NDArray[Any]:
        """Some records as a structured array."""
        return records(buffer, starts, self.size).view(self.dtype)[:, 0]


def declared_formats(declarations: Iterable[bytes]) -> dict[int, Format]:
    """The formats, by record type, in those FMT records that make sense. The first for a type stands."""
    formats: dict[int, Format] = {}
    for raw in declarations:
        kind, size, *texts = struct.unpack_from("BB4s16s64s", raw, HEADER)
        name, codes, columns = map(text, texts)
        if kind in formats or not (re.fullmatch(r"\w+", name, re.ASCII) and codes and set(codes) <= set(_TYPES)):
            continue
        # The 64 bytes may cut the list of names short, and scripts may give one name twice.
        given = (columns.replace(" ", "").split(",") + [""] * len(codes))[: len(codes)]
        labels = [label if label and label not in given[:i] else f"{label}#{i}" for i, label in enumerate(given)]
        if size == record_size(codes):
            formats[kind] = Format(name, size, codes, tuple(labels))
    return formats


@dataclass(frozen=True)
class Units:
    """What the UNIT, MULT and FMTU records say."""

    labels: Mapping[str, str]
    multipliers: Mapping[str, float]
    by_type: Mapping[int, tuple[str, str]]
    """For each column, a key into `labels` and one into `multipliers`."""

    def instance(self, kind: int, layout: Format) -> str | None:
        """The column that tells a record's interleaved sensors apart."""
        if layout.name == "CESC" and "Id" in layout.columns:  # firmware 4.0's CAN ESCs, which it may leave unmarked
            return "Id"
        if kind in self.by_type:
            marked = (
                column for column, unit in zip(layout.columns, self.by_type[kind][0], strict=False) if unit == "#"
            )
            return next(marked, None)
        return layout.columns[1] if layout.codes[1:2] == "B" and layout.columns[1] in _INSTANCE_NAMES else None

    def fields(self, kind: int, layout: Format) -> list[Field]:
        """The columns that become channels."""
        units, multipliers = self.by_type.get(kind, ("", ""))
        instance = self.instance(kind, layout)
        fields = []
        for index, (column, code) in enumerate(zip(layout.columns, layout.codes, strict=True)):
            if index and column != instance and code not in "nNZa":
                multiplier = 1.0 if code in SCALES else self.multipliers.get(multipliers[index : index + 1], 1.0)
                unit = _unit(self.labels.get(units[index : index + 1], ""), multiplier)
                masks = (values for name, values in _SENTINELS.items() if re.fullmatch(name, f"{layout.name}.{column}"))
                fields.append(Field(column, *layout.place(column), unit, SCALES.get(code, 1.0), next(masks, ())))
        return fields


def record_size(codes: str) -> int:
    """The bytes in a record whose fields have these codes."""
    return HEADER + sum(np.dtype(_TYPES[code]).itemsize for code in codes)


def _unit(label: str, multiplier: float) -> str:
    """Values stay as ArduPilot's own tools show them, so the multiplier goes into the unit: `mAh`."""
    label = _UNIT_NAMES.get(label, label)
    if not label or multiplier in (0, 1):
        return label
    return _PREFIXES.get(float(f"{multiplier:.3g}"), f"{multiplier:g} ") + label
