"""Telling the data from the rows around it: titles, names, units and totals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from keelwatch.logs.table.cells import MISSING, is_number
from keelwatch.logs.table.clock import named_like_clocks
from keelwatch.logs.table.columns import Table
from keelwatch.logs.table.dates import is_date, is_time
from keelwatch.logs.table.names import is_unit, split_unit
from keelwatch.support.words import count

COMMENT = r"^\s*(?:#+\s|#(?:[^NDVR]|$)|%|//|```)"
"""The start of a comment line. A spreadsheet's #N/A, #DIV/0!, #VALUE! and #REF! are cells."""
TOTAL = r"(?i)^\W*(?:(?:grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median|min|max|std|stdev|count)\W*$"
SAMPLE_ROWS = 20
_BLANK, _WORD, _NUMBER, _STAMP = " wns"


@dataclass(frozen=True)
class Header:
    """What the first rows of a table say about the rest."""

    names: list[str]
    units: list[str]
    numeric: list[bool]
    """Which columns have held numbers so far."""
    start: int
    """The row at which the data begins."""
    sample: list[list[str]]
    """The first rows of data."""
    notes: list[str]


def is_value(cell: str) -> bool:
    """Whether a stripped cell is a number, a flag, a date or a time."""
    return _kind(cell) in (_NUMBER, _STAMP)


