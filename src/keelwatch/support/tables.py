"""Writing tables that are safe to open in a spreadsheet."""

import csv
import io
import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from keelwatch.support.files import Kind, opening_bytes, replacing

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def write_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write Parquet if the name says so, and otherwise CSV in which no text can run as a formula."""
    with replacing(path, table_kind(table.columns)) as file:
        if Path(path).suffix.lower() == ".parquet":
            table.write_parquet(content := io.BytesIO())
        else:
            columns = [_inert(column) if column.dtype == pl.String else column for column in table]
            names = _inert(pl.Series(table.columns, dtype=pl.String))
            inert = pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
            inert.write_csv(content := io.BytesIO())
        # Polars would report a full disk as an error of its own, and not as an OSError.
        file.write(content.getbuffer())


def table_kind(columns: Iterable[str]) -> Kind:
    """Tables with these columns, or with some of them, as an earlier release wrote. A log is a table too."""
    names = pl.Series(list(columns), dtype=pl.String)
    return Kind("a table with the same columns", lambda path: set() < _columns(path) <= {*names, *_inert(names)})


def _columns(path: Path) -> set[str]:
    start = opening_bytes(path, 2**20)
    try:
        if start.startswith(b"PAR1"):
            with path.open("rb") as file:
                return set(pl.read_parquet_schema(file))
        return set(next(csv.reader(io.StringIO(start.decode("utf-8-sig", errors="replace"), newline="")), []))
    except pl.exceptions.PolarsError, csv.Error, OSError:
        return set()


def _inert(text: pl.Series) -> pl.Series:
    return text.str.replace(_FORMULA, "'${1}")
