"""Writing tables that are safe to open in a spreadsheet."""

import os
from pathlib import Path

import polars as pl

from keelwatch.support.files import replacing

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def write_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write Parquet if the name says so, and otherwise CSV in which no text can run as a formula."""
    with replacing(path) as file:
        if Path(path).suffix.lower() == ".parquet":
            table.write_parquet(file)
            return
        columns = [_inert(column) if column.dtype == pl.String else column for column in table]
        names = _inert(pl.Series(table.columns, dtype=pl.String))
        pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)]).write_csv(file)


def _inert(text: pl.Series) -> pl.Series:
    return text.str.replace(_FORMULA, "'${1}")
