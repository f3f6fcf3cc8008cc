"""Workbooks. Every sheet that holds a table is a part of the mission."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import polars as pl

from keelwatch.errors import ReadError
from keelwatch.logs.mission import join_tables
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording, check_size
from keelwatch.logs.table.cells import decimal_mark
from keelwatch.logs.table.columns import Table
from keelwatch.logs.table.header import SAMPLE_ROWS, find_header, holds_statistics, is_value, without_sums
from keelwatch.logs.table.rows import Rows
from keelwatch.logs.table.text import check_inflated
from keelwatch.support.extras import require

_HEAD_ROWS = 1000
_PLAIN = (pl.Float64, pl.Int64, pl.Boolean, pl.String, pl.Datetime)


def read(path: Path, options: ReadOptions) -> Recording:
    """Read an Excel or OpenDocument workbook."""
    with _opened(path) as book:
        tables = {sheet: _table(book, sheet, path.name, options) for sheet in book.sheet_names}
    notes = [f"Sheet {sheet} holds no log." for sheet, table in tables.items() if not table]
    return join_tables([(sheet, table) for sheet, table in tables.items() if table], path.name, options, notes)


def cells(path: Path) -> list[list[str]]:
    """Every row of a small workbook, sheet after sheet, as stripped text."""
    with _opened(path) as book:
        return [row for sheet in book.sheet_names for row in _stripped(_load(book, sheet, "string"))]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    fastexcel = _library(path.name)
    try:
        _check_archive(path)
        yield fastexcel.read_excel(path)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise ReadError(f"{path} is not a whole workbook: {cause}. Open it and save it again.") from error


def _library(name: str) -> Any:
    return require("fastexcel", extra="excel", purpose=f"Reading {name}")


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
    found = _plain_rows(book, sheet, name, options) or _mixed_rows(book, sheet, name, options)
    if found is None or holds_statistics(found.header):
        return None
    return without_sums(replace(found.table(found.header.notes), name=f"{name}, sheet {sheet}"))


def _plain_rows(book: Any, sheet: str, name: str, options: ReadOptions) -> Rows | None:
    """A sheet that is a row of names above columns of one type each. That takes one parse, where others take three."""
    try:
        frame = pl.DataFrame(book.load_sheet(sheet, schema_sample_rows=None))
    except _library(name).FastExcelError:
        return None
    # The library makes up names for blank cells, and numbers those that repeat.
    if any(
        title.startswith("__UNNAMED__") or re.sub(r"_\d+$", "", title) in set(frame.columns) - {title}
        for title in frame.columns
    ):
        return None
    frame = frame.filter(pl.any_horizontal(pl.all().is_not_null())) if frame.width else frame
    if not all(kind in _PLAIN for kind in frame.dtypes):
        return None
    header = find_header(
        [[title.strip() for title in frame.columns], *_stripped(frame.head(2 * SAMPLE_ROWS).cast(pl.String))]
    )
    if header is None or header.start != 1 or any(map(is_value, header.names)) or len(header.names) != frame.width:
        return None
    if header.numeric != [kind.is_numeric() or kind == pl.Boolean for kind in frame.dtypes]:
        return None
    rows = Rows(header, name, options, options.decimal)
    frame = frame.cast({pl.Int64: pl.Float64, pl.Boolean: pl.Float64})
    rows.add(frame.rename(dict(zip(frame.columns, rows.schema, strict=True))))
    return rows


def _mixed_rows(book: Any, sheet: str, name: str, options: ReadOptions) -> Rows | None:
    text = _load(book, sheet, "string")
    if (header := find_header(_stripped(text.head(_HEAD_ROWS)))) is None:
        return None
    # The library's text for a number is rounded.
    exact = stored = _load(book, sheet, "float")[header.start :]
    numeric_text = compress(text[header.start :], header.numeric)
    if options.decimal == "," or any(words.str.contains(",", literal=True).any() for words in numeric_text):
        # A typed 1.234 may then be a thousand. Only true numbers can be loaded as booleans, which picks them out.
        stored = _load(book, sheet, "boolean")[header.start :]
    columns = list(zip(header.numeric, text[header.start :], exact, stored, strict=False))
    typed = (cell for numeric, words, _, flags in columns if numeric for cell in words.filter(flags.is_null()).head(50))
    decimal = options.decimal or decimal_mark(filter(None, typed))
    rows = Rows(header, name, options, decimal)
    written = [
        values.cast(pl.String).str.replace(".", decimal or ".", literal=True).zip_with(flags.is_not_null(), words)
        if numeric
        else words
        for numeric, words, values, flags in columns
    ]
    rows.add_text(pl.DataFrame(dict(zip(rows.schema, written, strict=True))))
    return rows
