"""Workbooks. Every sheet that holds a table is a part of the mission."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from keelwatch.errors import ReadError
from keelwatch.extras import require
from keelwatch.logs.mission import join_tables
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording, check_size
from keelwatch.logs.table.cells import decimal_mark
from keelwatch.logs.table.columns import Table
from keelwatch.logs.table.header import find_header, without_sums
from keelwatch.logs.table.rows import Rows
from keelwatch.logs.table.text import check_inflated

_HEAD_ROWS = 1000


def read(path: Path, options: ReadOptions) -> Recording:
    """Read an Excel or OpenDocument workbook."""
    with _opened(path) as book:
        tables = {sheet: _table(book, sheet, path.name, options) for sheet in book.sheet_names}
    notes = [f"Sheet {sheet} holds no table of numbers." for sheet, table in tables.items() if not table]
    return join_tables([(sheet, table) for sheet, table in tables.items() if table], path.name, options, notes)


def cells(path: Path) -> list[list[str]]:
    """Every row of a small workbook, sheet after sheet, as stripped text."""
    with _opened(path) as book:
        return [row for sheet in book.sheet_names for row in _stripped(_load(book, sheet, "string"))]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    fastexcel = require("fastexcel", extra="excel", purpose=f"Reading {path.name}")
    try:
        _check_archive(path)
        yield fastexcel.read_excel(path)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        raise ReadError(
            f"{path} is not a whole workbook: {str(error).splitlines()[0]}. Open it in a spreadsheet and save it again."
        ) from error


def _load(book: Any, sheet: str, kind: str) -> pl.DataFrame:
    return pl.DataFrame(book.load_sheet(sheet, header_row=None, dtypes=kind))


def _stripped(text: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in text.rows()]


def _check_archive(path: Path) -> None:
    """The library makes room for a sheet's whole rectangle, however few cells are filled."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_inflated(path, sum(entry.file_size for entry in archive.infolist()))
        for entry in (entry for entry in archive.namelist() if entry.startswith("xl/worksheets/")):
            with archive.open(entry) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                check_size(path.name, width, width * int(corner[2]))


def _table(book: Any, sheet: str, name: str, options: ReadOptions) -> Table | None:
    text, exact = _load(book, sheet, "string"), _load(book, sheet, "float")
    header = find_header(_stripped(text.head(_HEAD_ROWS)))
    if header is None:
        return None
    # The library's text for a number is rounded, and has a point whatever mark the cells that were typed as text use.
    typed = [cell for row in header.sample for cell in row if "," in cell]
    decimal = options.decimal or decimal_mark(typed) or decimal_mark(cell for row in header.sample for cell in row)
    rows = Rows(header, name, options, decimal)
    columns = []
    for key, numeric, words, values in zip(rows.schema, header.numeric, text, exact, strict=False):
        if numeric and decimal != ",":
            words = values.cast(pl.String).fill_null(words)
        columns.append(words.alias(key))
    rows.add_text(pl.DataFrame(columns)[header.start :])
    return without_sums(replace(rows.table(header.notes), name=f"{name}, sheet {sheet}"))
