"""Dates and times of day that are written as text."""

import re
from contextlib import suppress

import polars as pl

from keelwatch.errors import ReadError

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_STAMP = re.compile(
    rf"""(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?P<date>\d{{4}}[-/.]\d\d?[-/.]\d\d? | \d{{8}}(?=[t_ -]\d) | \d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d)
        | \d\d?[-/ ]{_MONTH}[-/ ](?:\d{{4}}|\d\d) | {_MONTH}\ \d\d?,?\ \d{{4}})
    (?:(?P<gap>[t_ ,-]+) (?P<time>\d\d?[-:.]\d\d(?:[-:.]\d\d)?|\d{{6}}) (?:[.,]\d+)?
        (?P<half>\ ?[ap]m)? (?P<zone>\ ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?))?)?""",
    re.IGNORECASE | re.VERBOSE,
)
_SPAN = r"(?i)^(?:(\d+) days?,? )?(\d+):([0-5]?\d)(?::([0-5]?\d))?(?:[.,](\d+))? ?([ap]m)?z?$"
_MOST_FORMATS = 4


def is_date(cell: str) -> bool:
    """Whether a stripped cell is a date, with or without a time."""
    return _STAMP.fullmatch(cell) is not None


def is_time(cell: str) -> bool:
    """Whether a stripped cell is a time of day, or a length of time with colons."""
    return re.match(_SPAN, cell) is not None


def by_format(text: pl.Series, pattern: str) -> pl.Series:
    """Datetimes by a strftime format, and null where it does not fit."""
    with suppress(pl.exceptions.PolarsError):
        pattern = re.sub(r"%S(?:[.,]%f|%\.f)?", "%S%.f", pattern)
        return text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    return pl.Series(text.name, dtype=pl.Datetime("us")).clear(len(text))


def read_dates(text: pl.Series, log: str, given: str | None, usual: str) -> tuple[pl.Series, str]:
    """Datetimes, and their format: the `given` one if it fits, or else their own.

    `usual` is the format of earlier logs, which settles the order of day and month.
    """
    if "," in "".join(text.drop_nulls().head(20)):
        text = text.str.replace(r"(:\d\d),(\d+)", "${1}.${2}")
    dates, found = by_format(text, given) if given else text.clear(len(text)).cast(pl.Datetime("us")), given or ""
    for _ in range(_MOST_FORMATS):
        unread = text.filter(dates.is_null()).drop_nulls()
        if not (stamp := next(filter(None, map(_STAMP.fullmatch, unread.head(1000))), None)):
            break
        if first := dates.null_count() == len(dates):
            found = ""
        options = [(by_format(text, pattern), pattern) for pattern in _formats(stamp)]
        more, pattern = _likeliest(options, found, usual, f"In {log}, {stamp[0]} in column {text.name}")
        dates = more if first else dates.fill_null(more.dt.epoch("us").cast(dates.dtype))
        found = found or pattern
    return dates, found


def read_times(text: pl.Series, log: str, given: str | None) -> pl.Series:
    """Seconds, from `14:05:09.5`, `2:05:09 PM`, `05:09.5` or `0 days 14:05:09`."""
    parts = text.str.extract_groups(_SPAN).struct.rename_fields(["day", "a", "b", "c", "fraction", "half"])
    table = parts.struct.unnest()
    day, a, b, c = (pl.col(name).cast(pl.Float64) for name in ("day", "a", "b", "c"))
    half = pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(a).otherwise(a % 12 + 12 * (half == "pm"))
    seconds = day.fill_null(0) * 86400 + hours * 3600 + b * 60 + c.fill_null(0)
    if table["c"].null_count() == table["half"].null_count() == len(text):
        if table["fraction"].count() or (given or "").startswith("%M"):
            seconds = a * 60 + b
        elif not given:
            raise ReadError(
                f"In {log}, {text.drop_nulls()[0]} in column {text.name} could be hours and minutes or minutes and "
                "seconds. Say which with --time-unit %H:%M or --time-unit %M:%S."
            )
    return table.select(seconds + ("0." + pl.col("fraction")).cast(pl.Float64).fill_null(0)).to_series()


def _likeliest(options: list[tuple[pl.Series, str]], found: str, usual: str, where: str) -> tuple[pl.Series, str]:
    """Choose between day first and month first."""
    if len(options) == 1:
        return options[0]
    (one, day_first), (other, month_first) = options
    for known in (found, usual if one.null_count() == other.null_count() else ""):
        if known.startswith(("%d", "%m")):
            return options[known.startswith("%m")]
    if one.null_count() == other.null_count() and not one.equals(other):
        raise ReadError(
            f"{where} could have the day or the month first. Say which with "
            + " or ".join(f"--time-unit '{pattern.replace('%.f', '')}'" for pattern in (day_first, month_first))
            + "."
        )
    return options[other.null_count() < one.null_count()]


def _formats(stamp: re.Match[str]) -> list[str]:
    """The strftime formats that one stamp could have."""
    fields = re.findall(r"\d+|[A-Za-z]+", stamp["date"])
    year = "%y" if len(fields[-1]) == 2 else "%Y"
    if len(fields) == 1:
        orders = [["%Y%m%d"]]
    elif fields[0].isalpha():
        orders = [["%B", "%d", year]]
    elif fields[1].isalpha():
        orders = [["%d", "%B", year]]
    elif len(fields[0]) == 4:
        orders = [["%Y", "%m", "%d"]]
    else:  # nobody who writes dates with points puts the month first
        orders = [["%d", "%m", year], ["%m", "%d", year]][: 1 if "." in stamp["date"] else 2]
    rest = ""
    if time := stamp["time"]:
        clock = ["%H%M%S%.f"] if time.isdigit() else ["%I" if stamp["half"] else "%H", "%M", "%S%.f"]
        zone = re.sub(r"[-+].*|[zZ]", "%#z", stamp["zone"] or "")
        rest = stamp["gap"] + _filled(time, clock) + re.sub(r"\w+", "%p", stamp["half"] or "") + zone
    return [re.sub(r"\w+", "%A", stamp["weekday"] or "") + _filled(stamp["date"], order) + rest for order in orders]


def _filled(text: str, directives: list[str]) -> str:
    remaining = iter(directives)
    return re.sub(r"\d+|[A-Za-z]+", lambda _: next(remaining), text)
