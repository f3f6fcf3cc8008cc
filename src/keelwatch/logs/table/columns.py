"""A table of columns becomes a recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from keelwatch.errors import ReadError
from keelwatch.logs.marine.conventions import MARKS, convention_of
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Recording, check_size, name_key
from keelwatch.logs.table.cells import MISSING, is_number, numbers, unreadable_note
from keelwatch.logs.table.clock import Column, find_clock, named_like_clocks, read_clock
from keelwatch.logs.table.names import channel_names, chosen, split_unit, wanted
from keelwatch.logs.table.order import in_order, spread
from keelwatch.support.types import Floats, Ints
from keelwatch.support.words import listing

_VALUE = ("value", "Value", "VALUE")
_NAMES_A_CHANNEL = ("name", "channel", "sensor", "signal", "topic", "variable", "parameter", "tag", "key")


class NotALogError(ReadError):
    """A table has no clock or no numbers. Beside other tables in a file, it may be a list of settings."""


@dataclass(frozen=True)
class Table:
    """Columns of one length, with their headers as they were written."""

    name: str
    headers: Sequence[str]
    columns: Sequence[Column]
    units: Sequence[str] = ()
    """From a row of units, if there is one."""
    notes: Sequence[str] = ()
    decimal: str | None = None
    """The decimal mark that the table is known to use."""
    whole: bool = field(default=True, kw_only=True)
    """False if it may be one chunk of a stream."""

    def __len__(self) -> int:
        return len(self.columns[0]) if len(self.columns) else 0

    def recording(self, options: ReadOptions, *, as_sent: bool = False) -> Recording:
        """Find the clock, and make a channel of every other column that holds numbers.

        `as_sent` is for a live source that keeps its own order: rows stay as they came, with a time of NaN if they
        have none.
        """
        if not len(self):
            raise ReadError(
                " ".join([f"{self.name} has no rows of data.", *self.notes, "Check that it was saved whole."])
            )
        check_size(self.name, len(self.headers), len(self.headers) * len(self))
        names, stated, unnamed, repeats = channel_names(tuple(self.headers))
        units = dict(zip(names, stated, strict=True))
        units.update((name, unit) for name, unit in zip(names, self.units, strict=False) if unit)
        notes = [*self.notes, *([f"Repeated column names were numbered: {listing(repeats)}."] if repeats else [])]
        columns = dict(zip(names, self.columns, strict=True))
        for name, column in columns.items():
            if type(column) is not np.ndarray and column.dtype == pl.String:
                columns[name] = self._converted(pl.Series(name, column), options, notes)
        if unnamed:
            _drop_fillers(columns, unnamed, options, notes)
        convention = convention_of(tuple(names))
        convention.apply(columns, units, options, notes)
        log, time, rows = self._timed(columns, units, options, notes, as_sent)
        if label := _label_column(columns):
            columns = _widened(columns, label)
        measured = {name: column for name, column in columns.items() if isinstance(column, np.ndarray)}
        if not measured:
            raise NotALogError(
                f"{self.name} has no numeric column to make a channel of. It has: {listing(names)}. Check the file."
            )
        if len(measured) < len(columns):
            notes.append(f"Left out, as they do not hold numbers: {listing(n for n in columns if n not in measured)}.")
        asked = chosen(measured, options.channels, self.name)
        channels = {
            name: Channel(time, values if rows is None else values[rows], units.get(name, ""))
            for name, values in measured.items()
            if name in asked
        }
        return replace(log, channels=channels, notes=tuple(notes), platform=convention.platform)

    def _converted(self, text: pl.Series, options: ReadOptions, notes: list[str]) -> Column:
        """A text column as numbers, if that is what most of it is."""
        some = [cell.strip() for cell in text.gather_every(len(text) // 50 + 1).to_list() if cell]
        if sum(1 if is_number(cell) else -(cell.lower() not in MISSING) for cell in some) < 0:
            return text
        values, unreadable = numbers(text, self.name, options.decimal, self.decimal)
        if len(unreadable) > values.count():
            return text
        if len(unreadable):
            notes.append(unreadable_note(text.name, unreadable))
        return values.to_numpy()

    def _timed(
        self, columns: dict[str, Column], units: dict[str, str], options: ReadOptions, notes: list[str], as_sent: bool
    ) -> tuple[Recording, Floats, Ints | None]:
        """Take the clock out of `columns`. Returns a recording with no channels yet, its times, and their rows."""
        clock, rate, unit = self._choose_clock(columns, units, options)
        if rate:
            if clock:
                del columns[clock]
                notes.append(f"Column {clock} was not used: the times come from the rate of {rate:g} Hz.")
            clocks = {name_key(clock): ""} if clock else {}
            return Recording({}, name=self.name, origin=None, clocks=clocks), np.arange(len(self)) / rate, None
        assert clock is not None
        stamps = read_clock(clock, columns, units[clock], self.name, unit, options.clocks or {})
        notes += stamps.notes
        clocks = {name_key(name): stamps.unit for name in (clock, *stamps.used)}
        for name in (clock, *stamps.used):
            del columns[name]
        if as_sent:
            return Recording({}, name=self.name, origin=stamps.zero, clocks=clocks), stamps.time, None
        # With one reading a row, it is no fault that stamps repeat or go back.
        mixed = _label_column(columns) is not None
        time, rows = in_order(stamps.time, notes, dated=stamps.dated, may_restart=not mixed)
        if not len(time) or (self.whole and len(time) > 1 and time[0] == time[-1]):
            problem = "never advances" if len(time) else "holds no times that can be read"
            raise ReadError(
                f"In {self.name}, the clock {clock} {problem}. Name another with --time, give its unit or format "
                "with --time-unit, or give the sample rate with --rate."
            )
        time = time if mixed else spread(time, notes)
        origin, start = stamps.zero + float(time[0]), None
        if stamps.dated and abs(origin) < 6e10:
            start = (datetime.fromtimestamp(0, UTC) + timedelta(seconds=origin)).replace(tzinfo=stamps.zone)
        log = Recording({}, name=self.name, start=start, origin=origin, clocks=clocks)
        return log, (time - time[0]).round(9) if time[0] else time, rows

    def _choose_clock(
        self, columns: dict[str, Column], units: dict[str, str], options: ReadOptions
    ) -> tuple[str | None, float | None, str | None]:
        """The clock column, the rate that stands in for it, and the unit that the user gave for it."""
        if options.time:
            keys = name_key(options.time), name_key(split_unit(options.time)[0])
            if named := next((name for key in keys for name in columns if name_key(name) == key), None):
                return named, None, options.time_unit
        own = find_clock(columns, units)
        if own and options.clocks is not None and (options.time or name_key(own) not in options.clocks):
            return own, None, None  # the remembered options were about some other clock
        if options.rate or (own and not options.time):
            return own, options.rate, options.time_unit
        problem = f"no column {options.time}" if options.time else "no usable time column"
        raise NotALogError(
            f"{self.name} has {problem}. It has: {listing(columns)}. "
            "Name the clock with --time, or give the sample rate with --rate."
        )


def needed(headers: Sequence[str], numeric: Sequence[bool], options: ReadOptions) -> list[int]:
    """The columns worth decoding: all but the numeric ones that `channels=` leaves out and that cannot be the clock."""
    names = channel_names(tuple(headers))[0]
    keep = wanted(names, options.channels)
    if options.channels is None or not keep:
        return list(range(len(names)))
    keep = {*keep, *MARKS, *named_like_clocks(tuple(names)), *wanted(names, [options.time or ""])}
    return [i for i, name in enumerate(names) if name in keep or not numeric[i]]


def _drop_fillers(columns: dict[str, Column], unnamed: Sequence[str], options: ReadOptions, notes: list[str]) -> None:
    """Remove the nameless columns that saving adds: a row index in front, and empty ones anywhere."""
    for name in unnamed:
        values = columns[name]
        if not isinstance(values, np.ndarray) or name_key(name) == name_key(options.time or ""):
            continue
        if np.isnan(values).all():
            del columns[name]
        elif name == next(iter(columns)) and not (values % 1 > 0).any() and len(np.unique(values)) == len(values):
            del columns[name]
            notes.append("The first column has no name and numbers the rows, so it was left out.")


def _label_column(columns: dict[str, Column]) -> str | None:
    """The column that names each row's channel, if the table has one reading a row, as `name, value`."""
    if not any(isinstance(columns.get(name), np.ndarray) for name in _VALUE):
        return None
    texts = (name for name, column in columns.items() if isinstance(column, pl.Series))
    return next((name for name in texts if name_key(name) in _NAMES_A_CHANNEL), None)


def _widened(columns: dict[str, Column], label: str) -> dict[str, Column]:
    """The table with a column for each name in the column `label`."""
    rest = dict(columns)
    labels = pl.Series(rest.pop(label)).cast(pl.String).str.strip_chars()
    values = np.asarray(rest.pop(next(name for name in _VALUE if name in rest)))
    names = labels.drop_nulls().unique(maintain_order=True)
    check_size(f"Column {label}", len(names), len(names) * len(labels))
    return rest | {name: np.where(labels.eq_missing(name).to_numpy(), values, np.nan) for name in names}
