"""Which column of a table is its clock, and what that clock says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import lru_cache

import numpy as np
import polars as pl

from keelwatch.errors import ReadError
from keelwatch.logs.options import TICKS_PER_SECOND, TIME_OF_DAY, ReadOptions
from keelwatch.logs.recording import name_key
from keelwatch.logs.table.dates import by_format, is_date, is_time, read_dates, read_times
from keelwatch.logs.timing.rows import RowClock
from keelwatch.support.types import Bools, Floats

type Column = Floats | pl.Series
"""Numbers as an array; text, dates and times as a series."""

_DAY = 86400.0
_ABSURD = 1e30
_COUNTED = 100
"""Rows from which a clock that runs 1, 2, 3 may well be a count of samples."""
_YEARS_1990_TO_2100 = 6.3e8, 4.1e9
_DAY_OF_1970 = {"spreadsheet": 25569, "MATLAB": 719529}
_RANKS = ("stamp", "time", "unit", "number", "unnamed stamp", "unnamed time", "date", "unnamed date", "text")
"""The kinds of clock, best first. "unit" is a number whose unit is stated; "unnamed" is not named like a clock."""
_UNIT_WORDS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis|millisec(?:ond)?s?",
    "us": "[uµμ]s|usecs?|micros|microsec(?:ond)?s?",
    "ns": "ns|nsecs?|nanos|nanosec(?:ond)?s?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "days": "days",
    TIME_OF_DAY: TIME_OF_DAY,
}
_UNIT = "|".join(f"(?P<{unit}>{words})" for unit, words in _UNIT_WORDS.items())
_QUALIFIER = (
    "(?:original|unix|posix|epoch|utc|gps|sys|system|boot|since|start|log|local|ros|field|header|elapsed|rel|relative"
    "|abs|absolute|sample|mission|run|host|pc|recv|iso|ofday|date|in)*"
)
_CLOCK_NAME = re.compile(
    f"(?:{_QUALIFIER}(?:time|timestamp|stamp|date|utc|epoch|elapsed|uptime|clock|zeit|uhrzeit|datum|tout){_QUALIFIER}"
    f"|ts?|(?=secs|seconds|milli|micro))(?:{_UNIT})?"
)


@dataclass(frozen=True)
class Stamps:
    """What a clock column says."""

    time: Floats
    """Seconds after `zero`, in the order of the rows; NaN where a row has none."""
    zero: float
    unit: str
    """The `time_unit` that reads the column this way."""
    dated: bool = False
    """Whether `zero` counts from 1970."""
    zone: tzinfo | None = None
    used: tuple[str, ...] = ()
    """Other columns that are part of the clock."""
    notes: list[str] = field(default_factory=list)
    name: str = ""
    bare: bool = False
    """The column holds plain numbers, and neither its header nor their size gives their unit."""
    mixed: bool = False
    """Each row is a reading of one of several channels."""

    def clock(self, options: ReadOptions) -> RowClock:
        """What repairs these stamps, and any that follow them."""
        expected = options.interval if self.bare and options.clocks is not None else None
        return RowClock(calendar=self.dated or self.unit == TIME_OF_DAY, mixed=self.mixed, expected=expected)


def find_clock(columns: Mapping[str, Column], units: Mapping[str, str]) -> str | None:
    """The likeliest clock: a numeric `time`, then dates and times, then other numbers with the name of a clock."""
    ranks: dict[str, int] = {}
    named = named_like_clocks(tuple(columns))
    for name in named:
        column = columns[name]
        if not isinstance(column, np.ndarray):
            ranks[name] = _RANKS.index("text")
        elif np.isfinite(column).any():
            if name_key(name) == "time":
                return name
            # T is as often a temperature, and ts a setpoint.
            if len(name) > 2 or (
                _unit(units[name] or "s") and np.count_nonzero(np.diff(column) < 0) <= len(column) / 20
            ):
                ranks[name] = _RANKS.index("unit" if named[name] or _unit(units[name]) else "number")
    for name, column in columns.items():
        if type(column) is pl.Series and (kind := _kind(column)):
            ranks[name] = _RANKS.index(kind if name in named else f"unnamed {kind}")
    return min(ranks, key=ranks.__getitem__, default=None)


def read_clock(
    name: str, columns: Mapping[str, Column], stated: str, log: str, given: str | None, usual: Mapping[str, str]
) -> Stamps:
    """Read a clock column whose header has the unit `stated`. `usual` has the units that earlier logs' clocks had."""
    column, pattern = columns[name], given if "%" in (given or "") else None
    earlier = usual.get(name_key(name), "")
    if isinstance(column, np.ndarray):
        stamps = _from_numbers(name, columns, log, given, _unit(stated) or _unit_in_name(name), earlier)
    elif column.dtype in (pl.Duration, pl.Time):
        seconds = column.cast(pl.Duration("ns")).cast(pl.Int64).to_numpy() / 1e9
        stamps = Stamps(seconds, 0.0, TIME_OF_DAY if column.dtype == pl.Time else "s")
    elif column.dtype.is_temporal():
        stamps = _from_dates(column, "")
    elif _kind(column) == "time":
        stamps = Stamps(read_times(column.str.strip_chars(), log, pattern).to_numpy(), 0.0, TIME_OF_DAY)
    else:
        stamps = _from_dates(*read_dates(column.str.strip_chars(), log, pattern, earlier))
    if stamps.unit != TIME_OF_DAY:
        return stamps
    time, known = stamps.time + stamps.zero, np.isfinite(stamps.time)
    for other, days in columns.items():
        if isinstance(days, pl.Series) and other != name and _kind(days) == "date":
            date = read_clock(other, columns, "", log, pattern and re.split(r"[ T]+%[HI]", pattern)[0], usual)
            time = time + date.time if (date.time > 0).any() else _past_midnight(time, known)
            return Stamps(time, date.zero, date.unit, True, date.zone, (other,), stamps.notes)
    return Stamps(_past_midnight(time, known), 0.0, TIME_OF_DAY, notes=stamps.notes)


