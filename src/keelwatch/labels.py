"""The labels file: a table that says which logs show which fault, how badly and when."""

import os
import re
from pathlib import Path
from unicodedata import normalize

import polars as pl

from keelwatch.errors import KeelwatchError, ReadError
from keelwatch.examples import Example, Labels, Span, logs_at
from keelwatch.logs import read_cells
from keelwatch.logs.options import TICKS_PER_SECOND
from keelwatch.logs.table.cells import MISSING, decimal_mark, is_number, numbers
from keelwatch.logs.table.header import COMMENT, TOTAL
from keelwatch.logs.table.names import is_unit
from keelwatch.methods.finding import HEALTHY
from keelwatch.support.words import listing

# A header belongs to the first column that has one of its words, so "fault start" is a start.
_COLUMNS = {
    "severity": {"severity"},
    "start": {"start", "onset", "begin"},
    "end": {"end", "stop"},
    "group": {"group"},
    "file": {"file", "files", "filename", "filepath", "path", "log", "logfile"},
    "fault": {"fault", "faults", "label", "condition", "class"},
}
_UNITS = TICKS_PER_SECOND | {"sec": 1.0, "seconds": 1.0, "minutes": 1 / 60, "hours": 1 / 3600, "ss": 1.0}
_NO_FAULT = (HEALTHY, "normal", "nominal", "ok", "none", "no fault")
_CONTROL_CODES = re.compile(r"\x1b\[[\d;]*m|\x00")
_CLOCK = re.compile(r"(?:1899-12-3[01] )?(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
"""A workbook's cell in a format such as mm:ss comes as a time on the day before its calendar begins."""


def read_labels(path: str | os.PathLike[str]) -> Labels:
    """Read a table with the columns file and fault, and optionally severity, start, end and group.

    A file is a log, a folder or a glob, relative to the table. Times are seconds from the log's start,
    or `m:ss`, or `h:mm:ss`. A row whose fault is "healthy" names a healthy mission.
    """
    table = _Table(Path(path))
    labels = Labels([], [], [table.path])
    spellings: dict[str, str] = {}
    columns = table.text("file"), table.text("fault"), table.text("group"), table.numbers("severity")
    for row, file, fault, group, severity, start, end in zip(
        table.rows, *columns, table.seconds("start"), table.seconds("end"), strict=True
    ):
        fault = " ".join(normalize("NFKC", _CONTROL_CODES.sub("", fault)).split()).removesuffix(".")
        key = fault.casefold()
        try:
            if not file or (key in MISSING and key not in _NO_FAULT):
                raise ReadError("It needs both a file and a fault. Write healthy where there is no fault.")
            if any(row[len(table.header) :]):
                raise ReadError("It has more cells than the header. Put any cell that holds a comma in quotes.")
            for log in logs_at(file.replace("\\", "/"), table.path.parent, skip=table.path):
                labels.paths.append(log)
                if key in _NO_FAULT:
                    labels.healthy.append(Span(log, start=start, end=end, group=group or None))
                else:
                    name = spellings.setdefault(key, fault)
                    example = Example(log, name, severity=severity, start=start, end=end, group=group or None)
                    labels.examples.append(example)
        except KeelwatchError as error:
            raise ReadError(f'{path}, in the row "{listing(filter(None, row))}": {error}') from error
    return labels


class _Table:
    """The rows under the first row that names a file column and a fault column."""

    def __init__(self, path: Path) -> None:
        self.path = path
        rows = [row for row in read_cells(path) if any(row)]
        top = next((i for i, row in enumerate(rows) if {"file", "fault"} <= _places(row).keys()), None)
        if top is None:
            widest = max(rows, key=lambda row: sum(map(bool, row)), default=[])
            raise ReadError(
                f"{path} has no header with the columns file and fault. It has: {listing(widest) or 'nothing'}. "
                "Name the columns file and fault, and optionally severity, start, end and group."
            )
        self.header, self._places = rows[top], _places(rows[top])
        self.rows = [row for row in rows[top + 1 :] if self._is_label(row)]
        if not self.rows:
            raise ReadError(f"{path} has no rows under its header. Add one for each log.")

    def _is_label(self, row: list[str]) -> bool:
        """It is not, if it is a comment, or the header again, or a row of units or of totals."""
        filled = list(filter(None, row))
        if row == self.header or all(map(is_unit, filled)) or (not any(row[1:]) and re.match(COMMENT, row[0])):
            return False
        return not (re.match(TOTAL, filled[0]) and all(map(is_number, filled[1:])))

    def text(self, column: str) -> list[str]:
        """A column's cells, which are empty if the table lacks it."""
        place = self._places.get(column)
        return ["" if place is None or place >= len(row) else row[place] for row in self.rows]

    def numbers(self, column: str, cells: list[str] | None = None) -> list[float | None]:
        """A column, or some `cells` in its place, as numbers."""
        text = pl.Series(column, cells or self.text(column), pl.String)
        mark = decimal_mark(cell for name in ("severity", "start", "end") for cell in self.text(name))
        try:
            values, unreadable = numbers(text, str(self.path), None, mark)
        except ReadError:
            raise ReadError(
                f"In {self.path}, the commas in column {column} could be decimal marks or thousands separators. "
                "Write the numbers with a decimal point and no separator."
            ) from None
        if len(unreadable):
            raise ReadError(f"In {self.path}, a {column} is {unreadable[0]!r}. Write a number, or leave it empty.")
        return values.fill_nan(None).to_list()

    def seconds(self, column: str) -> list[float | None]:
        """A column of times: numbers in the header's unit, or readings of a stopwatch."""
        header = self.header[self._places[column]] if column in self._places else ""
        words = [word for word in _words(header) if word not in (*_COLUMNS[column], "time", "fault", "in")]
        if words and words[-1] not in _UNITS:
            raise ReadError(f"In {self.path}, the column {header} must hold seconds from the log's start. Rename it.")
        cells = self.text(column)
        clocks = [_CLOCK.fullmatch(cell) for cell in cells]
        plain = self.numbers(column, ["" if clock else cell for cell, clock in zip(cells, clocks, strict=True)])
        ticks = _UNITS[words[-1]] if words else 1.0
        return [
            _stopwatch(clock) if clock else value and value / ticks for clock, value in zip(clocks, plain, strict=True)
        ]


def _places(header: list[str]) -> dict[str, int]:
    """Where each column is. Of several headers for one, the shortest wins: "fault" over "fault notes"."""
    places: dict[str, int] = {}
    for place, words in sorted(enumerate(map(_words, header)), key=lambda item: len(item[1])):
        if len(words) <= 5 and (column := next((c for c, known in _COLUMNS.items() if known & {*words}), None)):
            places.setdefault(column, place)
    return places


def _words(header: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", header)]


def _stopwatch(clock: re.Match[str]) -> float:
    return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
