"""The labels file: a table that says which logs show which fault, how badly and when."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from keelwatch.errors import KeelwatchError, ReadError
from keelwatch.examples import Example, Span
from keelwatch.finding import HEALTHY
from keelwatch.logs import find_logs
from keelwatch.words import listing

_COLUMNS = {
    "file": ("file", "filename", "path", "filepath", "log", "logfile"),
    "fault": ("fault", "label", "condition", "class"),
    "severity": ("severity",),
    "start": ("start", "starts", "startsec", "startseconds", "starttime", "starttimes", "onset", "from"),
    "end": ("end", "ends", "endsec", "endseconds", "endtime", "endtimes", "stop", "to"),
    "group": ("group",),
}
_NO_FAULT = (HEALTHY, "normal", "nominal", "ok", "none", "no fault")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")


@dataclass(frozen=True)
class Labels:
    """Labelled logs, not yet read: `fit(labels.healthy, faults=labels.examples)`."""

    healthy: list[Span]
    examples: list[Example]
    paths: list[Path]
    """Every file behind them, the labels file included."""


def read_labels(path: str | os.PathLike[str]) -> Labels:
    """Read a table with the columns file and fault, and optionally severity, start, end and group.

    A file is a log, a folder or a glob, relative to the table. Times are seconds from the log's start,
    or `m:ss`, or `h:mm:ss`. A row whose fault is "healthy" names a healthy mission.
    """
    table = Path(path)
    labels = Labels([], [], [table])
    spellings: dict[str, str] = {}
    for row in _rows(table):
        try:
            if not row["file"] or not row["fault"]:
                raise ReadError("It needs both a file and a fault. Write healthy where there is no fault.")
            fault = " ".join(row["fault"].split())
            fault = spellings.setdefault(fault.casefold(), fault)
            severity, start, end = _number(row, "severity"), _seconds(row, "start"), _seconds(row, "end")
            group = row["group"] or None
            for log in logs_at(row["file"].replace("\\", "/"), table.parent, skip=table):
                labels.paths.append(log)
                if fault.casefold() in _NO_FAULT:
                    labels.healthy.append(Span(log, start=start, end=end, group=group))
                else:
                    labels.examples.append(Example(log, fault, severity=severity, start=start, end=end, group=group))
        except KeelwatchError as error:
            raise ReadError(f'{table}, in the row "{", ".join(filter(None, row.values()))}": {error}') from error
    if not labels.healthy and not labels.examples:
        raise ReadError(f"{table} has no rows under its header. Add one for each log.")
    return labels


def logs_at(place: str | Path, folder: Path = Path(), *, skip: Path | None = None) -> list[Path]:
    """The logs that a file, a folder or a glob names, seen from `folder`, but for the file `skip`."""
    place = Path(place).expanduser()
    matches = [place] if (folder / place).exists() else sorted(glob.glob(str(place), root_dir=folder))  # noqa: PTH207
    if not matches:
        raise ReadError(f"There is no file or folder {folder / place}. Check the name.")
    logs = find_logs([folder / match for match in matches])
    return [log for log in logs if skip is None or not log.samefile(skip)]


def _rows(path: Path) -> Iterator[dict[str, str]]:
    """Each row that is not empty, as text under the names in `_COLUMNS`."""
    try:
        table = pl.read_csv(path, infer_schema=False, glob=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise ReadError(f"Cannot read {path}: {error}. Check that it is a CSV table.") from error
    headers = {re.sub(r"[^a-z]", "", header.casefold()): header for header in reversed(table.columns)}
    found = {column: next((headers[n] for n in names if n in headers), "") for column, names in _COLUMNS.items()}
    if lacking := [column for column in ("file", "fault") if not found[column]]:
        raise ReadError(
            f"{path} has no column {' or '.join(lacking)}. It has: {listing(table.columns)}. "
            "Name the columns file and fault, and optionally severity, start, end and group."
        )
    for cells in table.iter_rows(named=True):
        row = {column: (cells[header] or "").strip() if header else "" for column, header in found.items()}
        if any(row.values()):
            yield row


def _number(row: dict[str, str], column: str) -> float | None:
    try:
        return float(row[column]) if row[column] else None
    except ValueError:
        raise ReadError(f"Its {column} is {row[column]!r}. Write a number, or leave it empty.") from None


def _seconds(row: dict[str, str], column: str) -> float | None:
    if clock := _CLOCK.fullmatch(row[column]):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    return _number(row, column)