@lru_cache(maxsize=64)
def named_like_clocks(names: tuple[str, ...]) -> dict[str, str | None]:
    """Those names, each with the unit that is part of it."""
    matches = {name: _CLOCK_NAME.fullmatch(re.sub(r"[\W_]", "", name.lower())) for name in names}
    return {name: match.lastgroup for name, match in matches.items() if match and match[0]}


def _unit_in_name(name: str) -> str | None:
    return named_like_clocks((name,)).get(name) or (_unit(re.split(r"[\W_]", name)[-1]) if len(name) > 3 else None)


def _unit(text: str) -> str | None:
    match = re.fullmatch(_UNIT, text.lower())
    return match and match.lastgroup


def _kind(column: pl.Series) -> str | None:
    """Whether a series holds a "date", a "time", a "stamp" with both, or none of them."""
    if column.dtype.is_temporal():
        if column.dtype == pl.Datetime:
            return "stamp" if name_key(column.name) != "date" or column.dt.time().cast(pl.Int64).max() else "date"
        return "date" if column.dtype == pl.Date else "time"
    cells = [cell.strip() for cell in column.drop_nulls().head(20)]
    if 2 * len(dates := list(filter(is_date, cells))) > len(cells):
        return "stamp" if any(":" in cell or sum(map(str.isdigit, cell)) > 8 for cell in dates) else "date"
    return "time" if 2 * sum(map(is_time, cells)) > len(cells) else None


def _from_dates(dates: pl.Series, unit: str) -> Stamps:
    if not dates.count():
        return Stamps(np.full(len(dates), np.nan), 0.0, unit)
    moments = dates.to_numpy()
    first = moments[np.isnat(moments).argmin()].astype("datetime64[s]")
    time, zero = (moments - first) / np.timedelta64(1, "s"), float(first.astype(int))
    if -2.21e9 < zero < -2.2e9:  # a spreadsheet puts a bare time of day on the last day of 1899
        return Stamps(time, zero % _DAY, TIME_OF_DAY)
    return Stamps(time, zero, unit, True, UTC if getattr(dates.dtype, "time_zone", None) else None)


