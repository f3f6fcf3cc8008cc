"""A DataFlash log as Mission Planner writes it in text (.log), packed back into its records."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from struct import pack

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.marine.lines import skipped_lines, whole_lines
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.logs.vehicle import dataflash
from keelwatch.logs.vehicle.binary import PADDING, Bytes, at_every_byte, checked_size
from keelwatch.logs.vehicle.dataflash_formats import FMT, HEADER, SCALES, Format, declared_formats, record_size
from keelwatch.support.types import Bools, Floats

_MARKER = b"\xa3\x95"
_TEXT = "nNZ"
_NOT_NUMBERS = _TEXT + "Ma"
"""A mode is written by its name, and an array in brackets."""
_PASSED_OVER = ("FMT", "FILE")
"""The first is read apart. The second holds the bytes of other files."""


def read(path: Path, options: ReadOptions) -> Recording:
    """Read the text to the channels of the .BIN file that it came from."""
    checked_size(path)
    notes: list[str] = []
    formats: dict[str, tuple[int, Format]] = {}
    parts, damaged = [], 0
    for block in whole_lines(path, notes):
        lines = block.decode(errors="replace").replace("\r", "").replace("\0", "").split("\n")
        by_name: dict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(lines):
            by_name[line[: line.find(",")]].append(number)
        for number in by_name["FMT"]:
            declaration = _declaration(lines[number])
            parts.append(np.frombuffer(declaration, dtype=np.uint8))
            for kind, layout in declared_formats([declaration] if declaration else []).items():
                formats.setdefault(layout.name, (kind, layout))
        sizes, tables = np.zeros(len(lines), dtype=np.intp), []
        for name, numbers in by_name.items():
            if name in _PASSED_OVER:
                continue
            if name not in formats:
                damaged += sum(bool(lines[number].strip()) for number in numbers)
                continue
            rows, sound = _records(*formats[name], [lines[number] for number in numbers])
            damaged += len(numbers) - int(np.count_nonzero(sound))
            sizes[kept := np.array(numbers)[sound]] = rows.shape[1]
            tables.append((kept, rows[sound]))
        starts, packed = np.cumsum(sizes) - sizes, np.zeros(sizes.sum() + PADDING, dtype=np.uint8)
        for kept, rows in tables:
            at_every_byte(packed, f"V{rows.shape[1]}")[starts[kept]] = rows.view(f"V{rows.shape[1]}")[:, 0]
        parts.append(packed[:-PADDING])
    if not any(layout.timed for _, layout in formats.values()):
        raise ReadError(
            f"{path.name} is an ArduPilot text log that declares no record with a TimeUS field. "
            "Check that it is from 2015 or later and that its start is not missing, or give its .BIN file."
        )
    notes += skipped_lines(damaged, "they are damaged, or of a type that the log does not declare")
    return dataflash.decode(path, np.concatenate([*parts, np.zeros(PADDING, dtype=np.uint8)]), options, notes)


def _declaration(line: str) -> bytes:
    """An FMT record, or nothing if the line is damaged."""
    with suppress(ValueError, KeyError):
        _, kind, _, name, codes, columns = line.replace(" ", "").encode().split(b",", 5)
        head = bytes([*_MARKER, FMT, int(kind), record_size(codes.decode())])
        return head + pack("4s16s64s", name, codes, columns)
    return b""


def _records(kind: int, layout: Format, lines: Sequence[str]) -> tuple[Bytes, Bools]:
    """Lines of one type as records, with shape (n, size), and which of them could be read."""
    records = np.zeros(len(lines), layout.dtype)
    numeric = [place for place, code in enumerate(layout.codes) if code not in _NOT_NUMBERS]
    width = len(layout.codes)
    cells: list[list[str]] = []
    if len(numeric) < width:
        # A message may hold commas, and is the last field.
        cells = [line.split(",", width)[1:] for line in lines]
        cells = [row if len(row) == width else ["?"] * width for row in cells]
        lines = [",".join(["", *(row[place] for place in numeric)]) for row in cells]
    numbers, sound = _numbers(lines, len(numeric))
    with np.errstate(invalid="ignore", over="ignore"):
        for place, values in zip(numeric, numbers.T, strict=True):
            column = records[layout.columns[place]]
            column[:] = values if column.dtype.kind == "f" else np.rint(values / SCALES.get(layout.codes[place], 1))
    for place, (name, code) in enumerate(zip(layout.columns, layout.codes, strict=True)):
        if code in _TEXT:
            records[name] = [row[place].strip().encode() for row in cells]
        elif code == "M":
            given = records["ModeNum"].tolist() if "ModeNum" in layout.columns else [0] * len(cells)
            modes = zip((row[place].strip() for row in cells), given, strict=True)
            records[name] = [int(mode) % 256 if mode.isdecimal() else number for mode, number in modes]
    rows = records.view(np.uint8).reshape(len(lines), -1)
    rows[:, :HEADER] = [*_MARKER, kind]
    return rows, sound


def _numbers(lines: Sequence[str], width: int) -> tuple[Floats, Bools]:
    """The numbers after each line's first field, and which lines have just that many."""
    if sum(line.count(",") for line in lines) == width * len(lines):
        with suppress(ValueError):
            table = (
                np.loadtxt(lines, delimiter=",", usecols=range(1, width + 1), comments=None, ndmin=2)
                if width
                else np.zeros((len(lines), 0))
            )
            return table, np.ones(len(lines), dtype=bool)
    if len(lines) == 1:
        return np.zeros((1, width)), np.zeros(1, dtype=bool)
    # Halving finds the few bad lines at little cost to the rest.
    tables, sound = zip(
        _numbers(lines[: len(lines) // 2], width), _numbers(lines[len(lines) // 2 :], width), strict=True
    )
    return np.concatenate(tables), np.concatenate(sound)
