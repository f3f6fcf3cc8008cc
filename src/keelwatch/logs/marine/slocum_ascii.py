"""Slocum files as dbd2asc and dba_merge write them: a header, three lines of labels, and a row for each cycle."""

from itertools import chain
from pathlib import Path

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.marine.lines import whole_lines
from keelwatch.logs.marine.slocum import recording
from keelwatch.logs.marine.slocum_files import header
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.logs.table.fields import add_block
from keelwatch.logs.table.header import Header
from keelwatch.logs.table.rows import Rows


def read(path: Path, options: ReadOptions) -> Recording:
    """Read the ASCII form, in which NaN stands for a sensor that was not updated."""
    notes: list[str] = []
    body = whole_lines(path, notes)
    first = next(body, b"")
    labels = first[header(first, path.name)[1] :].split(b"\n", 3)
    names, units, *_ = (line.decode(errors="replace").split() for line in [*labels[:2], b""])
    if len(labels) < 4 or len(names) != len(units) or not names:
        raise ReadError(f"{path.name} is a Slocum file whose names and units are cut or damaged. Convert it again.")
    rows = Rows(Header(names, units, [True] * len(names), 0, [names], []), path.name, ReadOptions(), ".")
    for block in chain(labels[3:], body):
        add_block(block, " ", rows)
    table = rows.table(notes)
    series = {}
    for name, unit, column in zip(names, units, map(np.asarray, table.columns), strict=False):
        if len(updated := np.flatnonzero(np.isfinite(column))):
            series[name] = updated, column[updated], unit
    return recording(path, series, len(table), options, list(table.notes))