def _from_numbers(
    name: str, columns: Mapping[str, Column], log: str, given: str | None, stated: str | None, earlier: str
) -> Stamps:
    values = np.asarray(columns[name])
    known = values
    if not -_ABSURD < values.min() <= values.max() < _ABSURD:
        values = np.where(np.abs(values) < _ABSURD, values, np.nan)
        known = values[~np.isnan(values)]
    if not len(known):
        return Stamps(values, 0.0, "s")
    middle = float(known[len(known) // 2])
    pattern = given if "%" in (given or "") else "%Y%m%d%H%M%S" if 1.99e13 < middle < 2.1e13 and not stated else None
    if (
        pattern
        and (dates := by_format(pl.Series(values).cast(pl.Int64, strict=False).cast(pl.String), pattern)).count()
    ):
        return _from_dates(dates, pattern)
    unit, notes = (None if pattern else given) or stated, []
    if unit is None:
        unit = _infer_unit(name, known, middle, log, earlier)
        if unit == "s" and len(known) >= _COUNTED and known[0] in (0, 1) and (np.diff(known) == 1).all():
            notes.append(
                f"Column {name} counts {known[0]:g}, {known[1]:g}, {known[2]:g} and so on, and was read as seconds. "
                "If it counts samples, give their rate with --rate."
            )
        elif unit != "s" or name_key(name) != "time":
            notes.append(f"Column {name} was read as a time in {unit}. If it is not, give --time-unit.")
    if unit == TIME_OF_DAY:
        return Stamps(_from_hhmmss(np.where(_is_hhmmss(values), values, np.nan)), 0.0, unit, notes=notes)
    ticks = TICKS_PER_SECOND[unit]
    first = float(known[0]) if abs(known[0]) < 1e3 * abs(middle) + 1e9 else middle  # a wild one would cost precision
    time, zero, middle = values - first, first / ticks, middle / ticks
    time /= ticks
    if unit == "days":
        time = time.round(3)
        for shift in (day * _DAY for day in _DAY_OF_1970.values() if _is_epoch(middle - day * _DAY)):
            return Stamps(time, round(zero - shift, 3), unit, True, notes=notes)
    # ROS keeps a stamp in two columns.
    used = tuple(n for n in (re.sub("sec(s?)$", rf"{nano}sec\1", name) for nano in ("n", "nano")) if n != name)
    used = tuple(other for other in used if isinstance(columns.get(other), np.ndarray))[:1]
    for other in used:
        time = time + np.asarray(columns[other]) / 1e9
    # A float holds an epoch to a fraction of a microsecond. Rounding takes that noise off the differences.
    dated = _is_epoch(middle)
    return Stamps(time.round(6) if dated else time, zero, unit, dated, UTC, used, notes, bare=not (dated or stated))


def _infer_unit(name: str, known: Floats, middle: float, log: str, earlier: str) -> str:
    plain = name_key(name) == "time"
    if plain and abs(middle) < 30_000 and earlier != TIME_OF_DAY and not _skips_like_hhmmss(known):
        return "s"
    steps = np.abs(np.diff(known[:10_000]))
    step = float(np.median(steps[steps > 0])) if len(known) > 2 and steps.any() else 0.0
    for unit in ("s", "ms", "us", "ns"):
        # Microseconds since boot pass through the same numbers as epoch seconds, but in far longer strides.
        if _is_epoch(middle / TICKS_PER_SECOND[unit]) and (plain or step / TICKS_PER_SECOND[unit] < 1000):
            return unit
    coarse = middle >= 10_000 and earlier != "s" and (steps == 0).any() and not (known % 1).any()
    if ((coarse or earlier == TIME_OF_DAY) and _is_hhmmss(known).all()) or _skips_like_hhmmss(known):
        return TIME_OF_DAY
    serial = any(_is_epoch((middle - day) * _DAY) for day in _DAY_OF_1970.values())
    if serial and ("date" in name.lower() or earlier == "days"):
        return "days"
    if serial and 0 < step < 9e-4:
        choice = "days, as in a spreadsheet, or seconds"
    elif plain or step < 1:
        return "s"
    else:
        choice = "s, ms, us or ns"
    raise ReadError(
        f"In {log}, the unit of the clock {name} is unclear: it starts at {known[0]:.12g} and moves in steps of "
        f"{step:.4g}, which could be {choice}. Give it with --time-unit."
    )


def _is_epoch(seconds: float) -> bool:
    return _YEARS_1990_TO_2100[0] < seconds < _YEARS_1990_TO_2100[1]


def _is_hhmmss(values: Floats) -> Bools:
    values = np.nan_to_num(values, nan=-1)
    return (values >= 0) & (values < 240_000) & (values % 10_000 < 6000) & (values % 100 < 60)


def _from_hhmmss(values: Floats) -> Floats:
    return (values // 10_000 * 3600 + values // 100 % 100 * 60 + values % 100).round(6)


def _skips_like_hhmmss(known: Floats) -> bool:
    """Whether the numbers jump from 59 to 00 as minutes do, where read as a time of day they run evenly."""
    some = known[:: len(known) // 500 + 1]
    if len(known) < 3 or some.max() < 100 or not _is_hhmmss(some).all():
        return False
    steps, turns = np.diff(_from_hhmmss(known)) % _DAY, np.diff(known // 100) != 0
    return bool(turns.any() and _is_hhmmss(known).all() and np.median(steps[turns]) <= 2 * steps[~turns].max(initial=0))


def _past_midnight(time: Floats, known: Bools) -> Floats:
    time = time.copy()
    time[known] = np.unwrap(time[known], period=_DAY)
    return time