def find_header(rows: Sequence[list[str]]) -> Header | None:
    """Find the names and units in a table's first rows of stripped cells. None if no row holds data."""
    kinds, data = _survey(rows)
    if not data:
        return None
    recent = data[len(data) // 2 :]
    width = Counter(len(rows[i]) for i in recent).most_common(1)[0][0]
    columns = ["".join(kinds[i][c : c + 1] for i in recent) for c in range(width)]
    valued = {c for c, seen in enumerate(columns) if seen.count(_WORD) * 2 < len(seen) - seen.count(_BLANK)}
    if not valued:
        return None
    mask = [c in valued for c in range(width)]
    shapes = ["".join(compress(row, mask)) for row in kinds]
    words = [shape.count(_WORD) for shape in shapes]
    values = [shape.count(_NUMBER) + shape.count(_STAMP) for shape in shapes]
    clean = [i for i in data if not words[i] and values[i]] or data
    # The header stands above the first long run of data. A short one may be a date or a serial number in the title.
    settled = next((i for i in clean if not any(words[i : i + 5]) and 2 * len(rows[i]) > width), clean[-1])
    above = [
        i for i in range(settled) if words[i] and 2 * (words[i] + values[i]) + (len(rows[i]) >= width) > len(valued)
    ]
    if not above and _numbers_its_columns(rows[clean[0]]) and len(clean) > 1:
        above = [clean[0]]

    def fitness(i: int) -> tuple[bool, ...]:
        row = _uncommented(rows[i])
        shaped = abs(len(row) - width) <= 1, words[i] > values[i], words[i] + values[i] >= len(valued) - 1
        return *shaped, not _are_units(row), _names_a_clock(row), not re.match(COMMENT, rows[i][0])

    line = max(reversed(above), key=fitness, default=-1)
    below = range(line + 1, len(kinds))
    units = next((i for i in below[:2] if line >= 0 and values[i] <= words[i] and _are_units(rows[i])), None)
    start = next((i for i in data if i > line and i != units and values[i] >= max(words[i], 1)), None)
    if start is None:
        return None
    notes = []
    if skipped := [i for i in range(start) if i not in (line, units) and any(rows[i])]:
        notes.append(
            f"Skipped {count(len(skipped), 'row')} above the data, from {' '.join(rows[skipped[0]]).strip()[:40]!r}."
        )
    sample = [rows[i] for i in data if i >= start]
    if line < 0:
        notes.append("There is no header, so the columns are named column_1, column_2 and so on.")
    names = (
        _matched(_uncommented(rows[line]), sample, width) if line >= 0 else [f"column_{c + 1}" for c in range(width)]
    )
    numeric = [c in valued and _STAMP not in columns[c] for c in range(len(names))]
    stated = [] if units is None else [cell.strip("[]()") for cell in _uncommented(rows[units])]
    return Header(names, [unit.strip("-") and unit for unit in stated], numeric, start, sample, notes)


def holds_statistics(header: Header) -> bool:
    """Whether most of a table's rows are each a different statistic, such as the mean and the maximum."""
    labels = {cell.lower() for row in header.sample for cell in row[:2] if re.match(TOTAL, cell)}
    return 2 * len(labels) >= len(header.sample)


def without_sums(table: Table) -> Table:
    """Drop a last row that has no label, but in every filled cell is the sum of the column above."""
    filled = (column for column in table.columns if isinstance(column, np.ndarray) and np.isfinite(column[-1:]).any())
    stands_out = False
    for column in filled if len(table) > 5 else ():
        above, measured = column[:-1], np.isfinite(column[:-1])
        if not np.isclose(column[-1], above.sum(where=measured), rtol=1e-3):
            return table
        stands_out |= abs(column[-1]) > 2 * np.abs(above).max(where=measured, initial=0)
    if not stands_out:
        return table
    notes = [*table.notes, "The last row holds the totals of the others, so it was left out."]
    return replace(table, columns=[column[:-1] for column in table.columns], notes=notes)


def _kind(cell: str) -> str:
    if cell.lstrip("-").replace(".", "", 1).isdigit():
        return _NUMBER
    if cell.lower() in MISSING:
        return _BLANK
    if is_number(cell):
        return _STAMP if cell.count(".") == 2 and is_date(cell) else _NUMBER
    return _STAMP if is_date(cell) or is_time(cell) else _WORD


def _survey(rows: Sequence[list[str]]) -> tuple[list[str], list[int]]:
    """The kind of each cell, until there are enough rows of one shape; and the rows that hold a value."""
    kinds: list[str] = []
    data: list[int] = []
    for i, row in enumerate(rows):
        kinds.append("".join(map(_kind, row)))
        if row and kinds[i].strip(_BLANK + _WORD) and not re.match(COMMENT, row[0]):
            data.append(i)
            # Settings above a table are `name, value` rows, and may be many.
            if len(data) >= 2 * SAMPLE_ROWS:
                recent = [kinds[j] for j in data[-SAMPLE_ROWS:]]
                if not any(shape.rstrip() in ("wn", "ws") for shape in recent):
                    return kinds, data if len(data) == 2 * SAMPLE_ROWS else _after_settings(kinds, data)
    return kinds, _after_settings(kinds, data)


def _after_settings(kinds: list[str], data: list[int]) -> list[int]:
    first = next((n for n, i in enumerate(data) if kinds[i].rstrip() not in ("wn", "ws")), 0)
    return data[first:] if 2 * (len(data) - first) > min(len(data), SAMPLE_ROWS) else data


def _uncommented(row: list[str]) -> list[str]:
    """The cells of a header that is written as a comment, as by NumPy and ROS."""
    if not row or not (marker := re.match(r"(#+|%|//)\s*(?=.)", row[0])):
        return row
    return [row[0][marker.end() :], *row[1:]]


def _are_units(row: list[str]) -> bool:
    cells = [cell for cell in _uncommented(row) if cell]
    return 2 * sum(map(is_unit, cells)) >= len(cells) > 0 and not _names_a_clock(cells)


def _names_a_clock(row: list[str]) -> bool:
    names = named_like_clocks(tuple(split_unit(cell)[0] for cell in row))
    return any(len(name) > 2 and not is_unit(name) for name in names)


def _numbers_its_columns(row: list[str]) -> bool:
    """Whether a row is 0, 1, 2..., the header that pandas gives to columns with no names."""
    cells = row[1:] if row[0] == "" else row
    return len(row) > 2 and cells == list(map(str, range(len(cells))))


def _matched(names: list[str], sample: list[list[str]], width: int) -> list[str]:
    """The names, with one added where the data has a column that its writer does not name."""
    row = next((row for row in sample if len(row) == width), sample[0])
    if len(names) == width - 1 and row[-1]:
        for c in range(len(row) - 1):
            if is_date(row[c]) and is_time(row[c + 1]):  # one stamp, parted by the space in it
                return [*names[:c], "date", "time" if names[c].lower() == "date" else names[c], *names[c + 1 :]]
        if [each[0] for each in sample] == [str(n + 1) for n in range(len(sample))]:  # R's row names
            return ["", *names]
    return names
