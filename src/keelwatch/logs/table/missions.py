"""One long table that holds several missions, and a column that tells them apart."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from keelwatch.errors import UsageError
from keelwatch.logs.recording import name_key
from keelwatch.logs.sources import mission_name
from keelwatch.logs.table.columns import Table
from keelwatch.support.words import count

_HEADERS = "mission", "missionid"


def mission_column(table: Table) -> str | None:
    """The header of the column that names each row's mission."""
    return next((header for header in table.headers if name_key(header) in _HEADERS), None)


def with_missions(table: Table) -> list[Table]:
    """A table for each value in the `mission` column, or the table itself if it has no such column."""
    if (header := mission_column(table)) is None:
        return [table]
    labels = pl.Series(table.columns[table.headers.index(header)], nan_to_null=True)
    if len(known := labels.drop_nulls().unique()) < 2:
        is_nameless = len(known) and table.name.startswith("the ")
        return [replace(table, name=mission_name(known[0])) if is_nameless else table]
    if labels.has_nulls():
        raise UsageError(
            f"The column {header} is empty in {count(labels.null_count(), 'row')}. Fill it in, or drop those rows."
        )
    kept = [place for place, each in enumerate(table.headers) if each != header]
    rest = replace(table, headers=[table.headers[i] for i in kept], columns=[table.columns[i] for i in kept])
    return split_missions(rest, labels)


def split_missions(table: Table, labels: pl.Series | NDArray[Any]) -> list[Table]:
    """A table for each label, in order of first appearance. There is a label for each row."""
    groups = pl.DataFrame({"label": labels}).with_row_index("rows").group_by("label", maintain_order=True).all()
    return [
        replace(table, name=mission_name(label), columns=[column[np.asarray(rows)] for column in table.columns])
        for label, rows in zip(groups["label"], groups["rows"], strict=True)
    ]
