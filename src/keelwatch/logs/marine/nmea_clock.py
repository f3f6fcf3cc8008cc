"""When each NMEA sentence was sent. Most carry no time of their own."""

import numpy as np
import polars as pl

from keelwatch.logs.timing.strays import strays
from keelwatch.support.types import Bools, Floats, Ints

_DAY = 86_400.0
_DISORDER = 5.0
"""Seconds by which one stamp may be out of step with its neighbours."""
_ISO = r"(\d{4})[-/](\d\d)[-/](\d\d)[T ,_](\d\d:\d\d:\d\d(?:[.]\d+)?)(?: ?([-+]\d\d):?(\d\d))?"
_TIME_OF_DAY = r"(\d\d:\d\d:\d\d(?:[.]\d+)?)(?:[^:\d]|$)"
_SINCE_1970 = r"(?:^|[^\d.])(\d{10})(?:[.](\d+)|(\d{3}(?:\d{3})?))?(?:\D|$)"


def logger_stamps(around: pl.Series) -> Floats:
    """Seconds since 1970 in what a logger wrote around each sentence: ISO 8601, Unix time or a tag block's `c:`."""
    year, month, day, clock, hours, minutes = around.str.extract_groups(_ISO).struct.unnest()
    written = (year + month + day + " " + clock).str.to_datetime("%Y%m%d %H:%M:%S%.f", time_unit="us", strict=False)
    zone = 3600 * hours.cast(pl.Float64) + 60 * (hours.str.head(1) + minutes).cast(pl.Float64)
    stamps = written.dt.epoch("us") / 1e6 - zone.fill_null(0)
    if stamps.null_count():
        whole, fraction, digits = around.str.extract_groups(_SINCE_1970).struct.unnest()
        stamps = stamps.fill_null((whole + "." + fraction.fill_null(digits).fill_null("0")).cast(pl.Float64))
    return stamps.to_numpy()


def logger_times_of_day(around: pl.Series) -> Floats:
    """Seconds since midnight in a logger's hh:mm:ss. It serves whatever the order of the date beside it."""
    return times_of_day(around.str.extract(_TIME_OF_DAY).str.replace_all(":", "", literal=True))


def since_set(clock: Floats, fixed: Bools) -> int:
    """The first of a receiver's times to believe. Until its first fix, its clock may run from any time of day."""
    first = int(np.argmax(fixed))
    return first if first and not 0 <= (clock[first] - clock[first - 1]) % _DAY <= _DISORDER else 0


def times_of_day(text: pl.Series) -> Floats:
    """Seconds since midnight from hhmmss.ss."""
    number = text.cast(pl.Float64, strict=False).to_numpy()
    with np.errstate(invalid="ignore"):
        hours, minutes, seconds = number // 10_000, number // 100 % 100, number % 100
    return np.where(
        (hours >= 0) & (hours < 24) & (minutes < 60) & (seconds < 61), 3600 * hours + 60 * minutes + seconds, np.nan
    )


def midnights(parts: list[pl.Series]) -> Floats:
    """Seconds since 1970 from ddmmyy, or from a day, a month and a year of two or four digits."""
    text: pl.Series = (
        parts[0] if len(parts) == 1 else parts[0].str.zfill(2) + parts[1].str.zfill(2) + parts[2].str.tail(2)
    )
    return (text.str.to_date("%d%m%y", strict=False).cast(pl.Float64) * _DAY).to_numpy()


def running(clock: Floats, dates: Floats) -> tuple[Floats, bool]:
    """Times of day as a clock that runs on past midnight, and whether the dates, where given, tie it to 1970."""
    days = np.append(0, np.cumsum(-np.round(np.diff(clock) / _DAY)))
    time = clock + _DAY * days
    dated = np.flatnonzero(np.isfinite(dates))
    if not len(dated):
        return time, False
    # Before its first fix a receiver may give a date from 1980, or one 1,024 weeks off. Only a pause of days is real.
    offsets = dates[dated] - _DAY * days[dated]
    usual = np.sort(offsets)[len(offsets) // 2]
    sound = np.abs(offsets - usual) < 90 * _DAY
    latest = np.maximum(np.searchsorted(dated[sound], np.arange(len(time)), side="right") - 1, 0)
    return time + offsets[sound][latest], True


def between_stamps(lines: Ints, time: Floats, total: int) -> Floats:
    """The time of each of `total` lines, from the stamps that some of them have.

    The lines from one new stamp to the next are spread evenly over that step, but never over a pause in the log.
    """
    sound = np.delete(np.arange(len(time)), strays(time, _DISORDER))
    lines, time = lines[sound], time[sound]
    new = np.append(True, time[1:] != time[:-1])
    lines, time = lines[new], time[new]
    steps = np.diff(time)
    usual = float(np.median(np.abs(steps))) if len(steps) else 1.0
    lengths = np.diff(lines, append=total)
    pace = usual / (float(np.median(lengths[:-1])) if len(steps) else lengths[0])
    spans = np.minimum(np.append(np.where(steps > 0, steps, usual), usual), np.maximum(2 * pace * lengths, 1.5 * usual))
    spans[-1] = pace * lengths[-1]
    within = np.arange(lines[0], total) - np.repeat(lines, lengths)
    after = np.repeat(time, lengths) + within * np.repeat(spans / lengths, lengths)
    return np.append(time[0] - pace * np.arange(lines[0], 0, -1), after)
