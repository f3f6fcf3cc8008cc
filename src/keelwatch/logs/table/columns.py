"""A table of columns becomes a recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from keelwatch.errors import NotALogError, ReadError
from keelwatch.logs.marine.conventions import MARKS, convention_of
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Recording, check_size, matching, name_key
from keelwatch.logs.table.cells import MISSING, is_number, numbers, unreadable_note, without_unit
from keelwatch.logs.table.clock import Column, Stamps, find_clock, named_like_clocks, read_clock
from keelwatch.logs.table.names import channel_names, chosen, split_unit, wanted
from keelwatch.support.types import Floats
from keelwatch.support.words import listing

_VALUE = ("value", "Value", "VALUE")
_NAMES_A_CHANNEL = ("name", "channel", "sensor", "signal", "topic", "variable", "parameter", "tag", "key")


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

    def recording(self, options: ReadOptions) -> Recording:
        """Find and repair the clock, and make a channel of every other column that holds numbers."""
        log, stamps = self.as_sent(options)
        if stamps is None:
            return log
        clock = stamps.clock(options)
        time, rows = clock.push(stamps.time, last=True)
        if not len(time) or (self.whole and len(time) > 1 and time[0] == time[-1]):
            problem = "never advances" if len(time) else "holds no times that can be read"
            raise ReadError(
                f"In {self.name}, the clock {stamps.name} {problem}. Name another with --time, give its unit or "
                "format with --time-unit, or give the sample rate with --rate."
            )
        origin, start = stamps.zero * clock.scale + float(time[0]) + clock.clock.set_by, None
        if stamps.dated and abs(origin) < 6e10:
            start = (datetime.fromtimestamp(0, UTC) + timedelta(seconds=origin)).replace(tzinfo=stamps.zone)
        time = clock.from_start(time, float(time[0]))
        as_they_stand = len(rows) == len(self) and (rows[1:] > rows[:-1]).all()
        channels = {
            name: Channel(time, channel.values if as_they_stand else channel.values[rows], channel.unit)
            for name, channel in log.channels.items()
        }
        return replace(log, channels=channels, notes=(*log.notes, *clock.notes()), start=start, origin=origin)

    def as_sent(self, options: ReadOptions) -> tuple[Recording, Stamps | None]:
        """The rows as they stand, with a time of NaN if they have none, and the stamps, unless a rate stands in."""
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
                bare, unit = without_unit(pl.Series(name, column))
                columns[name], units[name] = self._converted(bare, options, notes), unit or units[name]
        if unnamed:
            _drop_fillers(columns, unnamed, options, notes)
        convention = convention_of(tuple(names))
        convention.apply(columns, units, options, notes)
        stamps, time, clocks = self._timed(columns, units, options, notes)
        if label := _label_column(columns):
            stamps = stamps and replace(stamps, mixed=True)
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
            name: Channel(time, values, units.get(name, "")) for name, values in measured.items() if name in asked
        }
        origin = stamps.zero if stamps else None
        log = Recording(
            channels, name=self.name, notes=tuple(notes), origin=origin, platform=convention.platform, clocks=clocks
        )
        return log, stamps

    def _converted(self, text: pl.Series, options: ReadOptions, notes: list[str]) -> Column:
        """A text column as numbers, if that is what most of it is."""
        some = [cell.strip() for cell in text.gather_every(len(text) // 50 + 1).to_list() if cell]
        if text.null_count() == len(text) or (some and some[0] in MISSING and (text == some[0]).all()):
            return np.full(len(text), np.nan)
        if sum(1 if is_number(cell) else -(cell.lower() not in MISSING) for cell in some) < 0:
            return text
        values, unreadable = numbers(text, self.name, options.decimal, self.decimal)
        if len(unreadable) > values.count():
            return text
        if len(unreadable):
            notes.append(unreadable_note(text.name, unreadable))
        return values.to_numpy()

    def _timed(
        self, columns: dict[str, Column], units: dict[str, str], options: ReadOptions, notes: list[str]
    ) -> tuple[Stamps | None, Floats, dict[str, str]]:
        """Take the clock out of `columns`. Returns its stamps if they are used, the times, and `Recording.clocks`."""
        clock, rate, unit = self._choose_clock(columns, units, options)
        if rate:
            if clock:
                del columns[clock]
                notes.append(f"Column {clock} was not used: the times come from the rate of {rate:g} Hz.")
            return None, np.arange(len(self)) / rate, {name_key(clock): ""} if clock else {}
        assert clock is not None
        stamps = read_clock(clock, columns, units[clock], self.name, unit, options.clocks or {})
        notes += stamps.notes
        clocks = {name_key(name): stamps.unit for name in (clock, *stamps.used)}
        for name in (clock, *stamps.used):
            del columns[name]
        return replace(stamps, name=clock), stamps.time, clocks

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
    keep = {*keep, *matching(names, MARKS), *named_like_clocks(tuple(names)), *wanted(names, [options.time or ""])}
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
